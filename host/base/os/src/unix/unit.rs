//! The systemd unit that this process belongs to.

use std::sync::LazyLock;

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
            if !sd_notify::booted().unwrap_or(false) {
                return None;
            }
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
