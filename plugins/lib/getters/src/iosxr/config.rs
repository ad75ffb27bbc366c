use proxyhost_sdk::{Error, Result, Value};

use super::yang::{self, NativeModels};
use super::{Router, Via, agent};
use crate::ask::Reply;
use crate::model::Configs;
use crate::{Query, sanitize};

/// XR has no startup config: each commit is saved.
pub fn get(router: &mut Router, query: &Query) -> Result<Value> {
    if query.format == "set" {
        return Err(Error::invocation("IOS XR has no format=set"));
    }
    if query.full && router.via == Via::Netconf {
        return Err(Error::invocation(
            "IOS XR does not show its defaults over NETCONF, so full=True is refused",
        ));
    }
    if query.sanitized && router.device.has_xml_config() {
        return Err(Error::invocation("sanitized=True needs config_encoding: cli"));
    }
    let mut configs = Configs::default();
    if query.retrieves("running") {
        let command = if query.full { "show running-config all" } else { "show running-config" };
        configs.running = read(router, "running", command, query)?;
    }
    if query.retrieves("candidate") {
        configs.candidate = read(router, "candidate", "show configuration merge", query)?;
    }
    Ok(configs.into())
}

fn read(router: &mut Router, store: &str, command: &str, query: &Query) -> Result<String> {
    let device = &mut *router.device;
    let config = match router.via {
        Via::Agent => without_banner(&Reply::new(command, agent::show_in_config(device, command))?.body),
        Via::Netconf if device.has_xml_config() => NativeModels::read(device)?.config(device, store)?,
        Via::Netconf => yang::cli_config(device, store)?,
    };
    Ok(if query.sanitized { sanitize::iosxr(&config) } else { config })
}

/// NAPALM leaves the two lines empty.
fn without_banner(config: &str) -> String {
    let is_banner = |line: &str| {
        line.starts_with("Building configuration") || line.starts_with("!! IOS XR Configuration")
    };
    config.lines().map(|line| if is_banner(line) { "" } else { line }).collect::<Vec<_>>().join("\n")
}
