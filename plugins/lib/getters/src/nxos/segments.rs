//! VLANs and VRFs.

use std::collections::HashMap;

use proxyhost_sdk::{Error, Map, Result, Value};

use super::rows::{name, table, text};
use crate::fields::Fields;
use crate::model::{Vlan, network_instance};
use crate::{Device, Query, ask, names, odd};

/// No kind of interface has more numbers.
const LONGEST_RANGE: u32 = 4096;

pub fn vlans(device: &mut dyn Device, _: &Query) -> Result<Value> {
    ask::json(device, "show vlan brief")?.read(|reply| {
        let vlans = odd::rows(table(reply, "vlanbriefxbrief")?.into_iter().map(vlan))?;
        Ok(Map::from_iter(vlans).into())
    })
}

/// As in NAPALM, the ID is a number or a text, whichever the release gives.
fn vlan(row: &Value) -> Result<(Value, Vlan)> {
    // Some releases give the plain field with its bytes swapped.
    let id = row.get("vlanshowbr-vlanid-utf").or(row.get("vlanshowbr-vlanid"));
    let id = id.filter(|id| id.as_i64().is_some() || id.as_str().is_some());
    let id = id.ok_or_else(|| Error::execution("expected a field named vlanshowbr-vlanid"))?;
    let lists: Vec<_> = row.items("vlanshowplist-ifidx").iter().filter_map(Value::as_str).collect();
    let list = lists.join(",");
    // As in NAPALM, a VLAN without ports has one with an empty name.
    let ranges = list.split(',').map(str::trim);
    let interfaces = ranges.flat_map(|range| unfold(range).unwrap_or_else(|| vec![names::interface(range)]));
    Ok((id.clone(), Vlan { name: text(row, "vlanshowbr-vlanname"), interfaces: interfaces.collect() }))
}

/// The ports of a range such as `Ethernet1/6-10`.
fn unfold(range: &str) -> Option<Vec<String>> {
    let (start, last) = range.rsplit_once('-')?;
    let stem = start.trim_end_matches(|c: char| c.is_ascii_digit());
    let (first, last): (u32, u32) = (start[stem.len()..].parse().ok()?, last.parse().ok()?);
    if last.checked_sub(first)? > LONGEST_RANGE {
        return None;
    }
    Some((first..=last).map(|number| names::interface(&format!("{stem}{number}"))).collect())
}

pub fn instances(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let vrfs = ask::json(device, "show vrf detail")?.read(|reply| {
        odd::rows(table(reply, "vrf")?.into_iter().map(|row| Ok((name(row, "vrf_name")?, text(row, "rd")))))
    })?;
    let members = ask::json(device, "show vrf interface")?.read(|reply| {
        odd::rows(
            table(reply, "if")?.into_iter().map(|row| Ok((text(row, "vrf_name"), name(row, "if_name")?))),
        )
    })?;
    let mut interfaces: HashMap<String, Vec<String>> = HashMap::new();
    for (vrf, interface) in members {
        interfaces.entry(vrf).or_default().push(interface);
    }
    let mut instances = Map::new();
    for (vrf, distinguisher) in vrfs {
        if query.name.is_empty() || query.name == vrf {
            let kind = if vrf == "default" { "DEFAULT_INSTANCE" } else { "L3VRF" };
            let interfaces = interfaces.remove(&vrf).unwrap_or_default();
            instances.insert(&vrf, network_instance(&vrf, kind, distinguisher, interfaces));
        }
    }
    Ok(instances.into())
}
