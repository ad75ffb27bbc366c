//! `service.*`, for systemd, OpenRC and System V init scripts.

use std::collections::BTreeSet;

use proxyhost_sdk::prelude::*;

use crate::{Unix, checked, operand, pattern};

#[derive(Clone, Copy, PartialEq)]
pub enum Init {
    Systemd,
    OpenRc,
    SysV,
}

fn init(device: &mut Unix) -> Result<Init> {
    const DETECT: &str = "if [ -d /run/systemd/system ]; then echo systemd; elif [ -d /run/openrc ]; then echo openrc; \
        elif [ -d /etc/init.d ]; then echo sysv; fi";
    if let Some(init) = device.services {
        return Ok(init);
    }
    let init = match device.ask(DETECT)?.trim_ascii() {
        "systemd" => Init::Systemd,
        "openrc" => Init::OpenRc,
        "sysv" => Init::SysV,
        _ => return Err(Error::execution("the device has neither systemd, OpenRC nor /etc/init.d")),
    };
    Ok(*device.services.insert(init))
}

fn command(init: Init, verb: &str, name: &str) -> Result<String> {
    let name = operand(name)?;
    Ok(match (init, verb) {
        (Init::Systemd, "status") => format!("systemctl is-active -q {name}"),
        (Init::Systemd, _) => format!("systemctl --no-ask-password {verb} {name}"),
        (Init::OpenRc, "enable") => format!("rc-update add {name} default"),
        (Init::OpenRc, "disable") => format!("rc-update --all delete {name} || rc-service --exists {name}"),
        (Init::OpenRc, "force-reload") => format!("rc-service {name} restart"),
        (Init::OpenRc, _) => format!("rc-service {name} {verb}"),
        (Init::SysV, "enable" | "disable") => format!(
            "if command -v update-rc.d >/dev/null; then update-rc.d {name} defaults && update-rc.d {name} {verb}; \
             else chkconfig {name} {}; fi",
            if verb == "enable" { "on" } else { "off" }
        ),
        (Init::SysV, _) => format!("cd / && /etc/init.d/{name} {verb}"),
    })
}

fn control(device: &mut Unix, verb: &str, name: &str, no_block: bool) -> Result<bool> {
    let init = init(device)?;
    let command = command(init, verb, name)?;
    let script = match init {
        Init::Systemd => format!(
            "[ \"$(systemctl show -p NeedDaemonReload {})\" != NeedDaemonReload=yes ] || systemctl daemon-reload; \
             {command}{}",
            operand(name)?,
            if no_block { " --no-block" } else { "" }
        ),
        // A daemon that keeps the script's output open would keep the SSH channel open with it.
        _ => format!(
            "log=$(mktemp) || exit; ({command}) </dev/null >\"$log\" 2>&1; status=$?; cat \"$log\"; rm -f \"$log\"; \
             exit $status"
        ),
    };
    checked(device.tool(&script)?).map(|_| true)
}

#[derive(Clone, Copy)]
enum Selection {
    All,
    Enabled,
    Disabled,
    Running,
}

fn list(device: &mut Unix, selection: Selection) -> Result<BTreeSet<String>> {
    const UNITS: &str = "systemctl --full --plain --no-legend --no-pager";
    const SCRIPTS: &str = "cd /etc/init.d && for name in *; do [ -f \"$name\" ] && [ -x \"$name\" ]";
    let script = match (init(device)?, selection) {
        (Init::Systemd, Selection::All) => format!("{UNITS} list-unit-files"),
        (Init::Systemd, Selection::Enabled) => format!("{UNITS} list-unit-files --state=enabled || {UNITS} >/dev/null"),
        (Init::Systemd, Selection::Disabled) => format!("{UNITS} list-unit-files --state=disabled || {UNITS} >/dev/null"),
        (Init::Systemd, Selection::Running) => format!("{UNITS} list-units --state=running"),
        (_, Selection::Disabled) => return Ok(&list(device, Selection::All)? - &list(device, Selection::Enabled)?),
        (_, Selection::All) => format!("{SCRIPTS} && echo \"$name\"; done; :"),
        (Init::OpenRc, Selection::Enabled) => "rc-update show".into(),
        (Init::OpenRc, Selection::Running) => "[ ! -d /run/openrc/started ] || ls /run/openrc/started".into(),
        (Init::SysV, Selection::Enabled) => {
            "for link in /etc/rc[2-5S].d/S[0-9][0-9]*; do [ -e \"$link\" ] && echo \"${link##*/S??}\"; done; :".into()
        }
        // Some scripts ignore their argument, so only those that know the word are asked for their status.
        (Init::SysV, Selection::Running) => format!(
            "{SCRIPTS} && grep -q 'status[\")|]' \"$name\" && \"./$name\" status >/dev/null 2>&1 && echo \"$name\"; done; :"
        ),
    };
    let output = checked(device.tool(&script)?)?;
    let names = output.lines().filter_map(|line| line.split_ascii_whitespace().next());
    // Collected one by one, which spares the guest a sorting routine.
    let mut all = BTreeSet::new();
    all.extend(names.map(|name| name.strip_suffix(".service").unwrap_or(name).to_owned()));
    Ok(all)
}

