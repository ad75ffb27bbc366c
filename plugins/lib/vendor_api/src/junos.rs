//! Junos's own RPCs. It needs `needs(netconf)`, and `ssh` or `terminal` for the fallback command.

use proxyhost_sdk::netconf::Route;
use proxyhost_sdk::prelude::*;
use proxyhost_sdk::xml::Element;

use crate::netconf::reply::ChangeError;
use crate::netconf::{CANDIDATE, Client, element, fragment, name, optional, reply};

pub use crate::junos_rpc::{checked_format, command_only_reads, request, rpc_only_reads, shaped};

/// Junos rolls back up to a minute or so after the time that it names.
const ROLLBACK_DELAY: u64 = 120;

/// Junos has the subsystem only with `system services netconf ssh`, but its command line can always start NETCONF.
const ROUTE: Route = Route { ssh_port_first: false, fallback_command: Some("xml-mode netconf need-trailer") };

pub struct Junos {
    pub netconf: Client,
    /// Whether the driver holds the lock for as long as the session lasts, so that no job may give it up.
    pub is_always_locked: bool,
    /// For each RPC of a job that names no time, in place of the device's `timeout`.
    pub usual_timeout: Option<Duration>,
    /// As they were last read.
    pub(crate) facts: Option<Map>,
}

#[derive(Clone, Default)]
pub struct Commit {
    pub comment: Option<String>,
    /// The device undoes the commit unless another follows within this time.
    pub confirm_minutes: Option<u32>,
    /// Only check the candidate.
    pub check: bool,
    /// Commit on both routing engines.
    pub sync: bool,
    pub force_sync: bool,
    /// Have every daemon read the whole configuration.
    pub full: bool,
    /// Have the reply tell of each step.
    pub detail: bool,
}

/// Whether a `commit confirmed` is waiting, which any commit or commit check would confirm.
#[derive(Clone, Copy, PartialEq)]
pub enum Timer {
    Clear,
    /// A confirmation by a commit check leaves no trace, so this lasts for as long as the timer would have.
    Waiting,
    /// The device does not show its commits to this login.
    Unknown,
}

impl Junos {
    pub fn open() -> Result<Self> {
        Self::open_with(ROUTE)
    }

    /// As [`Junos::open`], where the port is 22 by default, as it is in NAPALM.
    pub fn open_on_ssh_port() -> Result<Self> {
        Self::open_with(Route { ssh_port_first: true, ..ROUTE })
    }

    fn open_with(route: Route) -> Result<Self> {
        let netconf = Client::open_with(route)?;
        Ok(Self { netconf, is_always_locked: false, usual_timeout: None, facts: None })
    }

    /// The `<rpc-reply>` to an operational command. `format` is `text` or `xml`.
    pub fn command(&mut self, command: &str, format: &str) -> Result<Element> {
        self.netconf.rpc(&format!(
            "<command format=\"{}\">{}</command>",
            name(format)?,
            xml::escape(command)?
        ))
    }

    /// An operational command's output.
    pub fn cli(&mut self, command: &str) -> Result<String> {
        self.command(command, "text").map(|reply| output(&reply))
    }

    /// `database` is `committed` or `candidate`, and `format` is `text`, `set`, `xml` or `json`.
    pub fn config(&mut self, database: &str, format: &str) -> Result<String> {
        let (database, format) = (name(database)?, name(format)?);
        let reply =
            self.netconf.rpc(&format!("<get-configuration database=\"{database}\" format=\"{format}\"/>"))?;
        Ok(reply.child("configuration").map_or_else(|| output(&reply), Element::to_xml))
    }

    /// The device refuses while someone else has the lock, or has uncommitted edits.
    pub fn lock(&mut self) -> Result<()> {
        self.netconf.lock(CANDIDATE)
    }

    pub fn unlock(&mut self) -> Result<()> {
        self.netconf.unlock(CANDIDATE)
    }

    /// Gives the session a candidate of its own. The device refuses while the shared one is locked or has edits.
    pub fn open_private(&mut self) -> Result<()> {
        self.open_database("<private/>").map_err(|error| error.context("cannot open a private candidate"))
    }

    /// As [`Junos::open_private`], for any argument of `<open-configuration>`.
    pub fn open_database(&mut self, which: &str) -> Result<()> {
        self.netconf.check_none_open_by_hand()?;
        // Junos always warns that uncommitted changes will be discarded on exit.
        self.netconf.rpc_quietly(&format!("<open-configuration>{which}</open-configuration>")).map(drop)
    }

    /// Drops the private candidate. If the device refuses, the session is ended, which does that too.
    pub fn close_private(&mut self) {
        if self.netconf.rpc("<close-configuration/>").is_err() {
            self.netconf.close();
        }
    }

    pub fn is_locked(&self) -> bool {
        self.netconf.holds(CANDIDATE)
    }

    /// Loads into the candidate. `action` is `merge`, `replace`, `override` or `update`.
    /// Junos keeps the good lines of a failed load, so under our lock a failure empties the candidate.
    pub fn load(&mut self, config: &str, format: Option<&str>, action: &str) -> Result<()> {
        let loaded = self.netconf.rpc(&load_request(config, format, action)?);
        loaded.map(drop).inspect_err(|_| _ = self.netconf.discard())
    }

    /// How the candidate differs from a past commit; 0 is the active one. Empty if it does not.
    pub fn diff(&mut self, rollback: u32) -> Result<String> {
        compare(&mut self.netconf, rollback)
    }

