//! Changes to a device's config. No candidate or lock is held from one job to the next: what waits for a later
//! commit is kept here as text, and loaded again.

pub mod deferred;
mod eos;
mod junos;
mod live;
mod typing;

use proxyhost_sdk::prelude::*;

use self::deferred::Task;
use crate::Napalm;
use crate::link::{Link, is_lost};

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

pub struct Commit<'a> {
    pub id: &'a str,
    /// How soon it is undone, unless it is confirmed.
    pub revert: Option<Duration>,
}

#[derive(Default)]
pub struct Done {
    /// Empty if nothing changed.
    pub diff: String,
    /// What went wrong afterwards, such as saving.
    pub warning: String,
}

impl Napalm {
    /// The diff that a commit would make. It leaves the running config alone.
    pub fn preview(&mut self, loads: &[Load]) -> Result<String> {
        self.with(|link| match link {
            Link::Eapi(eapi) => eos::change(eapi, loads, None).map(|done| done.diff),
            Link::Junos(device) => junos::change(device, loads, None),
            _ => live::preview(link, loads),
        })
    }

    /// Makes the whole change, or else none of it. If neither could be done, the error says so.
    pub fn commit(&mut self, loads: &[Load], commit: &Commit) -> Result<Done> {
        if !self.has_candidate() {
            return self.commit_live(loads, commit);
        }
        self.with(|link| match link {
            Link::Junos(device) => {
                Ok(Done { diff: junos::change(device, loads, Some(commit))?, ..Done::default() })
            }
            Link::Eapi(eapi) => eos::change(eapi, loads, Some(commit)),
            _ => Err(Error::exception("this driver has no candidate")),
        })
    }

    /// Keeps a commit that would revert. `None` if there is no such commit, and else any warning.
    pub fn confirm(&mut self, id: &str) -> Result<Option<String>> {
        self.with(|link| match link {
            Link::Eapi(eapi) => eos::confirm(eapi, id),
            Link::Junos(device) => Ok(junos::confirm(device, id)?.then(String::new)),
            _ => Ok(deferred::cancel(&Task::Revert.name(id))?.then(|| typing::save(link))),
        })
    }

    /// Undoes the last commit.
    pub fn rollback(&mut self) -> Result<String> {
        self.with(|link| match link {
            Link::Eapi(eapi) => eos::rollback(eapi),
            Link::Junos(device) => junos::rollback(device).map(|()| String::new()),
            _ => live::rollback(link),
        })
    }

    /// The delay that the device will really wait before it reverts: Junos counts whole minutes.
    pub fn revert_delay(&self, wanted: Duration) -> Duration {
        let step = if self.driver == "junos" { 60 } else { 1 };
        Duration::from_secs((wanted.as_secs_f64().ceil() as u64).max(1).next_multiple_of(step))
    }

    fn has_candidate(&self) -> bool {
        matches!(&*self.driver, "eos" | "junos")
    }
}

/// For the error of the one request that commits.
fn unanswered(error: Error) -> Error {
    match is_lost(&error) {
        true => error.context("The commit was not answered, and is not sent again. It may have taken effect"),
        false => error,
    }
}

fn unsaved(saving: Result<impl Sized>) -> String {
    let warning = |error| format!("The running config could not be saved as the startup config: {error}");
    saving.err().map(warning).unwrap_or_default()
}
