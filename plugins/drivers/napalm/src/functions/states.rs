//! The `netconfig` states, but for `managed` and `saved`, which are part of the host.

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::state::Outcome;

use super::commands::site_setting;

fn settle(verb: &str, jid: &str) -> Result<Outcome> {
    if state::is_dry_run() {
        return Ok(Outcome::pending(format!("It would {verb} commit #{jid}")));
    }
    let mut answer = Map::from_value(salt::call(&format!("net.{verb}_commit"), Args::new([jid]))?)?;
    let comment: String = answer.take("comment")?;
    if !answer.take::<bool>("result")? {
        return Ok(Outcome::failed(comment));
    }
    // Salt reports the job that it has taken off its schedule, which sets off `onchanges`.
    Ok(Outcome::ok(comment).with_changes(map! { format!("__napalm_commit_{jid}") => "removed" }))
}

/// A push as a state reports it, in the words of `netconfig.managed`.
fn outcome_of(mut loaded: Map, is_dry: bool) -> Result<Outcome> {
    let comment: String = loaded.take("comment")?;
    let (mut report, mut changes) = (comment.clone(), Map::new());
    for (key, title) in [("diff", "Configuration diff"), ("loaded_config", "Loaded config")] {
        if let Some(text) = loaded.remove(key).filter(Value::is_truthy) {
            report += &format!("\n\n{title}:\n\n{text}");
            changes.insert(key, text);
        }
    }
    Ok(if !loaded.take::<bool>("result")? {
        Outcome::failed(report)
    } else if loaded.take("already_configured")? {
        Outcome::ok(report)
    } else if is_dry {
        Outcome::pending(report)
    } else {
        Outcome::ok(format!("Configuration changed!\n{comment}")).with_changes(changes)
    })
}

#[proxyhost_sdk::module(name = "netconfig", kind = "state")]
pub mod module {
    use super::*;

    /// Have each match of a regular expression in the config replaced. It takes the arguments of `net.replace_pattern`.
    ///
    /// ```text
    /// rename:
    ///   netconfig.replace_pattern:
    ///     - pattern: OLD-POLICY
    ///     - repl: NEW-POLICY
    /// ```
    #[pushes]
    pub fn replace_pattern(
        _name: Value,
        pattern: &str,
        repl: &str,
        #[default(0)] count: u32,
        #[default(8)] flags: Value,
        #[default(1)] _bufsize: Value,
        #[default(false)] append_if_not_found: bool,
        #[default(false)] prepend_if_not_found: bool,
        not_found_content: Option<String>,
        #[default(false)] search_only: bool,
        #[default(true)] show_changes: bool,
        #[default(false)] backslash_literal: bool,
        #[default("running")] source: Option<String>,
        path: Option<String>,
        #[default(false)] test: bool,
        replace: Option<bool>,
        debug: Option<bool>,
        commit: Option<bool>,
    ) -> Result<Outcome> {
        let is_dry = test || state::is_dry_run();
        let mut keywords = map! {
            "count" => count, "flags" => flags, "append_if_not_found" => append_if_not_found,
            "prepend_if_not_found" => prepend_if_not_found, "not_found_content" => not_found_content,
            "search_only" => search_only, "show_changes" => show_changes, "backslash_literal" => backslash_literal,
            "source" => source, "path" => path, "test" => is_dry,
        };
        // As in Salt, these may also be set for all states in the config or in pillar.
        for (key, given) in [("replace", replace), ("debug", debug), ("commit", commit)] {
            let common = || site_setting(key).filter(|value| value.as_map().is_none());
            keywords.extend(given.map(Value::from).or_else(common).map(|value| (key, value)));
        }
        let loaded = salt::call("net.replace_pattern", Args { keywords, ..Args::new([pattern, repl]) })?;
        outcome_of(Map::from_value(loaded)?, is_dry)
    }

    /// Have the commit with this id confirmed, so that it does not revert.
    pub fn commit_confirmed(name: &str) -> Result<Outcome> {
        settle("confirm", name)
    }

    /// Have the commit with this id cancelled before its time comes.
    pub fn commit_cancelled(name: &str) -> Result<Outcome> {
        settle("cancel", name)
    }
}
