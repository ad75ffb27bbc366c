//! The systemd unit that this process belongs to.

use std::io;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use crate::{Capture, Finished, Launch};

const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Debug, PartialEq, Eq)]
pub struct Unit {
    pub name: String,
    /// Whether a user's manager runs it, rather than the system's.
    user: bool,
}

impl Unit {
    /// The service whose cgroup holds this process. It may be another program's, such as cron's.
    pub fn around_this_process() -> Option<&'static Self> {
        static UNIT: LazyLock<Option<Unit>> = LazyLock::new(|| {
            sd_notify::booted().ok().filter(|booted| *booted)?;
            let mut unit = Unit::from_cgroups(&std::fs::read_to_string("/proc/self/cgroup").ok()?)?;
            // A cgroup namespace hides the path above a user's manager, but only such a manager sets this.
            unit.user |= std::env::var_os("MANAGERPID").is_some_and(|pid| pid != "1");
            Some(unit)
        });
        UNIT.as_ref()
    }

    fn from_cgroups(text: &str) -> Option<Self> {
        let path = |marker| text.lines().find_map(|line| Some(line.split_once(marker)?.1));
        let is_manager = |name: &str| name.starts_with("user@") && name.ends_with(".service");
        // With both hierarchies mounted, systemd keeps them alike; the unified one may be outside a namespace.
        [":name=systemd:", "0::"].into_iter().filter_map(path).find_map(|path| {
            // In a container the path may begin with the units of the machine around it.
            let mut names =
                path.rsplit('/').skip_while(|name| !name.ends_with(".service") && !name.ends_with(".scope"));
            let name = names.next().filter(|name| name.ends_with(".service") && !is_manager(name))?;
            let user = names.find(|name| !name.ends_with(".slice")).is_some_and(is_manager);
            // systemd puts an underscore before a name that could be taken for a controller's file.
            Some(Self { name: name.strip_prefix('_').unwrap_or(name).to_owned(), user })
        })
    }

    /// What makes `systemctl` and `systemd-run` talk to its manager.
    pub fn flags(&self) -> [&'static str; 2] {
        [if self.user { "--user" } else { "--system" }, "--no-ask-password"]
    }

    async fn run(&self, program: &str, words: &[&str]) -> io::Result<Finished> {
        let launch = Launch::new([program].iter().chain(&self.flags()).chain(words));
        launch.output(None, Capture::Apart, Some(PATIENCE)).await
    }
}

/// The service that this process is the main program of.
pub struct Service(&'static Unit);

impl Service {
    /// How Salt's comments name the manager.
    pub const MANAGER: &str = "systemctl";

    pub async fn of_this_process() -> Option<Self> {
        let unit = Unit::around_this_process()?;
        let shown =
            unit.run("systemctl", &["show", "--property=MainPID", "--value", "--", &unit.name]).await.ok()?;
        let main: u32 = String::from_utf8_lossy(&shown.stdout).trim().parse().ok()?;
        let (leader, parent) = super::supervisor::leader();
        (main == leader || (main == parent && is_shell(parent))).then_some(Self(unit))
    }

    pub fn name(&self) -> &str {
        self.0.name.trim_end_matches(".service")
    }

    /// Asks for a restart, and does not wait for it.
    pub async fn restart(&self) -> io::Result<()> {
        let done = self.0.run("systemctl", &["restart", "--no-block", "--", &self.0.name]).await?;
        // The restart itself may stop `systemctl`, which is in this unit's cgroup.
        if done.code == Some(-nix::libc::SIGTERM) { Ok(()) } else { said(&done).map(drop) }
    }

    /// Has the service started after `delay`, should it not be running then. Gives the manager's own words.
    pub async fn start_later(&self, delay: Duration) -> io::Result<String> {
        let when = format!("--on-active={}ms", delay.as_millis());
        let [manager, _] = self.0.flags();
        let timer = [&when, "--timer-property=AccuracySec=1s", "--collect", "--"];
        said(
            &self
                .0
                .run(
                    "systemd-run",
                    &[&timer[..], &["systemctl", manager, "start", "--", &self.0.name]].concat(),
                )
                .await?,
        )
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cgroup_names_the_unit_and_its_manager() {
        let user = "0::/user.slice/user-1000.slice/user@1000.service";
        let cases = [
            ("0::/system.slice/proxyhost.service\n", Some(("proxyhost.service", false))),
            (
                "0::/system.slice/system-salt\\x2dproxy.slice/salt-proxy@sw\\x2d1.service",
                Some(("salt-proxy@sw\\x2d1.service", false)),
            ),
            ("0::/system.slice/a.service/delegated/leaf", Some(("a.service", false))),
            ("0::/system.slice/_cpu.service", Some(("cpu.service", false))),
            ("4:memory:/x.service\n1:name=systemd:/system.slice/b.service\n0::/", Some(("b.service", false))),
            (&format!("{user}/app.slice/c.service"), Some(("c.service", true))),
            (&format!("{user}/app.slice/box.scope/system.slice/d.service"), Some(("d.service", false))),
            (&format!("{user}/app.slice/terminal.scope"), None),
            (user, None),
            ("0::/user.slice/user-0.slice/session-4.scope", None),
            ("0::/", None),
            ("", None),
        ];
        for (text, expected) in cases {
            let expected = expected.map(|(name, user)| Unit { name: name.into(), user });
            assert_eq!(Unit::from_cgroups(text), expected, "{text}");
        }
    }
}
