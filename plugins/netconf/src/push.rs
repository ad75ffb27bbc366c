//! A change of configuration, from the lock to the unlock.

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::xml::Element;
use vendor_api::netconf::{Client, Commit};

const CANDIDATE: &str = "candidate";
const RUNNING: &str = "running";
/// A server has one waiting commit at most, so a fixed name lets any later session confirm it.
const PERSIST: &str = "proxyhost";
const CAN_PERSIST: &str = ":confirmed-commit:1.1";

pub struct Push<'a> {
    pub config: &'a str,
    pub default_operation: &'a str,
    pub test: bool,
    pub revert_in: Option<Duration>,
    pub timeout: Option<Duration>,
}

impl Push<'_> {
    /// The diff. There is none for a dry run on a server without a candidate.
    pub fn run(&self, client: &mut Client) -> Result<Option<String>> {
        if !matches!(self.default_operation, "merge" | "replace" | "none") {
            return Err(Error::invocation("default_operation must be merge, replace or none"));
        }
        client.ready()?;
        client.timeout = self.timeout;
        if self.revert_in.is_some() && !client.has(":confirmed-commit") {
            return Err(Error::invocation("revert_in needs confirmed commits, which the server lacks"));
        }
        let store = if client.has(":candidate") { CANDIDATE } else { RUNNING };
        if self.test && store == RUNNING {
            return Ok(None);
        }
        client.lock(store)?;
        let outcome = if store == CANDIDATE { self.through_candidate(client) } else { self.directly(client) };
        client.unlock(store)?;
        outcome.map(Some)
    }

    fn through_candidate(&self, client: &mut Client) -> Result<String> {
        let before = snapshot(client, CANDIDATE)?;
        let mut attempt = || {
            client.edit(CANDIDATE, self.config, self.default_operation)?;
            let diff = text::diff(&before, &snapshot(client, CANDIDATE)?, 3)?;
            let commits = !diff.is_empty() && !self.test;
            // A commit validates by itself, and netconfd 2.13 forgets edits that were validated first.
            if !diff.is_empty() && self.test {
                client.validate(CANDIDATE)?;
            }
            if commits {
                let persist = self.revert_in.filter(|_| client.has(CAN_PERSIST)).map(|_| PERSIST.into());
                client.commit(&Commit { confirm: self.revert_in, persist, persist_id: None })?;
                let running = snapshot(client, RUNNING)
                    .map_err(|error| error.context("the commit was accepted, but cannot be read back"))?;
                if running == before {
                    return Err(Error::execution("the server accepted the commit, but changed nothing"));
                }
            }
            Ok((diff, commits))
        };
        let outcome = attempt();
        if !matches!(outcome, Ok((_, true))) {
            client.discard()?;
        }
        outcome.map(|(diff, _)| diff)
    }

    fn directly(&self, client: &mut Client) -> Result<String> {
        let before = snapshot(client, RUNNING)?;
        let edited = client.edit(RUNNING, self.config, self.default_operation);
        match (edited, snapshot(client, RUNNING).and_then(|after| text::diff(&before, &after, 3))) {
            (Ok(()), diff) => {
                diff.map_err(|error| error.context("the change was made, but cannot be read back"))
            }
            (Err(error), Ok(diff)) if !diff.is_empty() => Err(Error::execution(format!(
                "{error}\nThe server has no candidate, and kept this part:\n{diff}"
            ))),
            (Err(error), _) => Err(error),
        }
    }

    pub fn comment(&self, diff: Option<&str>) -> String {
        match (diff, self.revert_in) {
            (None, _) => {
                "The server has no candidate, so the change cannot be previewed. Nothing was sent.".into()
            }
            (Some(""), _) => "Already configured.".into(),
            _ if self.test => "Configuration discarded.".into(),
            (_, Some(wait)) => format!(
                "Configuration changed! It reverts in {} seconds, unless netconf.confirm_commit is run.",
                wait.as_secs().max(1)
            ),
            _ => "Configuration changed!".into(),
        }
    }
}

/// Servers refuse locks while a commit waits, so another client's edits are looked for instead.
pub fn confirm(client: &mut Client) -> Result<()> {
    client.ready()?;
    if snapshot(client, CANDIDATE)? != snapshot(client, RUNNING)? {
        return Err(Error::execution("the candidate holds another client's edits, which this would commit"));
    }
    let persist_id = client.has(CAN_PERSIST).then(|| PERSIST.into());
    client.commit(&Commit { persist_id, ..Commit::default() })
}

pub fn cancel(client: &mut Client) -> Result<()> {
    client.ready()?;
    if client.has(CAN_PERSIST) {
        client.rpc(&format!("<cancel-commit><persist-id>{PERSIST}</persist-id></cancel-commit>"))?;
    } else {
        // Before 1.1 the only way is to end the session that made the commit.
        client.close();
    }
    Ok(())
}

/// A datastore with one element to a line, so that a diff reads well however the server lays it out.
fn snapshot(client: &mut Client, store: &str) -> Result<String> {
    fn write(element: &Element, depth: usize, out: &mut String) {
        let (indent, name) = ("  ".repeat(depth), &element.name);
        *out += &format!("{indent}<{name}");
        for (key, value) in element.attributes.iter().filter(|(key, _)| !key.to_string().starts_with("xmlns"))
        {
            *out += &format!(" {key}=\"{value}\"");
        }
        if element.children.is_empty() {
            *out += &format!(">{}</{name}>\n", element.text);
        } else {
            *out += ">\n";
            element.children.iter().for_each(|child| write(child, depth + 1, out));
            *out += &format!("{indent}</{name}>\n");
        }
    }
    let mut out = String::new();
    client.get_config(store, None)?.children.iter().for_each(|child| write(child, 0, &mut out));
    Ok(out)
}
