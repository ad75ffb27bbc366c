use proxyhost_sdk::{Result, Value};

use crate::model::Configs;
use crate::{Device, Query, ask, sanitize};

/// Lines that change while the config does not.
const STAMPS: [&str; 7] = [
    "Building configuration",
    "Current configuration :",
    "! Last configuration change at",
    "! NVRAM config last updated at",
    "!Command: show ",
    "!Time:",
    "!Startup config saved at:",
];

pub fn get(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let mut configs = Configs::default();
    if query.retrieves("running") {
        let command = if query.full { "show running-config all" } else { "show running-config" };
        configs.running = tidy(&ask::text(device, command)?.body, query);
    }
    if query.retrieves("startup") {
        let never_saved = ["is not present", "no startup configuration"];
        if let Some(reply) = ask::unless(&never_saved, ask::text(device, "show startup-config"))? {
            configs.startup = tidy(&reply.body, query);
        }
    }
    Ok(configs.into())
}

fn tidy(config: &str, query: &Query) -> String {
    let lines = config.lines().map(|line| match STAMPS.iter().find(|stamp| line.starts_with(**stamp)) {
        // NAPALM leaves this one's comment mark.
        Some(&"!Startup config saved at:") => "!",
        Some(_) => "",
        None => line,
    });
    let config = lines.collect::<Vec<_>>().join("\n");
    if query.sanitized { sanitize::cisco(config.trim()) } else { config.trim().to_owned() }
}
