//! `net.load_config`, which `net.load_template` and `netconfig.managed` end in too.

use netconfig::bytes;
use proxyhost_sdk::prelude::*;

use super::commit::new_id;
use super::staged::Staged;
use super::when;
use crate::Napalm;
use crate::change::journal::{self, Task};
use crate::change::{Load, Outcome};

struct Request {
    load: Load,
    id: String,
    test: bool,
    commit: bool,
    commit_after: Option<Duration>,
    /// Counted from the commit.
    revert_after: Option<Duration>,
}

impl Request {
    fn read(text: &Value, mut options: Map) -> Result<Self> {
        let id = new_id(&options)?;
        let mut delay = |verb: &str| {
            let mut take = |suffix| options.remove(format!("{verb}_{suffix}").as_str()).unwrap_or_default();
            let (after, at) = (take("in"), take("at"));
            let is_at = at.is_truthy();
            when::delay(verb, after, at).map(|delay| (delay, is_at))
        };
        let ((commit_after, _), (mut revert_after, is_revert_at)) = (delay("commit")?, delay("revert")?);
        if let (Some(commit), Some(revert), true) = (commit_after, revert_after, is_revert_at) {
            let early = || Error::invocation("revert_at must be later than the commit");
            revert_after = Some(revert.checked_sub(commit).ok_or_else(early)?);
        }
        let commit = options.read("commit")?.unwrap_or(true);
        if !commit && (commit_after.is_some() || revert_after.is_some()) {
            return Err(Error::invocation("commit=False cannot have a time to commit or to revert"));
        }
        let load = Load { text: tidy(text), replace: options.take("replace")? };
        check(&load)?;
        let revert_after =
            revert_after.map(|delay| Duration::from_secs((delay.as_secs_f64().ceil() as u64).max(1)));
        Ok(Self {
            load,
            id,
            test: options.take("test")? || state::is_dry_run(),
            commit,
            commit_after,
            revert_after,
        })
    }
}

/// A config copied from IOS may have a real Ctrl-C around each banner.
pub(super) fn tidy(text: &Value) -> String {
    let text = match text {
        Value::Bytes(raw) => bytes::decode(raw),
        other => bytes::decode(other.to_string().as_bytes()),
    };
    text.replace("\r\n", "\n").replace("^C\x03", "^C").replace('\x03', "^C")
}

fn check(load: &Load) -> Result<()> {
    let odd = |line: &str| line.chars().any(|c| c.is_control() && c != '\t');
    if let Some(at) = load.text.lines().position(odd) {
        return Err(Error::invocation(format!("Line {} of the config holds a control character", at + 1)));
    }
    let is_blank = |line: &str| {
        line.trim().is_empty() || line.trim_start().starts_with(['!', '#']) || line.trim() == "end"
    };
    if load.replace && load.text.lines().all(is_blank) {
        return Err(Error::invocation("The config is empty, and would replace all that the device has"));
    }
    Ok(())
}

/// An outcome, the first words of its comment, and whether there is something to cancel or confirm.
struct Answer {
    outcome: Outcome,
    headline: String,
    is_pending: bool,
}

impl Answer {
    fn plain(outcome: Outcome) -> Self {
        let headline = if outcome.is_already_so { "Already configured." } else { "" };
        Self { outcome, headline: headline.to_owned(), is_pending: false }
    }
}

fn carry_out(device: &mut Napalm, request: Request) -> Result<Answer> {
    let staged = Staged::read()?;
    let mut loads = if request.load.replace { Vec::new() } else { staged.loads.clone() };
    let inherited = match &staged.since {
        Some(since) if loads.iter().any(|load| *load != request.load) => {
            Some(format!("This includes the config that was staged at {since}."))
        }
        _ => None,
    };
    if loads.last() != Some(&request.load) {
        loads.push(request.load.clone());
    }
    let mut answer = if request.test {
        let outcome = preview(device, &loads)?;
        Answer { outcome, headline: "Configuration discarded.".into(), is_pending: false }
    } else if !request.commit {
        let outcome = preview(device, &loads)?;
        // As under Salt, what would change nothing is not kept for a later commit.
        Staged::keep(if outcome.is_already_so { Vec::new() } else { loads })?;
        Answer::plain(outcome)
    } else if let Some(delay) = request.commit_after {
        staged.consume(|| commit_later(device, loads, &request, delay))?
    } else {
        staged.consume(|| commit_now(device, &loads, &request))?
    };
    answer.outcome.notes.extend(inherited);
    Ok(answer)
}

pub(super) fn preview(device: &mut Napalm, loads: &[Load]) -> Result<Outcome> {
    let mut outcome = device.change(|engine| engine.preview(loads))?;
    outcome.notes.extend(Some(journal::unfinished()?).filter(|note| !note.is_empty()));
    Ok(outcome)
}

