//! Asks systemd about this service, and to restart it.

use std::io;
use std::path::Path;
use std::time::Duration;

use super::process::leader;
use super::unit::Unit;
use crate::{Capture, Finished, Launch};

const PATIENCE: Duration = Duration::from_secs(30);

/// The service that this process is the main program of.
pub struct Service(&'static Unit);

impl Service {
    /// How Salt's comments name the manager.
    pub const MANAGER: &str = "systemctl";

    pub async fn of_this_process() -> Option<Self> {
        let unit = Unit::around_this_process()?;
        let shown = run(unit, "systemctl", &["show", "--property=MainPID", "--value", "--", &unit.name])
            .await
            .ok()?;
        let main: u32 = String::from_utf8_lossy(&shown.stdout).trim().parse().ok()?;
        let (leader, parent) = leader();
        let is_main = main == leader || (main == parent && is_shell(parent));
        if is_main { Some(Self(unit)) } else { None }
    }

    pub fn name(&self) -> &str {
        self.0.name.trim_end_matches(".service")
    }

    /// Asks for a restart, and does not wait for it.
    pub async fn restart(&self) -> io::Result<()> {
        let done = run(self.0, "systemctl", &["restart", "--no-block", "--", &self.0.name]).await?;
        // The restart itself may stop `systemctl`, which is in this unit's cgroup.
        if done.code == Some(-nix::libc::SIGTERM) { Ok(()) } else { said(&done).map(drop) }
    }

    /// Has the service started after `delay`, should it not be running then. Gives the manager's own words.
    pub async fn start_later(&self, delay: Duration) -> io::Result<String> {
        let when = format!("--on-active={}ms", delay.as_millis());
        let [manager, _] = self.0.flags();
        let timer = [&when, "--timer-property=AccuracySec=1s", "--collect", "--"];
        let start = ["systemctl", manager, "start", "--", &self.0.name];
        said(&run(self.0, "systemd-run", &[&timer[..], &start].concat()).await?)
    }
}

/// Runs one of systemd's programs, for the manager of this unit.
async fn run(unit: &Unit, program: &str, words: &[&str]) -> io::Result<Finished> {
    let launch = Launch::new([program].iter().chain(&unit.flags()).chain(words));
    launch.output(None, Capture::Apart, Some(PATIENCE)).await
}

/// A unit's main program may be a wrapper script.
fn is_shell(pid: u32) -> bool {
    let program = std::fs::read_link(format!("/proc/{pid}/exe")).unwrap_or_default();
    ["sh", "dash", "bash"].iter().any(|shell| Path::new(&program).ends_with(shell))
}

fn said(done: &Finished) -> io::Result<String> {
    let text = String::from_utf8_lossy(&done.stderr).trim().to_owned();
    match done.code {
        Some(0) => Ok(text),
        Some(_) => Err(io::Error::other(text)),
        None => Err(io::Error::other("systemd did not answer")),
    }
}
