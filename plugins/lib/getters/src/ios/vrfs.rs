use std::collections::HashSet;

use proxyhost_sdk::{Error, Map, Result, Value};

use crate::model::network_instance;
use crate::scan::{self, first_word};
use crate::{Device, Query, cisco, names, odd};

struct Vrf {
    name: String,
    distinguisher: String,
    interfaces: Vec<String>,
}

pub fn instances(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let vrfs = match cisco::text_if_known(device, "show vrf detail")? {
        Some(reply) => reply.read(|text| details(text))?,
        None => Vec::new(),
    };
    let taken: HashSet<&String> = vrfs.iter().flat_map(|vrf| &vrf.interfaces).collect();
    let mut others = super::interfaces::list(device)?;
    others.retain(|name| !taken.contains(&full_name(name)));

    let mut instances = Map::new();
    instances.insert("default", network_instance("default", "DEFAULT_INSTANCE", "", others));
    for Vrf { name, distinguisher, interfaces } in vrfs {
        instances.insert(&name, network_instance(&name, "L3VRF", distinguisher, interfaces));
    }
    if query.name.is_empty() {
        return Ok(instances.into());
    }
    // As in NAPALM, and unlike on other systems, the one instance does not stand under its name.
    instances
        .remove(&query.name)
        .ok_or_else(|| Error::execution(format!("The vrf {} does not exist", query.name)))
}

fn full_name(interface: &str) -> String {
    names::interface(interface).replace("VLAN", "Vlan")
}

fn details(text: &str) -> Result<Vec<Vrf>> {
    let sections = scan::sections(text, "a VRF", |line| line.starts_with("VRF ") && line.contains(" RD "))?;
    Ok(sections.into_iter().map(vrf).collect())
}

fn vrf(section: &str) -> Vrf {
    let distinguisher = scan::word_after(section, " RD ").filter(|word| *word != "<not");
    let listed = section.lines().skip_while(|line| line.trim() != "Interfaces:").skip(1);
    let interfaces = listed.take_while(|line| line.starts_with("   ")).flat_map(str::split_whitespace);
    Vrf {
        name: scan::word_after(section, "VRF ").unwrap_or_default().into(),
        distinguisher: distinguisher.unwrap_or_default().into(),
        interfaces: interfaces.map(full_name).collect(),
    }
}

/// The names of the VRFs that route IPv4, sorted. Each is safe in a command.
pub fn with_ipv4(device: &mut dyn Device) -> Result<Vec<String>> {
    let reply = match cisco::text_if_known(device, "show vrf")? {
        None => cisco::text_if_known(device, "show ip vrf")?,
        known => known,
    };
    let Some(reply) = reply else { return Ok(Vec::new()) };
    let mut names = reply.read(|text| {
        let shows_protocols = text.contains(" Protocols ");
        // A long name has a line to itself.
        let may_route = |row: &&str| !shows_protocols || row.contains(" ipv4") || !row.trim().contains(' ');
        let rows = scan::rows(text, |line| line.contains("Default RD"))?
            .take_while(|row| !row.contains("Platform iVRF"))
            .filter(|row| !row.starts_with("    "))
            .filter(may_route);
        odd::rows(rows.map(|row| scan::safe_word(first_word(row)).map(str::to_owned)))
    })?;
    names.sort();
    Ok(names)
}
