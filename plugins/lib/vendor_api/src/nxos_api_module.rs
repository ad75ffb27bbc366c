//! The work of Salt's `nxos_api` module, which a napalm proxy offers as `napalm.nxos_api_*`.

use proxyhost_sdk::prelude::*;

use crate::job::{check_effect, commands, no_dry_run, running_diff, with_remains, with_warnings};
use crate::nxapi;

const PLATFORM: &str = "cisco_nxos";
const RUNNING: &str = "show running-config";

pub fn rpc(commands: &[String], method: &str) -> Result<Vec<Value>> {
    let replies = nxapi::rpc(commands, method)?;
    if replies.iter().any(|reply| reply.get("error").is_some()) {
        salt::set_retcode(1)?;
    }
    Ok(replies)
}

pub fn show(commands: &[String], raw_text: bool) -> Result<Vec<Value>> {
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
