//! The tables of ARP, MAC addresses and VLANs.

use proxyhost_sdk::{Map, Result, Value};

use crate::fields::Fields;
use crate::model::{MacEntry, Vlan, arp_entry};
use crate::{Device, Query, ask, names, odd};

pub fn arp(device: &mut dyn Device, query: &Query) -> Result<Value> {
    ask::json(device, "show arp vrf all")?.read(|reply| {
        let vrfs =
            reply.entries("vrfs")?.into_iter().filter(|(name, _)| query.vrf.is_empty() || query.vrf == *name);
        let entries = vrfs.flat_map(|(_, vrf)| vrf.items("ipV4Neighbors")).map(|entry| {
            let mac = names::mac_or_text(entry.optional("hwAddress"));
            arp_entry(entry.optional("interface"), mac, entry.string("address")?, entry.float_or("age", -1.0))
        });
        odd::rows(entries).map(Value::List)
    })
}

pub fn mac(device: &mut dyn Device, _: &Query) -> Result<Value> {
    ask::json(device, "show mac address-table")?.read(|reply| {
        let entries = reply.field("unicastTable")?.items("tableEntries").iter().map(|entry| {
            Ok(MacEntry {
                mac: names::mac_or_text(entry.string("macAddress")?),
                interface: entry.optional("interface").into(),
                vlan: entry.count_or("vlanId", -1),
                r#static: entry.optional("entryType") == "static",
                active: true,
                moves: entry.count_or("moves", 0),
                last_move: entry.float_or("lastMove", 0.0),
            })
        });
        odd::rows(entries).map(Value::from)
    })
}

/// As in NAPALM, a VLAN's number is text.
pub fn vlans(device: &mut dyn Device, _: &Query) -> Result<Value> {
    ask::json(device, "show vlan")?.read(|reply| {
        let mut vlans = Map::new();
        for (number, vlan) in reply.entries("vlans")? {
            let members = vlan.entries("interfaces").unwrap_or_default();
            let interfaces = members.into_iter().map(|(name, _)| name.to_owned()).collect();
            vlans.insert(number, Vlan { name: vlan.optional("name").into(), interfaces });
        }
        Ok(vlans.into())
    })
}
