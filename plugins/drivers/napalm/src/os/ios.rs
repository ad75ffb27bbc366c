//! Cisco IOS. A copy of the config on its flash serves `configure replace`, and with `archive` it has a revert timer.

use netconfig::{Login, Refusal, Running, Tree, bytes};
use proxyhost_sdk::prelude::*;

use super::console::Console;
use super::{Change, Committed, Os, Staged, Timer, if_allowed, typed};

const SHOW_TIMER: &str = "show archive config rollback timer";
const LONGEST_TIMER_MINUTES: u64 = 120;
/// Escaped, this many bytes still fit on a command line.
const BYTES_PER_LINE: usize = 48;

pub struct Ios<'a> {
    console: Console<'a>,
    username: String,
    /// Such as `flash:`, once it is known.
    file_system: Option<String>,
}

fn is_file_system(name: &str) -> bool {
    name.contains(':') && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_:/".contains(c))
}

impl<'a> Ios<'a> {
    pub fn new(console: Console<'a>, settings: &Map, login: &Login) -> Result<Self> {
        let file_system = crate::settings::DEST_FILE_SYSTEM.read(settings)?;
        if file_system.as_deref().is_some_and(|name| !is_file_system(name)) {
            return Err(Error::invocation("dest_file_system must be a name such as flash:"));
        }
        Ok(Self { console, username: login.username.clone(), file_system })
    }

    /// The path for a file of ours. `None` if the device does not show a file system.
    fn path(&mut self, name: &str) -> Result<Option<String>> {
        if self.file_system.is_none() {
            let listing = self.console.ask("dir")?;
            let folder = listing.lines().find_map(|line| line.strip_prefix("Directory of ")?.split_once(':'));
            self.file_system =
                folder.map(|(system, _)| format!("{system}:")).filter(|name| is_file_system(name));
        }
        Ok(self.file_system.as_ref().map(|system| format!("{system}proxyhost-{name}.cfg")))
    }

    fn has_archive(&mut self) -> Result<bool> {
        let said = self.console.ask("show archive")?;
        Ok(said.to_lowercase().contains("archive")
            && !said.contains("not enabled")
            && !self.console.cli.platform.rejects(&said)?)
    }

    /// The VLANs that a script edits, if VTP keeps them out of the running config.
    fn vlans_under_vtp(&mut self, change: &Change) -> Result<Vec<String>> {
        let vlans = change.script.top_lines_of("vlan");
        if vlans.is_empty() || change.before.has("vtp mode transparent") || change.before.has("vtp mode off")
        {
            return Ok(Vec::new());
        }
        let status = self.console.ask("show vtp status")?;
        let is_hidden = match status.lines().find(|line| line.contains("Operating Mode")) {
            Some(mode) => mode.contains("Server") || mode.contains("Client"),
            // Without its word, the sign is a VLAN that ports are in and the config does not have.
            None => {
                let lines = change.before.lines();
                let mut used = lines.iter().filter_map(|line| line.strip_prefix("switchport access "));
                change.before.has("vtp") || (used.next().is_some() && !change.before.has("vlan"))
            }
        };
        Ok(if is_hidden { vlans } else { Vec::new() })
    }

    /// Writes a file with the device's Tcl shell, which needs no server on either side. False if it does not arrive.
    fn upload(&mut self, path: &str, text: &str) -> Result<bool> {
        self.console.ask("tclsh")?;
        if !self.console.cli.prompt().contains("(tcl)") {
            return Ok(false);
        }
        let escape = |byte: &u8| match byte {
            b' ' | b'.' | b'/' | b'-' | b':' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => {
                char::from(*byte).to_string()
            }
            _ => format!("\\{byte:03o}"),
        };
        let put =
            |part: &[u8]| format!("puts -nonewline $f \"{}\"", part.iter().map(escape).collect::<String>());
        let mut commands =
            vec![format!("set f [open \"{path}\" w]"), "fconfigure $f -translation binary".into()];
        commands.extend(bytes::encode(text).chunks(BYTES_PER_LINE).map(put));
        let is_typed = self.console.cli.write_file(&commands)?;
        for command in ["close $f", "tclquit"] {
            self.console.cli.command(command)?;
        }
        if !is_typed {
            return Ok(false);
        }
        let stored = if_allowed(self.console.cli.config(&format!("more {path}")))?.unwrap_or_default();
        let plain =
            |text: &str| text.replace("^C", "").replace('\x03', "").split_whitespace().collect::<String>();
        Ok(plain(&stored) == plain(text))
    }

