use proxyhost_sdk::{Result, Value};

use super::{config, interfaces};
use crate::model::Facts;
use crate::scan::{self, expected};
use crate::{Device, Query, ask};

pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    // The config may hold several host names, one for each daemon. This line has vtysh's own.
    let (os_version, hostname) = ask::text(device, "show version")?.read(|text| {
        // FRRouting 8.4.4 (r1) on Linux(6.1.0).
        match scan::words(text.trim_start().lines().next().unwrap_or_default())[..] {
            [_, version, name, ..] if name.starts_with('(') => {
                Ok((version.to_owned(), name.trim_matches(['(', ')', '.']).to_owned()))
            }
            _ => Err(expected("a version and a host name", text)),
        }
    })?;
    let config = config::running(device)?;
    let domain = config.lines().find_map(|line| line.strip_prefix("domainname ")).map(str::trim);
    // Interfaces are zebra's, which a route server does without.
    let ports = ask::unless(ask::REFUSED, interfaces::ports(device))?.unwrap_or_default();
    Ok(Value::from(Facts {
        fqdn: domain.map_or_else(|| hostname.clone(), |domain| format!("{hostname}.{domain}")),
        hostname,
        vendor: "FRRouting",
        model: "FRR".into(),
        os_version,
        serial_number: String::new(),
        uptime: -1.0,
        interface_list: ports.into_iter().map(|(name, _)| name).collect(),
    }))
}
