//! Starting programs, and their pipes.
//!
//! Nothing here forks: copying the page tables of a host with thousands of drivers would stall it. What
//! `posix_spawn` cannot arrange is left to the [helper](super::helper).

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;
use tokio::process::Child;

use super::files::{executable, null};
use super::helper::Helper;
use crate::Launch;
use crate::launch::Streams;

/// Linux lets no pipe hold more, unless root asks.
const PIPE_BYTES: u64 = 1 << 20;

pub fn default_shell() -> String {
    let usable = |shell: &String| executable(shell.into()).is_some();
    // A service account's shell is often one that refuses every command.
    let refuses = |shell: &String| shell.ends_with("/nologin") || shell.ends_with("/false");
    std::env::var("SHELL").ok().filter(|it| usable(it) && !refuses(it)).unwrap_or_else(|| "/bin/sh".into())
}

/// The words that have `shell` run `line`.
pub fn through_shell(shell: &str, line: &str) -> Vec<String> {
    [shell, "-c", line].map(Into::into).into()
}

pub async fn spawn(launch: &Launch, streams: Streams) -> io::Result<Child> {
    let or_null = |stream: Option<OwnedFd>| stream.map_or_else(null, Ok);
    let Streams { stdin, stdout, stderr } = streams;
    let streams =
        [or_null(stdin.map(Into::into))?, or_null(stdout.map(Into::into))?, or_null(stderr.map(Into::into))?];
    // A script that was just written stays busy while any child that is being started shares its descriptor.
    for _ in 0..100 {
        match attempt(launch, &streams).await {
            Err(error) if error.kind() == io::ErrorKind::ExecutableFileBusy => {}
            outcome => return outcome,
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    Err(io::ErrorKind::ExecutableFileBusy.into())
}

async fn attempt(launch: &Launch, streams: &[OwnedFd; 3]) -> io::Result<Child> {
    let program = launch.program()?;
    if let Some(helper) = Helper::in_scope(launch.scope).await {
        return helper.exec(program, launch, streams).await;
    }
    if launch.account.is_some() || launch.umask.is_some() {
        return Helper::here().await?.exec(program, launch, streams).await;
    }
    let mut command = Command::new(program);
    if let Some(name) = launch.argv.first() {
        command.arg0(name);
    }
    command.args(launch.argv.iter().skip(1)).env_clear().envs(&launch.env).process_group(0);
    if let Some(cwd) = &launch.cwd {
        command.current_dir(cwd);
    }
    let [stdin, stdout, stderr] = streams.each_ref().map(|stream| stream.try_clone().map(Stdio::from));
    command.stdin(stdin?).stdout(stdout?).stderr(stderr?);
    tokio::process::Command::from(command).spawn()
}

pub async fn spawn_after_exit(launch: &Launch, input: &[u8], errors: Option<&Path>) -> io::Result<()> {
    let (stdin, mut feed) = io::pipe()?;
    if input.len() > 16 << 10 {
        return Err(io::Error::other("its input would not fit a pipe"));
    }
    feed.write_all(input)?;
    let stderr = match errors.map(|path| File::options().append(true).open(path)) {
        Some(Ok(file)) => file.into(),
        Some(Err(_)) | None => null()?,
    };
    let streams = [stdin.into(), null()?, stderr];
    let helper = match Helper::in_scope(launch.scope).await {
        Some(helper) => helper,
        None => Helper::here().await?,
    };
    helper.exec_after_exit(launch.program()?, launch, &streams).await
}

pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().or(status.signal().map(|signal| -signal)).unwrap_or(1)
}

pub async fn feed(writer: PipeWriter, input: Vec<u8>) -> io::Result<()> {
    pipe::Sender::from_owned_fd(writer.into())?.write_all(&input).await
}

pub struct Pipe(pipe::Receiver);

impl Pipe {
    pub fn new(reader: PipeReader) -> io::Result<Self> {
        pipe::Receiver::from_owned_fd(reader.into()).map(Self)
    }

    /// `None` at the end.
    pub async fn read(&mut self) -> Option<Vec<u8>> {
        let mut chunk = Vec::with_capacity(16 << 10);
        match self.0.read_buf(&mut chunk).await {
            Ok(0) | Err(_) => None,
            Ok(_) => Some(chunk),
        }
    }

    /// What is in the pipe now, and the pipe itself if it still needs a reader.
    pub fn leave(self) -> (Vec<u8>, Option<PipeReader>) {
        let mut rest = Vec::new();
        let Ok(reader) = self.0.into_nonblocking_fd().map(PipeReader::from) else { return (rest, None) };
        let ended =
            (&reader).take(PIPE_BYTES).read_to_end(&mut rest).is_ok_and(|count| (count as u64) < PIPE_BYTES);
        let held = !ended && rustix::io::ioctl_fionbio(&reader, false).is_ok();
        (rest, held.then_some(reader))
    }
}
