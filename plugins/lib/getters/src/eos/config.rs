use proxyhost_sdk::{Result, Value};

use super::commands;
use crate::model::Configs;
use crate::{Device, Query, ask, peer_groups, router_bgp, sanitize};

/// There is no candidate: the driver leaves no configuration session open.
pub fn get(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let mut configs = Configs::default();
    // EOS hides secrets in its running config itself, but not those in a daemon's arguments or a URL.
    let hide = |config: String| if query.sanitized { sanitize::cisco(&config) } else { config };
    let sanitized = if query.sanitized { " sanitized" } else { "" };
    if query.retrieves("running") {
        let all = if query.full { " all" } else { "" };
        configs.running = hide(ask::text(device, &format!("show running-config{all}{sanitized}"))?.body);
    }
    if query.retrieves("startup") {
        configs.startup = hide(ask::text(device, "show startup-config")?.body);
    }
    Ok(configs.into())
}

pub fn bgp(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let config = commands::section(device, "router bgp")?;
    Ok(peer_groups::chosen(router_bgp::groups(&config), query))
}