    /// `configure replace` takes only a whole config in the device's own words, such as a backup.
    fn replace_from_file(&mut self, change: &Change) -> Result<()> {
        let [load] = change.loads else { return Ok(()) };
        let has_line = |is_it: fn(&str) -> bool| load.text.lines().any(is_it);
        if !has_line(|line| line.starts_with("version ")) || !has_line(|line| line.trim_end() == "end") {
            return Ok(());
        }
        let Some(path) = self.path("candidate")? else { return Ok(()) };
        let text = netconfig::as_stored(&load.text, change.rules)?;
        // Its verdict is not needed: the config is read back, and whatever it has left is typed.
        if self.upload(&path, &text)? {
            self.restore(&path)?;
        }
        self.delete_checkpoint(&path)
    }
}

impl Running for Ios<'_> {
    fn read(&mut self) -> Result<Tree> {
        self.console.read()
    }

    fn write(&mut self, sections: &[String], lines: &[String]) -> Result<Option<Refusal>> {
        self.console.write(sections, lines)
    }
}

impl Os for Ios<'_> {
    fn is_atomic(&self) -> bool {
        false
    }

    fn reconnect(&mut self) -> Result<()> {
        self.console.reconnect()
    }

    fn stage(&mut self, change: &mut Change) -> Result<Staged> {
        let mut staged = typed::stage(change)?;
        let hidden = self.vlans_under_vtp(change)?;
        if !hidden.is_empty() {
            change.script = change.parse()?;
            staged.is_idle = false;
            staged.irreversible.extend(hidden);
        }
        Ok(staged)
    }

    fn commit(
        &mut self,
        change: &mut Change,
        _staged: &Staged,
        timer: Option<Duration>,
    ) -> Result<Committed> {
        let minutes = timer.map(|timer| timer.as_secs() / 60);
        if let Some(minutes) = minutes {
            self.console.cli.enter_config(Some(&format!("configure terminal revert timer {minutes}")))?;
        }
        let committed = if change.script.replaces {
            self.replace_from_file(change)?;
            let now = self.read()?;
            typed::replace(self, change, now)?
        } else {
            typed::commit(self, change)?
        };
        if let Some(minutes) = minutes {
            // The timer has run since the first line.
            self.console.ask(&format!("configure revert timer {minutes}"))?;
            if self.running_timer()?.is_none() {
                return Err(Error::execution("The device's revert timer is not running"));
            }
        }
        Ok(committed)
    }

    fn timer_for(&mut self, delay: Duration) -> Result<Option<Duration>> {
        let minutes = delay.as_secs().div_ceil(60).max(1);
        let fits = minutes <= LONGEST_TIMER_MINUTES && self.has_archive()?;
        let can_be_read = fits && self.console.ask(SHOW_TIMER)?.contains("Rollback Confirmed");
        Ok(can_be_read.then(|| Duration::from_secs(minutes * 60)))
    }

    fn running_timer(&mut self) -> Result<Option<Timer>> {
        let said = self.console.ask(SHOW_TIMER)?;
        let field = |name| said.lines().find_map(|line| line.trim().strip_prefix(name)).map(str::trim);
        if field("Timer value:").is_none() && field("Timer type:").is_none() {
            return Ok(None);
        }
        let is_ours = field("User:").is_none_or(|user| user == self.username || self.username.is_empty());
        Ok(Some(if is_ours { Timer::OurAccount } else { Timer::Foreign }))
    }

    fn stop_timer(&mut self, _id: &str, revert: bool) -> Result<()> {
        let said = self.console.ask(if revert { "configure revert now" } else { "configure confirm" })?;
        match self.running_timer()? {
            Some(_) => {
                Err(Error::execution(format!("the device's revert timer is still running: {}", said.trim())))
            }
            None => Ok(()),
        }
    }

    fn checkpoint(&mut self, id: &str) -> Result<Option<String>> {
        let Some(path) = self.path(id)? else { return Ok(None) };
        if self.console.ask(&format!("copy running-config {path}"))?.contains("bytes copied") {
            return Ok(Some(path));
        }
        // A full flash leaves part of the file.
        self.delete_checkpoint(&path).map(|()| None)
    }

    fn restore(&mut self, checkpoint: &str) -> Result<()> {
        self.console.ask(&format!("configure replace {checkpoint} force")).map(drop)
    }

    fn delete_checkpoint(&mut self, checkpoint: &str) -> Result<()> {
        self.console.ask(&format!("delete /force {checkpoint}")).map(drop)
    }

    fn save(&mut self) -> Result<()> {
        self.console.cli.save().map(drop)
    }

    fn remarks(&mut self) -> Vec<String> {
        self.console.remarks()
    }
}
