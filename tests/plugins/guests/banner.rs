//! A plugin that supplies states and a beacon. The banner that it manages lives in `__context__`.

use proxyhost_sdk::prelude::*;

/// A login banner.
#[plugin(needs(calls("cmd.run")))]
mod banner {
    use super::*;

    /// The banner.
    pub fn get() -> Option<Value> {
        salt::context("banner")
    }

    /// Have this banner.
    #[kind("state")]
    pub fn managed(name: &str) -> Result<state::Outcome> {
        if get() == Some(name.into()) {
            return Ok(state::Outcome::ok("The banner is right"));
        }
        state::change("Set the banner", map! { "old" => get(), "new" => name }, || {
            salt::set_context("banner", name)
        })
    }

    /// Report what a state can see.
    #[kind("state")]
    #[alias("mod_watch")]
    pub fn view(_name: &str, sfun: Option<String>) -> state::Outcome {
        let seen =
            map! { "pillar" => salt::pillar(""), "saltenv" => salt::opts("saltenv"), "sfun" => sfun.clone() };
        state::Outcome::ok("Looked").with_changes(if sfun.is_some() { seen } else { Map::new() })
    }

    /// Run a command, which needs a grant.
    #[kind("state")]
    pub fn shell(name: &str) -> Result<state::Outcome> {
        Ok(state::Outcome::ok(salt::call("cmd.run", Args::new([name]))?.to_string()))
    }

    /// Note `ticket` under the name in `intervals`, which is a key of its own that is like one of the host's.
    #[kind("beacon")]
    pub fn beacon(config: Vec<Map>) -> Result<Vec<Map>> {
        let mut config: Map = config.into_iter().flatten().collect();
        salt::set_context(&config.take::<String>("intervals")?, config.remove("ticket"))?;
        Ok(Vec::new())
    }

    /// What the beacon has noted.
    pub fn polled(name: &str) -> Option<Value> {
        salt::context(name)
    }

    /// Return something that is not a state's result.
    #[kind("state")]
    pub fn malformed(name: Value) -> Value {
        name
    }
}
