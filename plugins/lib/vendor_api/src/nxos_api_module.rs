//! The work of Salt's `nxos_api` module, which a napalm proxy offers as `napalm.nxos_api_*`.

use proxyhost_sdk::prelude::*;

use crate::job::{check_effect, commands, no_dry_run, running_diff, with_remains, with_warnings};
use crate::nxapi;

const PLATFORM: &str = "cisco_nxos";
const RUNNING: &str = "show running-config";

pub fn rpc(commands: &[String], method: &str) -> Result<Vec<Value>> {
    check_dry_run(commands)?;
    let replies = nxapi::rpc(commands, method)?;
    if replies.iter().any(|reply| reply.get("error").is_some()) {
        salt::set_retcode(1)?;
    }
    Ok(replies)
}

pub fn show(commands: &[String], raw_text: bool) -> Result<Vec<Value>> {
    check_dry_run(commands)?;
    let results = nxapi::results(commands, if raw_text { "cli_ascii" } else { "cli" })?;
    Ok(results.into_iter().filter(Value::is_truthy).map(nxapi::content).collect())
}

pub fn config(config: &str) -> Result<String> {
    if state::is_dry_run() {
        return Err(no_dry_run("a config"));
    }
    let (lines, before) = (commands(PLATFORM, config)?, nxapi::text(RUNNING)?);
    let applied = nxapi::configure(&lines);
    let after = nxapi::text(RUNNING);
    let diff = after.clone().and_then(|after| running_diff(&before, &after));
    let checked = applied.and_then(|said| check_effect(PLATFORM, &lines, &before, &after?).map(|()| said));
    let said = with_remains(checked, &diff)?;
    Ok(with_warnings(diff?, &said))
}

fn check_dry_run(commands: &[String]) -> Result<()> {
    if state::is_dry_run() && !commands.iter().all(|command| only_shows(command)) {
        return Err(no_dry_run("this command"));
    }
    Ok(())
}

/// Whether a line holds only `show` commands, with no pipe that writes or runs anything.
pub fn only_shows(line: &str) -> bool {
    const FILTERS: [&str; 14] = [
        "begin", "count", "egrep", "exclude", "grep", "head", "inc", "include", "json", "last", "no-more",
        "section", "wc", "xml",
    ];
    let starts =
        |stage: &str, words: &[&str]| stage.split_whitespace().next().is_some_and(|it| words.contains(&it));
    let is_show = |command: &str| {
        let mut stages = command.split('|');
        stages.next().is_some_and(|first| starts(first, &["sh", "sho", "show"]))
            && stages.all(|filter| starts(filter, &FILTERS))
    };
    !line.contains(['>', '\n', '\r']) && line.split(';').all(is_show)
}
