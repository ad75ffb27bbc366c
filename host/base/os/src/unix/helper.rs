//! This binary as a short-lived helper that turns into a command.
//!
//! It is started bare, perhaps by `systemd-run --scope`, and only then told what to run. So a scope that cannot
//! be had is never mistaken for a command that failed, and the command's words and environment pass through
//! neither the journal nor systemd's expansion of `$`.
//!
//! Its standard input is a socket. It sends one byte, and receives one that carries the command's three
//! streams, then a line of JSON. The socket closes at `exec`; if that fails, it carries the error's number.

use std::convert::Infallible;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use nix::sys::stat::{Mode, umask};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags,
};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::process::Child;
use tokio::time::timeout;

use super::account::Account;
use super::process::kill_group;
use super::unit::Unit;
use crate::Launch;

const FLAG: &str = "--exec-helper";
const PATIENCE: Duration = Duration::from_secs(30);
/// After a scope was refused, how long commands do not ask for one.
const SCOPE_RETRY: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
struct Order {
    program: OsString,
    argv: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
    cwd: Option<OsString>,
    account: Option<Account>,
    umask: Option<u32>,
    /// Whether to wait for the socket's other end to close.
    after_exit: bool,
}

/// A helper that awaits its order. It exits if this is dropped.
pub struct Helper {
    child: Child,
    socket: UnixStream,
}

impl Helper {
    /// Within this process's cgroup.
    pub async fn here() -> io::Result<Self> {
        Self::start(Command::new(own_binary("self")?)).await
    }

    /// In a scope of its own, if that is `wanted`, this is a systemd service, and systemd agrees.
    pub async fn in_scope(wanted: bool) -> Option<Self> {
        static REFUSED: Mutex<Option<Instant>> = Mutex::new(None);
        let refused = || REFUSED.lock().unwrap_or_else(PoisonError::into_inner);
        if !wanted {
            return None;
        }
        let unit = Unit::around_this_process()?;
        if refused().is_some_and(|when| when.elapsed() < SCOPE_RETRY) {
            return None;
        }
        let mut command = Command::new("systemd-run");
        command.args(unit.flags()).args(["--scope", "--quiet", "--collect"]);
        command.arg(format!("--description=A command of {}", unit.name));
        command.arg(own_binary(&std::process::id().to_string()).ok()?);
        let helper = Self::start(command).await;
        if let Err(error) = &helper
            && refused().replace(Instant::now()).is_none()
        {
            tracing::warn!(
                "Commands run inside {}, and what they start ends with it, since systemd-run gave no scope: \
                 {error}. Set `systemd.scope: False` to stop asking",
                unit.name
            );
        }
        helper.ok()
    }

    async fn start(mut command: Command) -> io::Result<Self> {
        let (near, far) = net::UnixStream::pair()?;
        near.set_nonblocking(true)?;
        let mut socket = UnixStream::from_std(near)?;
        command.arg(FLAG).env_remove("NOTIFY_SOCKET").process_group(0);
        command.stdin(OwnedFd::from(far)).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut child = tokio::process::Command::from(command).spawn()?;
        if let Ok(Ok(_)) = timeout(PATIENCE, socket.read_u8()).await {
            return Ok(Self { child, socket });
        }
        _ = child.start_kill();
        let said = timeout(PATIENCE, child.wait_with_output()).await??.stderr;
        let said = String::from_utf8_lossy(&said);
        Err(io::Error::other(if said.trim().is_empty() { "it did not answer" } else { said.trim() }))
    }

    pub async fn exec(
        mut self,
        program: PathBuf,
        launch: &Launch,
        streams: &[OwnedFd; 3],
    ) -> io::Result<Child> {
        // The job may be killed after the order has gone.
        struct Unclaimed(Option<u32>);
        impl Drop for Unclaimed {
            fn drop(&mut self) {
                if let Some(leader) = self.0 {
                    kill_group(leader);
                }
            }
        }
        let mut unclaimed = Unclaimed(self.child.id());
        self.send(program, launch, streams, false).await?;
        if let Ok(number) = timeout(PATIENCE, self.socket.read_i32()).await? {
            return Err(io::Error::from_raw_os_error(number));
        }
        unclaimed.0 = None;
        Ok(self.child)
    }

