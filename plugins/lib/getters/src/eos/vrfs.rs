use std::collections::BTreeSet;

use proxyhost_sdk::{Map, Result, Value};

use super::interfaces;
use crate::fields::Fields;
use crate::model::network_instance;
use crate::scan::{self, expected};
use crate::{Device, Query, ask, odd};

const DEFAULT: &str = "default";

#[derive(Default)]
struct Vrf {
    name: String,
    distinguisher: String,
    interfaces: Vec<String>,
}

pub fn get(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let mut vrfs = listed(device)?;
    // Older releases leave the default VRF out. It has each interface that no other has.
    if !vrfs.iter().any(|vrf| vrf.name == DEFAULT) {
        let taken: BTreeSet<&str> = vrfs.iter().flat_map(|vrf| &vrf.interfaces).map(String::as_str).collect();
        let routed = interfaces::addresses(device, query)?;
        let free = routed.members()?.into_iter().filter(|(name, _)| !taken.contains(name));
        let interfaces = free.map(|(name, _)| name.to_owned()).collect();
        vrfs.push(Vrf { name: DEFAULT.into(), interfaces, ..Vrf::default() });
    }
    let mut found = Map::new();
    for Vrf { name, distinguisher, interfaces } in
        vrfs.into_iter().filter(|vrf| query.wants_instance(&vrf.name))
    {
        let kind = if name == DEFAULT { "DEFAULT_INSTANCE" } else { "L3VRF" };
        let distinguisher = if distinguisher == "<not set>" { "" } else { &distinguisher };
        found.insert(&name, network_instance(&name, kind, distinguisher, interfaces));
    }
    Ok(found.into())
}

/// Those that can go into a command.
pub fn names(device: &mut dyn Device) -> Result<BTreeSet<String>> {
    let vrfs = listed(device)?;
    let names = vrfs.iter().map(|vrf| vrf.name.as_str()).chain([DEFAULT]);
    Ok(odd::rows(names.map(scan::safe_word))?.into_iter().map(str::to_owned).collect())
}

/// Before 4.23 there is only text.
fn listed(device: &mut dyn Device) -> Result<Vec<Vrf>> {
    let Some(reply) = ask::unless(&["unconverted command"], ask::json(device, "show vrf"))? else {
        return ask::text(device, "show vrf")?.read(|text| table(text));
    };
    reply.read(|reply| {
        let vrfs = reply.entries("vrfs")?.into_iter().map(|(name, vrf)| Vrf {
            name: name.into(),
            distinguisher: vrf.optional("routeDistinguisher").into(),
            interfaces: vrf.items("interfaces").iter().filter_map(Value::as_str).flat_map(split).collect(),
        });
        Ok(vrfs.collect())
    })
}

fn split(interfaces: &str) -> impl Iterator<Item = String> {
    interfaces.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned)
}

/// A rule of dashes marks the columns. The first is the name, the second the distinguisher, and the last has
/// the interfaces, which may go on over further lines.
fn table(text: &str) -> Result<Vec<Vrf>> {
    let mut lines = scan::lines(text);
    let rule = lines.find(|line| line.starts_with("--")).ok_or_else(|| expected("a table of VRFs", text))?;
    let starts: Vec<usize> = rule.match_indices(" -").map(|(at, _)| at + 1).collect();
    let [second, third, .., last] = starts[..] else { return Err(expected("a table of VRFs", text)) };
    let mut vrfs = Vec::new();
    for line in lines {
        let cell = |from: usize, to: usize| line.get(from..to.min(line.len())).unwrap_or_default().trim();
        if !cell(0, second).is_empty() {
            let (name, distinguisher) = (cell(0, second).into(), cell(second, third).into());
            vrfs.push(Vrf { name, distinguisher, interfaces: Vec::new() });
        }
        if let Some(vrf) = vrfs.last_mut() {
            vrf.interfaces.extend(split(cell(last, usize::MAX)));
        }
    }
    Ok(vrfs)
}
