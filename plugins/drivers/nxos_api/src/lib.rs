//! Salt's `nxos_api` proxy.

use proxyhost_sdk::prelude::*;
use vendor_api::job::{answered, check_effect, commands, running_diff, with_remains, with_warnings};
use vendor_api::nxapi;

const PLATFORM: &str = "cisco_nxos";
const RUNNING: &str = "show running-config";

pub struct NxosApi;

/// Cisco Nexus switches, over NX-API.
#[proxy(name = "nxos_api", settings(), needs(http))]
impl NxosApi {
    fn init() -> Result<Self> {
        nxapi::rpc(&["show clock"], "cli").map(|_| Self)
    }

    fn ping(&mut self) -> bool {
        answered(Self::init())
    }

    /// The device's JSON-RPC reply to each command. `method` is `cli` or `cli_ascii`. An error fails the job.
    pub fn rpc(&mut self, commands: Vec<String>, #[default("cli")] method: &str) -> Result<Vec<Value>> {
        let replies = nxapi::rpc(&commands, method)?;
        if replies.iter().any(|reply| reply.get("error").is_some()) {
            salt::set_retcode(1)?;
        }
        Ok(replies)
    }

    /// The output of each command that has any: text, or data if `raw_text` is false.
    pub fn show(&mut self, commands: Vec<String>, #[default(true)] raw_text: bool) -> Result<Vec<Value>> {
        let results = nxapi::results(&commands, if raw_text { "cli_ascii" } else { "cli" })?;
        Ok(results.into_iter().filter(Value::is_truthy).map(nxapi::content).collect())
    }

    /// Apply commands, or a file of them, and give the diff of the running configuration.
    pub fn config(
        &mut self,
        #[template(
            text = "commands",
            file = "config_file",
            engine = "template_engine",
            context,
            defaults,
            saltenv
        )]
        config: &str,
        #[default("base")] _saltenv: Value,
    ) -> Result<String> {
        let (lines, before) = (commands(PLATFORM, config)?, nxapi::text(RUNNING)?);
        let applied = nxapi::configure(&lines);
        let after = nxapi::text(RUNNING);
        let diff = after.clone().and_then(|after| running_diff(&before, &after));
        let checked =
            applied.and_then(|said| check_effect(PLATFORM, &lines, &before, &after?).map(|()| said));
        let said = with_remains(checked, &diff)?;
        Ok(with_warnings(diff?, &said))
    }
}
