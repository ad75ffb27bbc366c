//! Changes to a device's config, for every OS. No candidate or lock is held from one job to the next: what waits for
//! a later commit is kept as text, and loaded again.

mod history;
pub mod journal;
mod push;
mod record;
mod undo;
mod waiting;

use netconfig::{Login, Rules, Script, bytes};
use proxyhost_sdk::prelude::*;

use self::journal::Task;
use crate::os::{Change, Os, Timer};
use crate::{Napalm, first};

#[derive(Clone, Debug, PartialEq)]
pub struct Load {
    pub text: String,
    pub replace: bool,
}

impl From<Load> for Value {
    fn from(load: Load) -> Self {
        map! { "text" => load.text, "replace" => load.replace }.into()
    }
}

impl FromValue for Load {
    fn from_value(value: Value) -> Result<Self> {
        let mut load = Map::from_value(value)?;
        Ok(Self { text: load.take("text")?, replace: load.take("replace")? })
    }
}

fn script_of(loads: &[Load], rules: &Rules) -> Result<Script> {
    let mut whole = Script::default();
    for load in loads {
        let mut script = Script::parse(&load.text, rules)?;
        script.replaces = load.replace;
        whole.append(script);
    }
    Ok(whole)
}

impl Change<'_> {
    /// The loads as one script.
    pub fn parse(&self) -> Result<Script> {
        script_of(self.loads, self.rules)
    }
}

/// What a commit did, or would do.
#[derive(Default)]
pub struct Outcome {
    pub diff: String,
    /// Whether the device was left alone, or got nothing that could disturb it.
    pub is_already_so: bool,
    /// Whether a delayed commit was dropped before it had written anything.
    pub is_cancelled: bool,
    /// What else the user has to know.
    pub notes: Vec<String>,
    /// How soon it is undone, unless it is confirmed.
    pub reverts_in: Option<Duration>,
    /// In a forecast, the commands that no undo can take back.
    irreversible: Vec<String>,
}

impl Outcome {
    fn cancelled() -> Self {
        Self { is_cancelled: true, ..Self::default() }
    }

    pub fn check_revertible(&self) -> Result<()> {
        check_revertible(&self.irreversible)
    }
}

fn check_revertible(irreversible: &[String]) -> Result<()> {
    match irreversible_note(irreversible) {
        Some(note) => Err(Error::execution(format!("Nothing was changed: it could not be reverted. {note}"))),
        None => Ok(()),
    }
}

/// One job's work on one device.
pub struct Engine<'a> {
    os: Box<dyn Os + 'a>,
    rules: &'a Rules,
    login: &'a Login,
}

impl Napalm {
    pub fn change<T>(&mut self, work: impl FnOnce(&mut Engine) -> Result<T>) -> Result<T> {
        let settings = self.settings.clone();
        let setting = |keys: &[&str]| first(&settings, keys).map(Value::to_string).unwrap_or_default();
        let address = setting(&["host", "hostname", "fqdn", "ip"]);
        let with_port = || address.trim().parse().ok().map(|socket: std::net::SocketAddr| socket.ip());
        let address = address.trim().trim_matches(['[', ']']).parse().ok().or_else(with_port);
        let login = Login { address, username: setting(&["username", "user"]) };
        self.with(|link| {
            let rules = link.rules()?;
            let mut engine = Engine { os: link.os(&rules, &settings, &login)?, rules: &rules, login: &login };
            work(&mut engine).map_err(|error| Error { message: bytes::readable(&error.message), ..error })
        })
    }
}

impl Engine<'_> {
    /// Keeps a commit that would revert. `None` if there is no such commit, and else any notes.
    pub fn confirm(&mut self, id: &str) -> Result<Option<Vec<String>>> {
        journal::lock()?;
        let name = Task::Revert.name(id);
        let record =
            if Task::Revert.pending()?.iter().any(|known| known == id) { self.record(&name)? } else { None };
        if Task::Undo.pending()?.iter().any(|undoing| undoing == id) {
            return Err(Error::execution(format!("It is too late: commit #{id} is being reverted")));
        }
        let is_timed = record.as_ref().is_some_and(|record| record.is_timed);
        let is_running = self.is_timer_for(id, is_timed)?;
        if is_running {
            self.os.stop_timer(id, false)?;
        } else if record.is_none() {
            return Ok(None);
        }
        journal::cancel(&name)?;
        if is_timed && !is_running {
            return Err(Error::execution(format!(
                "It is too late: the device's timer for commit #{id} has ended"
            )));
        }
        Ok(Some(self.save().into_iter().collect()))
    }

    /// Whether the device's timer runs for this commit. `is_timed` says that one was set for it.
    fn is_timer_for(&mut self, id: &str, is_timed: bool) -> Result<bool> {
        Ok(match self.os.running_timer()? {
            Some(Timer::Ours(timed)) => timed == id,
            Some(Timer::OurAccount) => is_timed,
            Some(Timer::Foreign) | None => false,
        })
    }

    fn record(&self, name: &str) -> Result<Option<record::Record>> {
        let id = Task::of(name).map_or("", |(_, id)| id);
        journal::read(name)?.map(|data| record::Record::from_map(id, data, self.rules)).transpose()
    }

    /// Gives a note if it fails, or has to wait: a reboot must still remove a commit that is not confirmed.
    fn save(&mut self) -> Option<String> {
        if Task::Revert.pending().is_ok_and(|unconfirmed| !unconfirmed.is_empty()) {
            return Some(
                "It is saved as the startup config once no commit waits to be confirmed.".to_owned(),
            );
        }
        let error = self.os.save().err()?;
        Some(format!("The running config could not be saved as the startup config: {error}"))
    }
}

/// A sentence that ends in some lines, if there are any.
fn listing(sentence: &str, lines: &[String]) -> Option<String> {
    const MOST: usize = 20;
    if lines.is_empty() {
        return None;
    }
    let mut listed: Vec<_> = lines.iter().take(MOST).map(|line| format!("  {line}")).collect();
    if lines.len() > MOST {
        listed.push(format!("  and {} more", lines.len() - MOST));
    }
    Some(bytes::readable(&format!("{sentence}\n{}", listed.join("\n"))))
}

fn irreversible_note(commands: &[String]) -> Option<String> {
    listing("No undo can take these back, since the running config does not show them:", commands)
}
