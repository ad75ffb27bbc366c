//! Salt's `junos` proxy. Its functions return `{out, message}`, where `out` says whether they succeeded.

mod change;
mod config;
mod facts;
mod load;
mod operate;
mod settings;

use proxyhost_sdk::prelude::*;
use vendor_api::job::{answered, pop};
use vendor_api::junos::Junos;

pub struct Device {
    junos: Junos,
    facts: Option<Map>,
}

/// Juniper devices, over NETCONF.
#[proxy(
    name = "junos",
    settings(settings),
    needs(netconf, ssh, calls("slsutil.deserialize", "deferred.*")),
    modules(config::module, config::states, operate::module)
)]
impl Device {
    fn init() -> Result<Self> {
        Ok(Self { junos: Junos::open()?, facts: None })
    }

    fn alive(&mut self) -> bool {
        self.junos.netconf.alive()
    }

    fn ping(&mut self) -> bool {
        let client = &mut self.junos.netconf;
        answered(client.revive().and_then(|()| client.raw("<get-system-uptime-information/>")))
    }

    fn grains(&mut self) -> Result<Map> {
        let facts = self.gather();
        // No job is there to show them.
        self.junos.netconf.take_warnings().iter().for_each(log::warning);
        let facts = facts?;
        Ok(map! { "kernel" => "unknown", "os_family" => "junos", "junos_facts" => facts })
    }

    fn shutdown(&mut self) -> Result<()> {
        self.junos.netconf.leave()
    }

    /// The facts that were read when the device was opened.
    pub fn facts(&mut self) -> Result<Map> {
        let facts = self.facts.clone().map_or_else(|| self.gather(), Ok);
        self.finish(
            facts.map(|facts| map! { "facts" => facts }).map_err(quoting("Could not display facts due to")),
        )
    }

    /// Read the facts again.
    pub fn facts_refresh(&mut self) -> Result<Map> {
        let facts = self.gather();
        self.finish(facts.map(|facts| map! { "facts" => facts }).map_err(quoting("Execution failed due to")))
    }

    fn gather(&mut self) -> Result<Map> {
        self.junos.netconf.revive()?;
        Ok(self.facts.insert(facts::gather(&mut self.junos)?).clone())
    }

    /// A function's return, with the device's warnings. A failure fails the job too.
    fn finish(&mut self, outcome: Result<Map>) -> Result<Map> {
        let succeeded = outcome.is_ok();
        if !succeeded {
            salt::set_retcode(1)?;
        }
        let mut ret = outcome.unwrap_or_else(|error| message(error.message));
        ret.insert("out", succeeded);
        let warnings = self.junos.netconf.take_warnings();
        if !warnings.is_empty() {
            ret.insert("warnings", warnings);
        }
        Ok(ret)
    }
}

/// Salt's wording around an error.
fn quoting(lead: &'static str) -> impl Fn(Error) -> Error {
    move |error| Error { message: format!("{lead} \"{error}\""), ..error }
}

fn message(text: impl Into<Value>) -> Map {
    map! { "message" => text }
}

/// Removes `test`, and gives whether this is a dry run.
fn dry_run(kwargs: &mut Map) -> Result<bool> {
    Ok(pop(kwargs, "test")?.unwrap_or_else(state::is_dry_run))
}

fn no_dry_run(what: &str) -> Error {
    Error::invocation(format!(
        "{what} may change the device and has no dry run (test=True); nothing was sent"
    ))
}

/// Salt takes the longer of its two names for the time that an RPC may take.
fn timeout(kwargs: &mut Map) -> Result<Option<Duration>> {
    Ok(pop::<Duration>(kwargs, "dev_timeout")?.max(pop(kwargs, "timeout")?))
}
