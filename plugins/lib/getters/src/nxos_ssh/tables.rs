//! The ARP and MAC address tables.

use proxyhost_sdk::{Result, Value};

use crate::cisco::mac_table;
use crate::model::{MacEntry, arp_entry};
use crate::scan::{self, expected};
use crate::{Device, Query, ask, names, nxos, odd};

pub fn arp(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let vrf = if query.vrf.is_empty() { "all" } else { &query.vrf };
    ask::text(device, &format!("show ip arp vrf {vrf} | exc INCOMPLETE"))?.read(|text| {
        let entries =
            scan::rows(text, |line| line.starts_with("Address "))?.map(|row| match scan::words(row)[..] {
                [ip, age, mac, interface, ..] => {
                    arp_entry(interface, names::mac_or_text(mac), ip, nxos::tables::age(age))
                }
                _ => Err(expected("an ARP entry", row)),
            });
        odd::rows(entries).map(Value::List)
    })
}

pub fn mac(device: &mut dyn Device, _: &Query) -> Result<Value> {
    ask::text(device, "show mac address-table")?.read(|text| {
        let text = text.replace("vPC Peer-Link", "vPC-Peer-Link");
        let mut entries = Vec::new();
        for row in mac_table::parse(&text)? {
            let (vlan, active) = (row.vlan_number(), row.kind == "dynamic");
            let ports = if row.ports.is_empty() { &[""] } else { &row.ports[..] };
            entries.extend(
                ports.iter().map(|port| MacEntry { active, ..row.entry(vlan, &names::interface(port)) }),
            );
        }
        Ok(entries.into())
    })
}
