use proxyhost_sdk::{Result, Value};

use crate::model::Facts;
use crate::scan::{self, after, expected, first_word, labelled, word_after};
use crate::{Device, Query, ask, names, nxos};

pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let mut facts = ask::text(device, "show version")?.read(|text| version(text))?;
    let hosts = ask::unless(ask::REFUSED, ask::text(device, "show hosts"))?;
    let domain = hosts.as_ref().and_then(|hosts| word_after(after(&hosts.body, "Default domain")?, "is "));
    let name = ask::text(device, "show hostname")?.body;
    (facts.hostname, facts.fqdn) = host_names(name.trim(), domain);
    facts.serial_number = serial_number(device)?;
    facts.interface_list = ask::text(device, "show interface status")?.read(|text| {
        // Tunnels have a table of their own.
        let is_heading = |line: &str| line.starts_with("Port ") || line.starts_with("Interface ");
        let is_port = |line: &&str| !is_heading(line) && !line.starts_with([' ', '-']);
        Ok(scan::rows(text, is_heading)?
            .filter(is_port)
            .map(|row| names::interface(first_word(row)))
            .collect())
    })?;
    Ok(facts.into())
}

fn version(text: &str) -> Result<Facts> {
    let uptime = after(text, " uptime is ").ok_or_else(|| expected("a line with the uptime", text))?;
    let release = labelled(text, "system:")
        .chain(labelled(text, "NXOS:"))
        .find_map(|rest| word_after(rest, "version "));
    // The supervisor's name may follow: `Nexus7000 C7009 (9 Slot) Chassis ("Supervisor Module-1X")`.
    let model = labelled(text, "cisco ")
        .find(|line| line.contains("hassis"))
        .and_then(|line| line.split_inclusive("hassis").next());
    // A switch in ACI mode says only `N9K-C9396PX ("supervisor")`.
    let model = model.or_else(|| labelled(text, "cisco ").find_map(|line| Some(line.split_once(" (\"")?.0)));
    Ok(Facts {
        vendor: "Cisco",
        model: model.unwrap_or_default().into(),
        os_version: release.unwrap_or_default().into(),
        uptime: scan::seconds(uptime) as f64,
        ..Facts::default()
    })
}

/// The short name and the full one. `show hostname` may give either.
fn host_names(name: &str, domain: Option<&str>) -> (String, String) {
    let is_full = name.matches('.').count() >= 2;
    let Some(domain) = domain else {
        return (name.into(), if is_full { name.into() } else { String::new() });
    };
    match name.strip_suffix(&format!(".{domain}")) {
        Some(short) => (short.into(), name.into()),
        None if is_full => (name.into(), name.into()),
        None => (name.into(), format!("{name}.{domain}")),
    }
}

fn serial_number(device: &mut dyn Device) -> Result<String> {
    // Older releases have no `| json`.
    if let Some(reply) = ask::unless(ask::REFUSED, ask::json(device, "show inventory"))? {
        return reply.read(nxos::facts::serial_number);
    }
    let inventory = ask::text(device, "show inventory")?.body;
    let chassis = inventory.split_once("NAME: \"Chassis\"").and_then(|(_, rest)| word_after(rest, "SN:"));
    Ok(chassis.unwrap_or_default().into())
}
