use std::collections::BTreeMap;

use proxyhost_sdk::{Map, Result, Value};

use super::{config, interfaces};
use crate::fields::Fields;
use crate::model::network_instance;
use crate::scan::{self, expected};
use crate::{Device, Query, ask, odd, router_bgp};

const DEFAULT: &str = "default";

pub struct Vrf {
    pub name: String,
    /// False while it is configured and the kernel has no such VRF.
    pub is_active: bool,
}

/// `show vrf` has no JSON, and leaves the default VRF out.
pub fn listed(device: &mut dyn Device) -> Result<Vec<Vrf>> {
    let mut vrfs = ask::text(device, "show vrf")?.read(|text| {
        odd::rows(scan::lines(text).map(|line| match scan::words(line)[..] {
            ["vrf", name, state, ..] => Ok(Vrf { name: name.into(), is_active: state != "inactive" }),
            _ => Err(expected("a VRF", line)),
        }))
    })?;
    vrfs.retain(|vrf| vrf.name != DEFAULT);
    vrfs.insert(0, Vrf { name: DEFAULT.into(), is_active: true });
    Ok(vrfs)
}

pub fn get(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let vrfs = listed(device)?;
    let mut members = BTreeMap::<String, Vec<String>>::new();
    for (name, port) in interfaces::ports(device)? {
        members.entry(port.optional("vrfName").into()).or_default().push(name);
    }
    let config = config::running(device)?;
    let distinguishers = distinguishers(&config);
    let mut found = Map::new();
    for Vrf { name, .. } in vrfs.into_iter().filter(|vrf| query.wants_instance(&vrf.name)) {
        let kind = if name == DEFAULT { "DEFAULT_INSTANCE" } else { "L3VRF" };
        let distinguisher = distinguishers.get(name.as_str()).copied().unwrap_or_default();
        let interfaces = members.remove(&name).unwrap_or_default();
        found.insert(&name, network_instance(&name, kind, distinguisher, interfaces));
    }
    Ok(found.into())
}

/// A route distinguisher is a setting of BGP: `rd vpn export RD`, or `rd RD` for EVPN.
fn distinguishers(config: &str) -> BTreeMap<&str, &str> {
    let mut found = BTreeMap::new();
    for (heading, lines) in router_bgp::sections(config) {
        if let [_, "vrf", vrf, ..] = heading[..]
            && let Some(line) = lines.iter().find(|line| line.starts_with("rd "))
        {
            found.insert(vrf, line.rsplit(' ').next().unwrap_or_default());
        }
    }
    found
}
