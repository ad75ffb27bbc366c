//! A change of configuration, from the lock to the unlock.

use proxyhost_sdk::prelude::*;
use vendor_api::junos;
use vendor_api::netconf::reply::ChangeError;
use vendor_api::netconf::staged::Staged;
use vendor_api::netconf::{CANDIDATE, Client, Commit};

use crate::snapshot::{RUNNING, pending_diff, snapshot};
use crate::timer::{self, CAN_PERSIST, PERSIST};

pub struct Push<'a> {
    pub config: &'a str,
    pub default_operation: &'a str,
    pub test: bool,
    pub revert_in: Option<Duration>,
    pub timeout: Option<Duration>,
}

pub struct Pushed {
    pub comment: String,
    /// None for a dry run that could send nothing.
    pub diff: Option<String>,
}

impl Push<'_> {
    /// The server's warnings follow the comment or the error.
    pub fn run(&self, client: &mut Client) -> Result<Pushed> {
        match self.attempt(client) {
            Ok(pushed) => Ok(Pushed { comment: client.with_warnings(pushed.comment), ..pushed }),
            Err(error) => Err(Error { message: client.with_warnings(error.message), ..error }),
        }
    }

    fn attempt(&self, client: &mut Client) -> Result<Pushed> {
        if !matches!(self.default_operation, "merge" | "replace" | "none") {
            return Err(Error::invocation("default_operation must be merge, replace or none"));
        }
        // A template that renders to nothing is more often a fault than a wish.
        if self.default_operation == "replace" && self.config.trim().is_empty() {
            return Err(Error::invocation("The config is empty, and would replace all that the device has"));
        }
        let mut staged = Staged::begin(client, pending_diff)?;
        client.timeout = self.timeout;
        if self.revert_in.is_some() && !client.has(":confirmed-commit") {
            return Err(Error::invocation("revert_in needs confirmed commits, which the server lacks"));
        }
        let store = if client.has(":candidate") { CANDIDATE } else { RUNNING };
        if self.test && store == RUNNING {
            return Ok(unseen("The server has no candidate"));
        }
        let waiting = timer::is_waiting(client)?;
        // Any RPC that failed could end the session, and the waiting commit with it.
        if self.test && waiting {
            return Ok(unseen("A commit is waiting to be confirmed"));
        }
        if staged.has_work() && !pending_diff(client)?.is_empty() {
            return Err(Error::execution(format!(
                "The candidate holds edits from netconf.rpc ({}); commit or discard them first",
                staged.describe()
            )));
        }
        let was_locked = client.holds(store);
        client.lock(store)?;
        let outcome =
            if store == CANDIDATE { self.through_candidate(client, waiting) } else { self.directly(client) };
        if !was_locked {
            client.unlock(store)?;
        }
        let diff = outcome?;
        if !self.test && !diff.is_empty() && !staged.has_work() {
            staged.committed(client);
        }
        Ok(Pushed { comment: self.comment(&diff), diff: Some(diff) })
    }

    fn through_candidate(&self, client: &mut Client, waiting: bool) -> Result<String> {
        let before = snapshot(client, CANDIDATE)?;
        let mut attempt = || {
            client.edit(CANDIDATE, self.config, self.default_operation)?;
            let diff = text::diff(&before, &snapshot(client, CANDIDATE)?, 3)?;
            if diff.is_empty() {
                return Ok((diff, false));
            }
            // A commit validates by itself, and netconfd 2.13 forgets edits that were validated first.
            if self.test {
                validate(client)?;
            } else if waiting {
                return Err(Error::execution(
                    "Nothing was changed: a commit is waiting for netconf.confirm_commit or cancel_commit",
                ));
            } else {
                self.commit(client, &before)?;
            }
            Ok((diff, !self.test))
        };
        let outcome = attempt();
        if !matches!(outcome, Ok((_, true))) {
            client.discard()?;
        }
        outcome.map(|(diff, _)| diff)
    }

    fn commit(&self, client: &mut Client, before: &str) -> Result<()> {
        let confirms = client.is_junos() && junos::timer(client)? == junos::Timer::Waiting;
        let persists = self.revert_in.is_some() && client.has(CAN_PERSIST);
        let persist = if persists { Some(PERSIST.into()) } else { None };
        client.commit(&Commit { confirm: self.revert_in, persist, persist_id: None })?;
        let running = read_back(client, before)?;
        if confirms {
            client.warn("This confirmed an earlier commit, which was to be rolled back unless confirmed");
        }
        timer::record(client, self.revert_in, &running);
        Ok(())
    }

    fn directly(&self, client: &mut Client) -> Result<String> {
        let before = snapshot(client, RUNNING)?;
        let edited = client.edit(RUNNING, self.config, self.default_operation);
        match (edited, snapshot(client, RUNNING).and_then(|after| text::diff(&before, &after, 3))) {
            (Ok(()), diff) => {
                diff.map_err(|error| error.context("the change was made, but cannot be read back"))
            }
            (Err(ChangeError::Unsure(error)), Ok(diff)) if !diff.is_empty() => {
                Err(Error::execution(format!("{error}\nThe running configuration has changed:\n{diff}")))
            }
            (Err(ChangeError::Failed(error)), Ok(diff)) if !diff.is_empty() => Err(Error::execution(
                format!("{error}\nThe server has no candidate, and kept this part:\n{diff}"),
            )),
            (Err(error), _) => Err(error.into()),
        }
    }

    fn comment(&self, diff: &str) -> String {
        match self.revert_in {
            _ if diff.is_empty() => "Already configured.".into(),
            _ if self.test => "Configuration discarded.".into(),
            Some(wait) => format!(
                "Configuration changed! It reverts in {} seconds, unless netconf.confirm_commit is run.",
                wait.as_secs().max(1)
            ),
            None => "Configuration changed!".into(),
        }
    }
}

fn unseen(why: &str) -> Pushed {
    Pushed { comment: format!("{why}, so the change cannot be previewed. Nothing was sent."), diff: None }
}

/// On Junos a validation is a commit check, which confirms a commit that is waiting.
fn validate(client: &mut Client) -> Result<()> {
    if client.is_junos() && junos::timer(client)? != junos::Timer::Clear {
        client.warn("The change was not validated, since that could confirm a commit that is waiting");
        return Ok(());
    }
    client.validate(CANDIDATE)
}

/// The running configuration after a commit that had something to change.
pub fn read_back(client: &mut Client, before: &str) -> Result<String> {
    let running = snapshot(client, RUNNING)
        .map_err(|error| error.context("the commit was accepted, but cannot be read back"))?;
    if running == before {
        return Err(Error::execution("the server accepted the commit, but changed nothing"));
    }
    Ok(running)
}
