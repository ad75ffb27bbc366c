//! The tables of ARP, of IPv6 neighbours and of MAC addresses.

use proxyhost_sdk::{Result, Value};

use crate::cisco::mac_table;
use crate::model::{Ipv6Neighbor, MacEntry, arp_entry};
use crate::scan::{self, expected};
use crate::{Device, Query, ask, cisco, names, odd};

pub fn arp(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let vrf = if query.vrf.is_empty() { String::new() } else { format!(" vrf {}", query.vrf) };
    ask::text(device, &format!("show arp{vrf} | exclude Incomplete"))?.read(|text| {
        let rows = scan::rows(text, |line| line.trim_start().starts_with("Protocol"))?;
        odd::rows(rows.map(arp_row)).map(Value::List)
    })
}

fn arp_row(line: &str) -> Result<Value> {
    let words = scan::words(line);
    let [_protocol, ip, age, mac, _encapsulation, ref interface @ ..] = words[..] else {
        return Err(expected("an ARP entry", line));
    };
    arp_entry(interface.first().unwrap_or(&""), names::mac_or_text(mac), ip, minutes(age))
}

/// A static entry has a dash for its age.
fn minutes(age: &str) -> f64 {
    if age == "-" { -1.0 } else { scan::float_or_unknown(age) }
}

pub fn ipv6_neighbors(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let Some(reply) = cisco::text_if_known(device, "show ipv6 neighbors")? else {
        return Ok(Value::List(Vec::new()));
    };
    reply.read(|text| {
        let rows = scan::rows(text, |line| line.to_ascii_lowercase().starts_with("ipv6 address"))?;
        Ok(odd::rows(rows.map(ipv6_row))?.into())
    })
}

fn ipv6_row(line: &str) -> Result<Ipv6Neighbor> {
    let [ip, age, mac, state, interface, ..] = scan::words(line)[..] else {
        return Err(expected("an IPv6 neighbour", line));
    };
    Ok(Ipv6Neighbor {
        interface: interface.into(),
        mac: if mac == "-" { String::new() } else { names::mac_or_text(mac) },
        ip: names::ip(ip)?,
        age: minutes(age),
        state: state.into(),
    })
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
                    let vlan = if is_routed { -1 } else { row.vlan_number() };
                    let ports = if ports.is_empty() { &[""] } else { ports };
                    entries.extend(ports.iter().map(|port| row.entry(vlan, port)));
                }
            }
        }
        Ok(entries.into())
    })
}

/// Gives each port of the MAC address table its full name.
pub fn spell_out_ports(table: &mut Value) {
    let Value::List(rows) = table else { return };
    for row in rows {
        if let Value::Map(row) = row
            && let Some(Value::Str(name)) = row.get_mut("interface")
        {
            *name = names::interface(name);
        }
    }
}
