//! One command on an exec channel.

use std::time::Duration;

use bytes::Bytes;
use proxyhost_types::{Error, Map, Result, Value, map};
use russh::{ChannelMsg, ChannelReadHalf, Sig};
use tokio::sync::mpsc;

use super::auth::Gate;
use super::failure::failure;
use super::remote::{Parts, Remote};
use super::settings::Settings;
use super::sudo::{Elevation, Step};
use crate::Scope;
use crate::endpoint::{only_options, seconds};

/// More than this on stderr before the command has started is not sudo at work.
const MAX_SUDO_CHATTER: usize = 64 << 10;

pub(super) struct Command<'a> {
    scope: &'a Scope,
    settings: &'a Settings,
    line: String,
    stdin: Bytes,
    timeout: Option<Duration>,
    /// Present until sudo has started the command.
    sudo: Option<Elevation<'a>>,
}

impl<'a> Command<'a> {
    pub fn new(scope: &'a Scope, settings: &'a Settings, command: &str, options: &Map) -> Result<Self> {
        only_options(options, &["stdin", "timeout", "sudo", "runas"])?;
        let stdin = match options.get("stdin").filter(|stdin| !stdin.is_nil()).map(Value::as_bytes) {
            None => Bytes::new(),
            Some(Some(bytes)) => Bytes::copy_from_slice(bytes),
            Some(None) => return Err(Error::invocation("stdin must be text or bytes")),
        };
        let by_default = options.read("sudo")?.unwrap_or(true);
        let user = match options.read::<String>("runas")? {
            None if by_default => settings.sudo.user.clone(),
            named => named,
        };
        let (line, sudo) = match user.filter(|user| *user != settings.login.user) {
            None => (command.to_owned(), None),
            Some(user) => {
                scope.network.ssh.refusals.check(Gate::Sudo, settings)?;
                let sudo = Elevation::new(settings.sudo.password.as_deref())?;
                (sudo.wrap(command, &user), Some(sudo))
            }
        };
        if line.contains('\0') {
            // OpenSSH would drop the whole connection.
            return Err(Error::invocation("a command cannot hold a NUL character"));
        }
        Ok(Self { scope, settings, line, stdin, timeout: seconds(options, "timeout")?, sudo })
    }

    pub async fn run(self, mut remote: Remote) -> Result<Map> {
        let limit = self.timeout;
        let running = async {
            let output = self.converse(remote.parts()?).await?;
            remote.forget_closed();
            Ok(output)
        };
        let Some(limit) = limit else { return running.await };
        let late = |_| Err(Error::timeout(format!("the command timed out after {limit:?}")));
        tokio::time::timeout(limit, running).await.unwrap_or_else(late)
    }

    async fn converse(mut self, parts: &mut Parts) -> Result<Map> {
        let Parts { reader, writer, running, connection } = parts;
        *running = true;
        writer.exec(true, std::mem::take(&mut self.line)).await.map_err(failure)?;
        // Input is written while output is read, or each side could wait for the other.
        let (input, mut queued) = mpsc::channel::<Bytes>(2);
        let feed = async {
            while let Some(data) = queued.recv().await {
                connection.send(writer, data).await?;
            }
            writer.eof().await.map_err(failure)
        };
        let feed = async {
            // A command need not read its input, so the outcome is whatever the output says.
            let _ = feed.await;
            std::future::pending().await
        };
        tokio::select! {
            outcome = self.collect(reader, input, running) => outcome,
            never = feed => never,
        }
    }

    async fn collect(
        &mut self,
        reader: &mut ChannelReadHalf,
        input: mpsc::Sender<Bytes>,
        running: &mut bool,
    ) -> Result<Map> {
        let mut input = Some(input);
        let (mut stdout, mut stderr, mut retcode) = (Vec::new(), Vec::new(), None);
        let closed = loop {
            if let Some(input) = input.take_if(|_| self.sudo.is_none()) {
                let _ = input.try_send(std::mem::take(&mut self.stdin));
            }
            match reader.wait().await {
                Some(ChannelMsg::Data { data }) => stdout.extend_from_slice(&data),
                Some(ChannelMsg::ExtendedData { data, .. }) => {
                    stderr.extend_from_slice(&data);
                    self.follow_sudo(&mut stderr, input.as_ref())?;
                }
                Some(ChannelMsg::ExitStatus { exit_status }) => retcode = Some(i64::from(exit_status)),
                Some(ChannelMsg::ExitSignal { signal_name, .. }) => {
                    retcode = Some(signal_retcode(&signal_name))
                }
                Some(ChannelMsg::Failure) => {
                    *running = false;
                    return Err(Error::execution("the server refuses to run commands without a terminal"));
                }
                Some(ChannelMsg::Close) => break true,
                None => break false,
                Some(_) => {}
            }
            if stdout.len() + stderr.len() > self.scope.max_bytes {
                return Err(self.scope.too_large("the command's output"));
            }
        };
        *running = false;
        // An exit status may overtake the last of the output, so only the channel's close proves that it is whole.
        let (Some(retcode), true) = (retcode, closed) else {
            let what = if closed { "the server closed the session" } else { "the connection broke" };
            return Err(Error::disconnected(format!(
                "{what} before the command had finished; it may have run, and was not repeated"
            )));
        };
        if let Some(sudo) = &self.sudo {
            return Err(sudo.failure(&stderr));
        }
        let (stdout, stderr) = (Value::from_utf8_or_bytes(stdout), Value::from_utf8_or_bytes(stderr));
        Ok(map! { "stdout" => stdout, "stderr" => stderr, "retcode" => retcode })
    }

    fn follow_sudo(&mut self, stderr: &mut Vec<u8>, input: Option<&mpsc::Sender<Bytes>>) -> Result<()> {
        let (Some(sudo), Some(input)) = (&mut self.sudo, input) else { return Ok(()) };
        match sudo.step(stderr) {
            Step::Wait if stderr.len() > MAX_SUDO_CHATTER => return Err(sudo.failure(stderr)),
            Step::Wait => {}
            Step::Answer(line) => drop(input.try_send(line.into())),
            Step::Started => self.sudo = None,
            Step::Refused => {
                let error =
                    Error::execution("sudo refused the password (sudo_password, or else the login's)");
                return Err(self.scope.network.ssh.refusals.record(Gate::Sudo, self.settings, &error));
            }
        }
        Ok(())
    }
}

/// The negated number of the signal, as Salt reports it. SSH sends names, and only these numbers are portable.
fn signal_retcode(signal: &Sig) -> i64 {
    match signal {
        Sig::HUP => -1,
        Sig::INT => -2,
        Sig::QUIT => -3,
        Sig::ILL => -4,
        Sig::ABRT => -6,
        Sig::FPE => -8,
        Sig::KILL => -9,
        Sig::SEGV => -11,
        Sig::PIPE => -13,
        Sig::ALRM => -14,
        Sig::TERM => -15,
        _ => 255,
    }
}
