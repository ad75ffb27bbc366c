//! The ARP and MAC address tables.

use proxyhost_sdk::{Result, Value};

use crate::fields::Fields;
use crate::model::{MacEntry, arp_entry};
use crate::{Device, Query, ask, names};

pub fn arp(device: &mut dyn Device, query: &Query) -> Result<Value> {
    ask::json(device, "show arp vrf all")?.read(|reply| {
        let vrfs =
            reply.entries("vrfs")?.into_iter().filter(|(name, _)| query.vrf.is_empty() || query.vrf == *name);
        let entries = vrfs.flat_map(|(_, vrf)| vrf.items("ipV4Neighbors")).map(|entry| {
            let mac = names::mac(entry.string("hwAddress")?)?;
            arp_entry(entry.optional("interface"), mac, entry.string("address")?, entry.float_or("age", -1.0))
        });
        entries.collect::<Result<_>>().map(Value::List)
    })
}

pub fn mac(device: &mut dyn Device, _: &Query) -> Result<Value> {
    ask::json(device, "show mac address-table")?.read(|reply| {
        let entries = reply.field("unicastTable")?.items("tableEntries").iter().map(|entry| {
            Ok(Value::from(MacEntry {
                mac: names::mac(entry.string("macAddress")?)?,
                interface: entry.string("interface")?.into(),
                vlan: entry.integer("vlanId")?,
                r#static: entry.optional("entryType") == "static",
                active: true,
                moves: entry.integer_or("moves", 0)?,
                last_move: entry.float_or("lastMove", 0.0),
            }))
        });
        entries.collect::<Result<_>>().map(Value::List)
    })
}
