use proxyhost_sdk::{Result, Value};

use crate::model::Configs;
use crate::scan::expected;
use crate::{Device, Query, ask, peer_groups, router_bgp, sanitize};

const HEADING: &str = "Current configuration:\n";

pub fn get(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let hide = |config: String| if query.sanitized { sanitize("frr", &config) } else { Ok(config) };
    let mut configs = Configs::default();
    if query.retrieves("running") {
        configs.running = hide(running(device)?)?;
    }
    if query.retrieves("startup") {
        configs.startup = hide(ask::text(device, "show startup-config")?.body)?;
    }
    Ok(configs.into())
}

pub fn running(device: &mut dyn Device) -> Result<String> {
    ask::text(device, "show running-config")?.read(|shown| match shown.split_once(HEADING) {
        Some((_, config)) => Ok(config.to_owned()),
        None => Err(expected("a config", shown)),
    })
}

pub fn bgp(device: &mut dyn Device, query: &Query) -> Result<Value> {
    Ok(peer_groups::chosen(router_bgp::groups(&running(device)?), query))
}
