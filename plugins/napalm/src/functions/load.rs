//! `net.load_config`. The host renders for `net.load_template` and `netconfig.managed`, and then calls this.

use proxyhost_sdk::prelude::*;

use super::commit::{new_id, set_staged, staged};
use super::when;
use crate::Napalm;
use crate::change::deferred::{self, Task};
use crate::change::{Commit, Load};

/// What the host puts in place of a credential in anything that a plugin reads.
const MASK: &str = "<redacted>";

struct Request {
    load: Load,
    id: String,
    test: bool,
    commit: bool,
    commit_after: Option<Duration>,
    /// Counted from the commit.
    revert_after: Option<Duration>,
}

struct Answer {
    diff: String,
    comment: String,
    /// Whether there is something to cancel or confirm.
    pending: bool,
}

/// A config copied from IOS may have a real Ctrl-C around each banner.
fn tidy(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\x03', "^C")
}

fn fetch(url: &str, saltenv: &str) -> Result<String> {
    let unreadable = format!("Unable to read from {url}. Please specify a valid file or text.");
    if !url.starts_with("salt://") {
        return Err(Error::invocation(format!("{unreadable} Only salt:// files can be read.")));
    }
    match salt::call("cp.get_file_str", Args::new([url, saltenv]))? {
        Value::Str(text) => Ok(tidy(&text)),
        Value::Bytes(_) => Err(Error::invocation(format!("{unreadable} It is not UTF-8."))),
        _ => Err(Error::invocation(unreadable)),
    }
}

fn failure(error: Error, loaded_config: &str) -> Map {
    map! {
        "result" => false, "comment" => error.message, "already_configured" => false, "diff" => "",
        "loaded_config" => loaded_config,
    }
}

fn check(load: &Load) -> Result<()> {
    let odd = |line: &str| line.chars().any(|c| c.is_control() && c != '\t');
    if let Some(at) = load.text.lines().position(odd) {
        return Err(Error::invocation(format!("Line {} of the config holds a control character", at + 1)));
    }
    if let Some(at) = load.text.lines().position(|line| line.contains(MASK)) {
        return Err(Error::invocation(format!(
            "Line {} of the config holds {MASK}: a plugin that renders config cannot read credentials",
            at + 1
        )));
    }
    match load.replace && load.text.lines().all(|line| line.trim().is_empty() || line.starts_with(['!', '#']))
    {
        true => Err(Error::invocation("The config is empty, and would replace all that the device has")),
        false => Ok(()),
    }
}

fn carry_out(device: &mut Napalm, request: Request) -> Result<Answer> {
    check(&request.load)?;
    let (mut loads, id, minion) = (staged()?, &request.id, salt::opts("id").unwrap_or_default());
    if loads.last() != Some(&request.load) {
        loads.push(request.load);
    }
    let plain = |diff, comment: &str| Ok(Answer { diff, comment: comment.to_owned(), pending: false });
    if request.test {
        return plain(device.preview(&loads)?, "Configuration discarded.");
    }
    // Whatever goes wrong from here on, a later commit must find none of this.
    set_staged(Vec::new())?;
    let revert = request.revert_after.map(|delay| device.revert_delay(delay));
    if request.commit && request.commit_after.is_none() {
        let done = device.commit(&loads, &Commit { id, revert })?;
        return match revert {
            _ if done.diff.is_empty() => plain(done.diff, "Already configured."),
            None => plain(done.diff, &done.warning),
            Some(delay) => {
                let comment = format!(
                    "The commit ID is: {id}.\nThis commit will be reverted at: {}, unless confirmed.\n\
                     To confirm the commit and avoid reverting, you can execute:\n\nsalt {minion} net.confirm_commit {id}",
                    when::local(delay)?
                );
                Ok(Answer { diff: done.diff, comment, pending: true })
            }
        };
    }
    let diff = device.preview(&loads)?;
    let Some(delay) = request.commit_after.filter(|_| request.commit && !diff.is_empty()) else {
        if !request.commit {
            set_staged(loads)?;
        }
        let comment = if diff.is_empty() { "Already configured." } else { "" };
        return plain(diff, comment);
    };
    let data = map! { "loads" => loads, "revert" => revert.map(|delay| delay.as_secs()) };
    if !deferred::save(&Task::Commit.name(id), delay, data)? {
        return Err(deferred::no_host("commit this"));
    }
    let comment = format!(
        "Changes discarded for now, and scheduled commit at: {}.\nThe commit ID is: {id}.\n\
         To discard this commit, you can execute: \n\nsalt {minion} net.cancel_commit {id}",
        when::local(delay)?
    );
    Ok(Answer { diff, comment, pending: true })
}

#[proxyhost_sdk::module(name = "net")]
pub mod module {
    use super::*;

    /// Load config from a salt:// file or from text, and commit it. If a line is rejected, nothing changes.
    ///
    /// `test` only shows the diff, `commit=False` waits for `net.commit`, and `replace` removes all else.
    /// `commit_in` and `commit_at` put it off. After `revert_in` or `revert_at` it needs `net.confirm_commit`.
    ///
    /// ```text
    /// salt sw1 net.load_config text='ntp server 192.0.2.1' revert_in=5m
    /// ```
    pub fn load_config(
        device: &mut Napalm,
        filename: Option<String>,
        text: Option<String>,
        #[default(false)] test: bool,
        #[default(true)] commit: bool,
        #[default(false)] debug: bool,
        #[default(false)] replace: bool,
        commit_in: Option<Value>,
        commit_at: Option<Value>,
        revert_in: Option<Value>,
        revert_at: Option<Value>,
        #[default("base")] saltenv: Option<String>,
        kwargs: Kwargs,
    ) -> Map {
        let mut shown = String::new();
        let attempt = || {
            let id = new_id(&kwargs.0)?;
            // A misspelt `test` must not make a real run.
            if let Some(key) = kwargs.clean().keys().next() {
                return Err(Error::invocation(format!("'{key}' is not an argument of net.load_config")));
            }
            let text = match (filename.filter(|name| !name.is_empty()), text) {
                (Some(url), _) => fetch(&url, saltenv.as_deref().unwrap_or("base"))?,
                (None, Some(text)) => tidy(&text),
                (None, None) => return Err(Error::invocation("Give the config as filename or as text")),
            };
            if debug {
                shown.clone_from(&text);
            }
            let commit_after = when::delay("commit", commit_in.into(), commit_at.into())?;
            let mut revert_after = when::delay("revert", revert_in.into(), revert_at.clone().into())?;
            if let (Some(commit), Some(revert), true) = (commit_after, revert_after, revert_at.is_some()) {
                let early = || Error::invocation("revert_at must be later than the commit");
                revert_after = Some(revert.checked_sub(commit).ok_or_else(early)?);
            }
            if !commit && (commit_after.is_some() || revert_after.is_some()) {
                return Err(Error::invocation("commit=False cannot have a time to commit or to revert"));
            }
            let (load, test) = (Load { text, replace }, test || state::is_dry_run());
            let request = Request { load, id: id.clone(), test, commit, commit_after, revert_after };
            Ok((carry_out(device, request)?, id))
        };
        match attempt() {
            Err(error) => failure(error, &shown),
            Ok((Answer { diff, comment, pending }, id)) => {
                let mut loaded = map! {
                    "result" => true, "comment" => comment, "already_configured" => diff.is_empty(),
                    "diff" => diff, "loaded_config" => shown,
                };
                loaded.extend(pending.then_some(("commit_id", id)));
                loaded
            }
        }
    }
}