fn names(device: &mut Unix, selection: Selection) -> Result<Value> {
    Ok(list(device, selection)?.into_iter().collect())
}

fn running(device: &mut Unix, name: &str) -> Result<bool> {
    let init = init(device)?;
    let output = device.tool(&command(init, "status", name)?)?;
    // Status 1 is systemctl's own failure, which says nothing about the unit.
    if init == Init::Systemd && output.retcode == 1 {
        checked(output).map(|_| false)
    } else {
        Ok(output.retcode == 0)
    }
}

#[module(name = "service")]
pub mod functions {
    use super::*;

    /// Start a service. With no_block, systemd does not wait for it.
    ///
    /// CLI Example:
    ///
    ///     salt '*' service.start nginx
    pub fn start(device: &mut Unix, name: &str, #[default(false)] no_block: bool) -> Result<bool> {
        control(device, "start", name, no_block)
    }

    /// Stop a service.
    pub fn stop(device: &mut Unix, name: &str, #[default(false)] no_block: bool) -> Result<bool> {
        control(device, "stop", name, no_block)
    }

    /// Restart a service.
    pub fn restart(device: &mut Unix, name: &str, #[default(false)] no_block: bool) -> Result<bool> {
        control(device, "restart", name, no_block)
    }

    /// Have a service read its configuration again.
    pub fn reload(device: &mut Unix, name: &str, #[default(false)] no_block: bool) -> Result<bool> {
        control(device, "reload", name, no_block)
    }

    /// Reload a service if it can do that, and restart it if not.
    pub fn force_reload(device: &mut Unix, name: &str, #[default(false)] no_block: bool) -> Result<bool> {
        control(device, "force-reload", name, no_block)
    }

    /// Have a service start at boot.
    pub fn enable(device: &mut Unix, name: &str, _kwargs: Kwargs) -> Result<bool> {
        control(device, "enable", name, false)
    }

    /// Keep a service from starting at boot.
    pub fn disable(device: &mut Unix, name: &str, _kwargs: Kwargs) -> Result<bool> {
        control(device, "disable", name, false)
    }

    /// Whether a service is running. A name with wildcards gives a mapping of the services that match.
    /// Without systemd, sig is a pattern to look for among the processes instead.
    pub fn status(device: &mut Unix, name: &str, sig: Option<String>) -> Result<Value> {
        if let Some(sig) = sig.filter(|sig| !sig.is_empty())
            && init(device)? != Init::Systemd
        {
            // The pattern is matched here: on the device it would find the command that looks for it.
            return Ok(checked(device.tool("ps -A -o args")?)?
                .lines()
                .any(|line| line.contains(&sig))
                .into());
        }
        if !name.contains(['*', '?', '[']) {
            return Ok(running(device, name)?.into());
        }
        let (pattern, mut states) = (pattern(name)?, Map::new());
        for name in list(device, Selection::All)?.iter().filter(|name| pattern.matches(name)) {
            // A template is no unit that could run.
            states.insert(name.as_str(), !name.ends_with('@') && running(device, name)?);
        }
        Ok(states.into())
    }

    /// Whether a service starts at boot.
    pub fn enabled(device: &mut Unix, name: &str, _kwargs: Kwargs) -> Result<bool> {
        if init(device)? != Init::Systemd {
            return Ok(list(device, Selection::Enabled)?.contains(name));
        }
        // An alias always counts as enabled, so the question goes to the unit that it stands for.
        let script =
            format!("unit={}; id=$(systemctl show -p Id \"$unit\") && unit=${{id#Id=}}", operand(name)?);
        Ok(device.tool(&format!("{script}; systemctl is-enabled -q \"$unit\""))?.retcode == 0)
    }

    /// Whether a service does not start at boot.
    pub fn disabled(device: &mut Unix, name: &str) -> Result<bool> {
        Ok(!enabled(device, name, Kwargs(Map::new()))?)
    }

    /// Whether the device has a service.
    pub fn available(device: &mut Unix, name: &str) -> Result<bool> {
        if init(device)? != Init::Systemd {
            return Ok(list(device, Selection::All)?.contains(name));
        }
        let state = checked(device.tool(&format!("systemctl show -p LoadState {}", operand(name)?))?)?;
        Ok(state.trim_ascii() != "LoadState=not-found")
    }

    /// Whether the device lacks a service.
    pub fn missing(device: &mut Unix, name: &str) -> Result<bool> {
        Ok(!available(device, name)?)
    }

    /// The names of all services.
    pub fn get_all(device: &mut Unix) -> Result<Value> {
        names(device, Selection::All)
    }

    /// The services that start at boot.
    pub fn get_enabled(device: &mut Unix) -> Result<Value> {
        names(device, Selection::Enabled)
    }

    /// The services that do not start at boot.
    pub fn get_disabled(device: &mut Unix) -> Result<Value> {
        names(device, Selection::Disabled)
    }

    /// The services that are running.
    pub fn get_running(device: &mut Unix) -> Result<Value> {
        names(device, Selection::Running)
    }
}