    pub async fn exec_after_exit(
        mut self,
        program: PathBuf,
        launch: &Launch,
        streams: &[OwnedFd; 3],
    ) -> io::Result<()> {
        self.send(program, launch, streams, true).await?;
        // The kernel closes it, along with this process's locks.
        std::mem::forget(self.socket.into_std()?);
        Ok(())
    }

    async fn send(
        &mut self,
        program: PathBuf,
        launch: &Launch,
        streams: &[OwnedFd; 3],
        after_exit: bool,
    ) -> io::Result<()> {
        let Launch { argv, env, cwd, account, umask, .. } = launch.clone();
        let (program, env, cwd) = (program.into(), env.into_iter().collect(), cwd.map(Into::into));
        let mut line = serde_json::to_vec(&Order { program, argv, env, cwd, account, umask, after_exit })?;
        line.push(b'\n');
        {
            let streams = streams.each_ref().map(AsFd::as_fd);
            let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
            let mut attached = SendAncillaryBuffer::new(&mut space);
            attached.push(SendAncillaryMessage::ScmRights(&streams));
            rustix::net::sendmsg(&self.socket, &[IoSlice::new(b".")], &mut attached, SendFlags::empty())?;
        }
        timeout(PATIENCE, self.socket.write_all(&line)).await?
    }
}

/// On Linux this is the running image, even once a package upgrade has replaced the file.
fn own_binary(pid: &str) -> io::Result<PathBuf> {
    let image = PathBuf::from(format!("/proc/{pid}/exe"));
    if cfg!(target_os = "linux") && image.exists() { Ok(image) } else { std::env::current_exe() }
}

/// Does not return if this process was started as a helper. `main` calls it first.
pub fn serve_as_helper() {
    if std::env::args_os().nth(1).is_none_or(|word| word != FLAG) {
        return;
    }
    if let Ok(socket) = io::stdin().as_fd().try_clone_to_owned().map(net::UnixStream::from) {
        let Err(error) = obey(&socket);
        if (&socket).write_all(&error.raw_os_error().unwrap_or(nix::libc::EINVAL).to_be_bytes()).is_err() {
            _ = writeln!(io::stderr(), "proxyhost: cannot run the command: {error}");
        }
    }
    std::process::exit(127);
}

fn obey(mut socket: &net::UnixStream) -> io::Result<Infallible> {
    socket.write_all(b".")?;
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    rustix::net::recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut attached, RecvFlags::empty())?;
    let Some(RecvAncillaryMessage::ScmRights(streams)) = attached.drain().next() else {
        return Err(io::ErrorKind::UnexpectedEof.into());
    };
    let [stdin, stdout, stderr] =
        <[OwnedFd; 3]>::try_from(streams.collect::<Vec<_>>()).or(Err(io::ErrorKind::InvalidData))?;
    nix::unistd::dup2_stdin(stdin)?;
    nix::unistd::dup2_stdout(stdout)?;
    nix::unistd::dup2_stderr(stderr)?;
    let mut line = Vec::new();
    BufReader::new(socket).read_until(b'\n', &mut line)?;
    let order: Order = serde_json::from_slice(&line)?;
    if order.after_exit {
        _ = socket.read_to_end(&mut line);
    }
    if let Some(account) = &order.account {
        account.assume()?;
    }
    if let Some(mask) = order.umask {
        umask(Mode::from_bits_truncate(mask as _));
    }
    let mut command = Command::new(order.program);
    if let Some(name) = order.argv.first() {
        command.arg0(name);
    }
    if let Some(cwd) = order.cwd {
        command.current_dir(cwd);
    }
    Err(command.args(order.argv.iter().skip(1)).env_clear().envs(order.env).exec())
}
