use proxyhost_sdk::{Result, Value};

use crate::model::Facts;
use crate::scan::{self, after, expected, word_after};
use crate::{Device, Query, ask};

const UNKNOWN: &str = "Unknown";

pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let mut facts = ask::text(device, "show version")?.read(|text| version(text))?;
    let hosts = ask::unless(ask::REFUSED, ask::text(device, "show hosts"))?;
    let domain = hosts.as_ref().and_then(|hosts| after(&hosts.body, "Default domain is "));
    // With no domain this is `NAME.not set`, as in NAPALM.
    facts.fqdn = domain.map_or(UNKNOWN.into(), |domain| format!("{}.{domain}", facts.hostname));
    facts.interface_list = super::interfaces::list(device)?;
    Ok(facts.into())
}

fn version(text: &str) -> Result<Facts> {
    let uptime = text.lines().find_map(|line| line.split_once(" uptime is "));
    let (hostname, uptime) = uptime.ok_or_else(|| expected("a line with the uptime", text))?;
    // A release's name may come first: `Cisco IOS Software [Fuji], ...`.
    let software = after(text, "Cisco IOS Software").and_then(|rest| after(rest, ", "));
    let model = text
        .lines()
        .filter(|line| line.contains("bytes of"))
        .find_map(|line| word_after(line, "Cisco ").or(word_after(line, "cisco ")));
    Ok(Facts {
        hostname: hostname.trim().into(),
        vendor: "Cisco",
        model: model.unwrap_or(UNKNOWN).into(),
        os_version: software.or(after(text, "IOS (tm) ")).unwrap_or(UNKNOWN).into(),
        serial_number: word_after(text, "Processor board ID ").unwrap_or(UNKNOWN).into(),
        uptime: scan::seconds(uptime) as f64,
        ..Facts::default()
    })
}
