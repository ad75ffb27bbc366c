use proxyhost_sdk::{Result, Value};

use crate::model::Configs;
use crate::{Device, Query, ask, sanitize};

/// There is no candidate: the driver leaves no configuration session open.
pub fn get(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let mut configs = Configs::default();
    // EOS hides secrets itself, except in the startup config.
    let sanitized = if query.sanitized { " sanitized" } else { "" };
    if query.retrieves("running") {
        let all = if query.full { " all" } else { "" };
        configs.running = ask::text(device, &format!("show running-config{all}{sanitized}"))?.body;
    }
    if query.retrieves("startup") {
        let config = ask::text(device, "show startup-config")?.body;
        configs.startup = if query.sanitized { sanitize::cisco(&config) } else { config };
    }
    Ok(configs.into())
}