fn commit_now(device: &mut Napalm, loads: &[Load], request: &Request) -> Result<Answer> {
    let (id, minion) = (&request.id, salt::opts("id").unwrap_or_default());
    let outcome = device.change(|engine| engine.commit(id, loads, request.revert_after))?;
    let Some(delay) = outcome.reverts_in else { return Ok(Answer::plain(outcome)) };
    let headline = format!(
        "The commit ID is: {id}.\nThis commit will be reverted at: {}, unless confirmed.\n\
         To confirm the commit and avoid reverting, you can execute:\n\nsalt {minion} net.confirm_commit {id}",
        when::local(delay)?
    );
    Ok(Answer { outcome, headline, is_pending: true })
}

fn commit_later(device: &mut Napalm, loads: Vec<Load>, request: &Request, delay: Duration) -> Result<Answer> {
    let (id, minion) = (&request.id, salt::opts("id").unwrap_or_default());
    let outcome = preview(device, &loads)?;
    if outcome.is_already_so {
        return Ok(Answer::plain(outcome));
    } else if request.revert_after.is_some() {
        outcome.check_revertible()?;
    }
    let data = map! { "loads" => loads, "revert" => request.revert_after.map(|delay| delay.as_secs()) };
    if !journal::schedule(&Task::Commit.name(id), delay, data)? {
        return Err(journal::no_host("commit this"));
    }
    let headline = format!(
        "Changes discarded for now, and scheduled commit at: {}.\nThe commit ID is: {id}.\n\
         To discard this commit, you can execute: \n\nsalt {minion} net.cancel_commit {id}",
        when::local(delay)?
    );
    Ok(Answer { outcome, headline, is_pending: true })
}

#[proxyhost_sdk::module(name = "net")]
pub mod module {
    use super::*;

    /// Load config from a salt:// file, a local file or text, and commit it. If a line is rejected, nothing changes.
    ///
    /// `test` only shows the diff, `commit=False` waits for `net.commit`, and `replace` removes all else.
    /// `commit_in` and `commit_at` put it off. After `revert_in` or `revert_at` it needs `net.confirm_commit`.
    ///
    /// ```text
    /// salt sw1 net.load_config text='ntp server 192.0.2.1' revert_in=5m
    /// ```
    pub fn load_config(
        device: &mut Napalm,
        #[template(file = "filename", text, saltenv, verbatim, on_error = failure)] config: Value,
        #[default(false)] test: bool,
        #[default(true)] commit: bool,
        #[default(false)] debug: bool,
        #[default(false)] replace: bool,
        commit_in: Option<Value>,
        commit_at: Option<Value>,
        revert_in: Option<Value>,
        revert_at: Option<Value>,
        commit_jid: Option<Value>,
        _inherit_napalm_device: Option<Value>,
        #[default("base")] _saltenv: Value,
        kwargs: Kwargs,
    ) -> Map {
        if commit_jid.is_some_and(|jid| jid.is_truthy()) {
            return failure(
                "commit_jid belongs to a commit that salt-proxy has scheduled, which is not made here",
            );
        }
        let options = map! {
            "test" => test, "commit" => commit, "debug" => debug, "replace" => replace,
            "commit_in" => commit_in, "commit_at" => commit_at, "revert_in" => revert_in, "revert_at" => revert_at,
            "__pub_jid" => kwargs.0.get("__pub_jid"),
        };
        match kwargs.clean().keys().next() {
            Some(key) => failure(&format!("'{key}' is not an argument of net.load_config")),
            None => load(device, config, options),
        }
    }
}

pub(super) fn failure(comment: &str) -> Map {
    map! {
        "result" => false, "comment" => comment, "already_configured" => false, "diff" => "", "loaded_config" => "",
    }
}

pub(super) fn load(device: &mut Napalm, text: Value, options: Map) -> Map {
    let is_debug = options.get("debug").is_some_and(Value::is_truthy);
    let shown = if is_debug { bytes::readable(&tidy(&text)) } else { String::new() };
    let attempt = Request::read(&text, options).and_then(|request| {
        let id = request.id.clone();
        Ok((carry_out(device, request)?, id))
    });
    match attempt {
        Err(error) => {
            let mut failed = failure(&error.message);
            failed.insert("loaded_config", shown);
            failed
        }
        Ok((Answer { outcome, headline, is_pending }, id)) => {
            let parts: Vec<_> =
                [headline].into_iter().chain(outcome.notes).filter(|part| !part.is_empty()).collect();
            let mut loaded = map! {
                "result" => true, "comment" => parts.join("\n"), "already_configured" => outcome.is_already_so,
                "diff" => outcome.diff, "loaded_config" => shown,
            };
            if is_pending {
                loaded.insert("commit_id", id);
            }
            loaded
        }
    }
}
