//! The ARP and MAC address tables.

use proxyhost_sdk::{Result, Value};

use crate::cisco::mac_table;
use crate::model::{MacEntry, arp_entry};
use crate::scan::{self, expected};
use crate::{Device, Query, ask, names};

pub fn arp(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let vrf = if query.vrf.is_empty() { String::new() } else { format!(" vrf {}", query.vrf) };
    ask::text(device, &format!("show arp{vrf} | exclude Incomplete"))?.read(|text| {
        let rows = scan::rows(text, |line| line.trim_start().starts_with("Protocol"))?;
        rows.map(arp_row).collect::<Result<_>>().map(Value::List)
    })
}

fn arp_row(line: &str) -> Result<Value> {
    let words = scan::words(line);
    let [_protocol, ip, age, mac, _encapsulation, ref interface @ ..] = words[..] else {
        return Err(expected("an ARP entry", line));
    };
    let minutes = if age == "-" { -1 } else { scan::number(age)? };
    arp_entry(interface.first().unwrap_or(&""), names::mac(mac)?, ip, minutes as f64)
}

pub fn mac(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let reply = match ask::unless(&["invalid input"], ask::text(device, "show mac address-table"))? {
        Some(reply) => reply,
        None => ask::text(device, "show mac-address-table")?,
    };
    reply.read(|text| {
        let mut entries: Vec<MacEntry> = Vec::new();
        for row in mac_table::parse(text)? {
            // A Catalyst 4500 names a routed port in the VLAN's column.
            let is_routed = row.vlan.starts_with(char::is_alphabetic) && row.vlan.ends_with(char::is_numeric);
            match &row.ports[..] {
                _ if is_routed && row.kind != "system" => {
                    entries.push(row.entry(-1, &names::interface(row.vlan)))
                }
                ports => {
                    let vlan = if is_routed { -1 } else { row.vlan_number()? };
                    let ports = if ports.is_empty() { &[""] } else { ports };
                    entries.extend(ports.iter().map(|port| row.entry(vlan, port)));
                }
            }
        }
        Ok(entries.into())
    })
}