    /// If the device's answer is missing or unclear, the error is [`ChangeError::Unsure`].
    pub fn commit(&mut self, commit: &Commit) -> Result<(), ChangeError> {
        self.commit_for_reply(commit).map(drop)
    }

    /// As [`Junos::commit`], and it gives the `<rpc-reply>`.
    pub fn commit_for_reply(&mut self, commit: &Commit) -> Result<Element, ChangeError> {
        let flags = [
            (commit.check, "<check/>"),
            (commit.sync || commit.force_sync, "<synchronize/>"),
            (commit.force_sync, "<force-synchronize/>"),
            (commit.full, "<full/>"),
        ];
        let mut options: String = flags.iter().filter(|flag| flag.0).map(|flag| flag.1).collect();
        if let Some(minutes) = commit.confirm_minutes {
            options += &format!("<confirmed/><confirm-timeout>{minutes}</confirm-timeout>");
        }
        options += &optional("log", commit.comment.as_deref())?;
        let detail = if commit.detail { " detail=\"detail\"" } else { "" };
        let request = format!("<commit-configuration{detail}>{options}</commit-configuration>");
        if !commit.check {
            return self.netconf.apply("commit", &request);
        }
        let answer = self.netconf.rpc(&request)?;
        if reply::has(&answer, "ok") || reply::has(&answer, "commit-check-success") {
            return Ok(answer);
        }
        Err(Error::execution("the reply to the commit check holds neither a success nor an error").into())
    }

    /// Loads a past commit into the candidate.
    pub fn rollback(&mut self, id: u32) -> Result<()> {
        self.netconf.rpc(&format!("<load-configuration rollback=\"{id}\"/>")).map(drop)
    }

    /// Empties the candidate and unlocks it. Without our lock it does nothing.
    pub fn discard(&mut self) -> Result<()> {
        self.netconf.discard()?;
        self.unlock()
    }
}

/// The RPC of [`Junos::load`].
pub fn load_request(config: &str, format: Option<&str>, action: &str) -> Result<String> {
    let (action, format, body) = match format.unwrap_or_else(|| guess_format(config)) {
        "set" if matches!(action, "override" | "update") => {
            return Err(Error::invocation("set commands cannot replace the whole configuration"));
        }
        "set" => ("set", "text", element("configuration-set", config)?),
        "text" => (action, "text", element("configuration-text", config)?),
        "json" => (action, "json", element("configuration-json", config)?),
        "xml" => (action, "xml", fragment("configuration", config)?.to_xml()),
        other => {
            return Err(Error::invocation(format!("format must be text, set, xml or json, not {other}")));
        }
    };
    let attributes = format!("action=\"{}\" format=\"{format}\"", name(action)?);
    Ok(format!("<load-configuration {attributes}>{body}</load-configuration>"))
}

/// As [`Junos::diff`].
pub fn compare(client: &mut Client, rollback: u32) -> Result<String> {
    let request =
        format!("<get-configuration compare=\"rollback\" rollback=\"{rollback}\" format=\"text\"/>");
    let diff = output(&client.rpc(&request)?);
    Ok(if diff.trim().is_empty() { String::new() } else { diff })
}

/// Reads the last commit, whoever made it.
pub fn timer(client: &mut Client) -> Result<Timer> {
    let Some(history) = if_allowed(client, "<get-commit-information/>")? else { return Ok(Timer::Unknown) };
    let commits = history.descendants("commit-history");
    let Some(last) = commits.first() else {
        return Ok(if reply::has(&history, "commit-information") { Timer::Clear } else { Timer::Unknown });
    };
    let Some((_, delay)) = last.text_at("comment").and_then(|it| it.split_once("commit confirmed")) else {
        return Ok(Timer::Clear);
    };
    let minutes = delay.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse::<u64>().ok());
    let uptime = if_allowed(client, "<get-system-uptime-information/>")?.unwrap_or_default();
    let now = uptime.descendants("current-time").into_iter().find_map(seconds);
    let (Some(minutes), Some(made), Some(now)) = (minutes, seconds(last), now) else {
        return Ok(Timer::Waiting);
    };
    let is_over = now.saturating_sub(made) > minutes.saturating_mul(60).saturating_add(ROLLBACK_DELAY);
    Ok(if is_over { Timer::Clear } else { Timer::Waiting })
}

/// Not every model has every RPC, and not every login may send it.
pub fn if_allowed(client: &mut Client, request: &str) -> Result<Option<Element>> {
    match client.rpc(request) {
        Err(error) if error.code == Code::Execution => Ok(None),
        reply => reply.map(Some),
    }
}

fn seconds(dated: &Element) -> Option<u64> {
    dated.child("date-time")?.attribute("seconds")?.parse().ok()
}

/// The text of a reply, in whichever element Junos put it.
pub fn output(reply: &Element) -> String {
    let holders = ["output", "configuration-output", "configuration-text", "configuration-set"];
    let parts: Vec<_> = holders.iter().flat_map(|name| reply.descendants(name)).collect();
    if parts.is_empty() { reply.text.clone() } else { parts.iter().map(|part| part.text.as_str()).collect() }
}

pub fn guess_format(config: &str) -> &'static str {
    const VERBS: [&str; 12] = [
        "set",
        "delete",
        "activate",
        "deactivate",
        "annotate",
        "copy",
        "insert",
        "protect",
        "unprotect",
        "rename",
        "edit",
        "wildcard",
    ];
    let first = config.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
    match first.and_then(|line| line.split_whitespace().next()).unwrap_or_default() {
        word if word.starts_with('<') => "xml",
        word if word.starts_with('{') => "json",
        word if VERBS.contains(&word) => "set",
        _ => "text",
    }
}
