//! Starting programs, and their pipes.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use tokio::process::Child;
use tokio::sync::mpsc;

use crate::Launch;
use crate::launch::Streams;

pub const SYSTEM_PATH: &[&str] = &[];
const HELPER_FLAG: &str = "--exec-helper";
const CMD_FLAGS: [&str; 3] = ["/d", "/s", "/c"];
const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;

pub fn default_shell() -> String {
    std::env::var("COMSPEC").unwrap_or_else(|_| "cmd.exe".into())
}

/// The words that have `shell` run `line`.
pub fn through_shell(shell: &str, line: &str) -> Vec<String> {
    let is_cmd = Path::new(shell).file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("cmd"));
    let flags = if is_cmd { CMD_FLAGS } else { ["-NoProfile", "-NonInteractive", "-Command"] };
    [shell].into_iter().chain(flags).chain([line]).map(Into::into).collect()
}

pub fn executable(path: PathBuf) -> Option<PathBuf> {
    let extensions = std::env::var("PATHEXT").unwrap_or_else(|_| ".COM;.EXE;.BAT;.CMD".into());
    let completed =
        extensions.split(';').map(|it| path.with_added_extension(it.trim_start_matches('.').to_lowercase()));
    path.extension().map(|_| path.clone()).into_iter().chain(completed).find(|path| path.is_file())
}

pub async fn spawn(launch: &Launch, streams: Streams) -> io::Result<Child> {
    let program = launch.program()?;
    let mut command = Command::new(&program);
    if program.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ps1")) {
        command = Command::new("powershell");
        command.args(["-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File"]).arg(program);
    }
    match &launch.argv[1..] {
        // cmd.exe strips one pair of quotes, and knows nothing of the usual backslashes.
        [flags @ .., line] if flags == CMD_FLAGS => {
            command.args(flags).raw_arg(format!("\"{}\"", line.display()))
        }
        words => command.args(words),
    };
    command.env_clear().envs(&launch.env).creation_flags(CREATE_NEW_PROCESS_GROUP);
    launch.cwd.as_ref().map(|cwd| command.current_dir(cwd));
    command.stdin(streams.stdin.map_or_else(Stdio::null, Into::into));
    command.stdout(streams.stdout.map_or_else(Stdio::null, Into::into));
    command.stderr(streams.stderr.map_or_else(Stdio::null, Into::into));
    tokio::process::Command::from(command).spawn()
}

/// Only a daemon hands input to its successor, and there is none here.
pub async fn spawn_after_exit(launch: &Launch, _input: &[u8], _errors: Option<&Path>) -> io::Result<()> {
    let mut argv = vec![std::env::current_exe()?.into(), HELPER_FLAG.into(), launch.program()?.into()];
    argv.extend(launch.argv.iter().skip(1).cloned());
    let (stdin, lifeline) = io::pipe()?;
    spawn(&Launch { argv, ..launch.clone() }, Streams { stdin: Some(stdin), ..Streams::default() }).await?;
    // The system closes it when this process exits, which is what the helper waits for.
    std::mem::forget(lifeline);
    Ok(())
}

/// Does not return if this process was started as a helper. `main` calls it first.
pub fn serve_as_helper() {
    let mut words = std::env::args_os().skip(1);
    if let Some(program) = words.next().filter(|word| word == HELPER_FLAG).and_then(|_| words.next()) {
        _ = io::copy(&mut io::stdin(), &mut io::sink());
        std::process::exit(Command::new(program).args(words).spawn().map_or(127, |_| 0));
    }
}

pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or(1)
}

pub fn kill_group(leader: u32) {
    let mut command = Command::new("taskkill");
    _ = command
        .args(["/T", "/F", "/PID", &leader.to_string()])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn();
}

/// Anonymous pipes only block, so each gets a thread.
pub async fn feed(mut writer: PipeWriter, input: Vec<u8>) -> io::Result<()> {
    std::thread::Builder::new().spawn(move || writer.write_all(&input)).map(drop)
}

pub struct Pipe(mpsc::Receiver<Vec<u8>>);

impl Pipe {
    pub fn new(mut reader: PipeReader) -> io::Result<Self> {
        let (sender, chunks) = mpsc::channel(8);
        std::thread::Builder::new().spawn(move || {
            let mut chunk = vec![0; 16 << 10];
            // It reads on once nobody listens, for the sake of whatever still writes.
            while let Ok(count @ 1..) = reader.read(&mut chunk) {
                _ = sender.blocking_send(chunk[..count].to_vec());
            }
        })?;
        Ok(Self(chunks))
    }

    /// `None` at the end.
    pub async fn read(&mut self) -> Option<Vec<u8>> {
        self.0.recv().await
    }

    /// What has been read so far. The pipe needs no other reader.
    pub fn leave(mut self) -> (Vec<u8>, Option<PipeReader>) {
        self.0.close();
        (std::iter::from_fn(|| self.0.try_recv().ok()).flatten().collect(), None)
    }
}
