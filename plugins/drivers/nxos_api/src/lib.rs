//! Salt's `nxos_api` proxy. What its functions do is in `vendor_api`, which the napalm driver shares.

use proxyhost_sdk::prelude::*;
use vendor_api::job::answered;
use vendor_api::{nxapi, nxos_api_module};

mod settings {
    proxyhost_sdk::settings! {
        /// The version of JSON-RPC. NX-API has no other.
        RPC_VERSION("rpc_version"): String = "2.0";
    }
}

pub struct NxosApi;

fn probe() -> Result<()> {
    nxapi::rpc(&["show clock"], "cli").map(drop)
}

/// Cisco Nexus switches, over NX-API.
#[proxy(name = "nxos_api", settings(settings, vendor_api::api_settings), needs(http))]
impl NxosApi {
    fn init(config: Map) -> Result<Self> {
        if settings::RPC_VERSION.read(&config)? != "2.0" {
            return Err(Error::invocation("'rpc_version' must be 2.0"));
        }
        probe().map(|()| Self)
    }

    fn ping(&mut self) -> bool {
        answered(probe())
    }

    /// No connection stands, so only a request shows that the device has gone down.
    fn alive(&mut self) -> bool {
        self.ping()
    }

    /// The device's JSON-RPC reply to each command. `method` is `cli` or `cli_ascii`. An error fails the job.
    pub fn rpc(&mut self, commands: Vec<String>, #[default("cli")] method: &str) -> Result<Vec<Value>> {
        nxos_api_module::rpc(&commands, method)
    }

    /// The output of each command that has any: text, or data if `raw_text` is false.
    pub fn show(&mut self, commands: Vec<String>, #[default(true)] raw_text: bool) -> Result<Vec<Value>> {
        nxos_api_module::show(&commands, raw_text)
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
        nxos_api_module::config(config)
    }
}
