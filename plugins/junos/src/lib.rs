//! Salt's `junos` proxy. Its functions return `{out, message}`, where `out` says whether they succeeded.

mod config;
mod facts;
mod operate;

use proxyhost_sdk::prelude::*;
use vendor_api::job::{answered, pop};
use vendor_api::junos::Junos;

pub struct Device {
    junos: Junos,
    facts: Option<Map>,
    /// Whether the lock came from `junos.lock`, and so stays until `junos.unlock`.
    keeps_lock: bool,
}

/// Juniper devices, over NETCONF.
#[proxy(
    name = "junos",
    needs(netconf, calls("cp.get_file_str", "slsutil.render_template", "slsutil.deserialize")),
    modules(config::module, config::states, operate::module)
)]
impl Device {
    fn init(config: Map) -> Result<Self> {
        if let Some(mode) = config.read::<String>("mode")? {
            return Err(Error::invocation(format!("mode: {mode} is not supported, only NETCONF over SSH")));
        }
        Ok(Self { junos: Junos::open()?, facts: None, keeps_lock: false })
    }

    fn alive(&mut self) -> bool {
        self.junos.netconf.alive()
    }

    fn ping(&mut self) -> bool {
        let client = &mut self.junos.netconf;
        answered(client.revive().and_then(|()| client.raw("<get-system-uptime-information/>")))
    }

    fn grains(&mut self) -> Result<Map> {
        let facts = self.gather()?;
        Ok(map! { "kernel" => "unknown", "os_family" => "junos", "junos_facts" => facts })
    }

    fn shutdown(&mut self) -> Result<()> {
        self.junos.netconf.close();
        Ok(())
    }

    /// The facts that were read when the device was opened.
    pub fn facts(&mut self) -> Result<Map> {
        let facts = self.facts.clone().map_or_else(|| self.gather(), Ok);
        finish(
            facts.map(|facts| map! { "facts" => facts }).map_err(quoting("Could not display facts due to")),
        )
    }

    /// Read the facts again.
    pub fn facts_refresh(&mut self) -> Result<Map> {
        finish(
            self.gather().map(|facts| map! { "facts" => facts }).map_err(quoting("Execution failed due to")),
        )
    }

    fn gather(&mut self) -> Result<Map> {
        self.junos.netconf.revive()?;
        Ok(self.facts.insert(facts::gather(&mut self.junos)?).clone())
    }
}

/// Salt's wording around an error.
fn quoting(lead: &'static str) -> impl Fn(Error) -> Error {
    move |error| Error::execution(format!("{lead} \"{error}\""))
}

fn message(text: impl Into<Value>) -> Map {
    map! { "message" => text }
}

/// A function's return. A failure fails the job too.
fn finish(outcome: Result<Map>) -> Result<Map> {
    let succeeded = outcome.is_ok();
    if !succeeded {
        salt::set_retcode(1)?;
    }
    let mut ret = outcome.unwrap_or_else(|error| message(error.message));
    ret.insert("out", succeeded);
    Ok(ret)
}

/// Salt takes the longer of its two names for the time that an RPC may take.
fn timeout(kwargs: &mut Map) -> Result<Option<Duration>> {
    Ok(pop::<Duration>(kwargs, "dev_timeout")?.max(pop(kwargs, "timeout")?))
}
