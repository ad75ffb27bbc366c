//! The ARP and MAC address tables.

use proxyhost_sdk::xml::Element;
use proxyhost_sdk::{Result, Value};

use super::reply::{JunosElement, rpc};
use crate::model::{MacEntry, arp_entry};
use crate::xml::Elements;
use crate::{Device, Query, ask, names};

pub fn arp(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let vrf = if query.vrf.is_empty() { String::new() } else { format!("<vpn>{}</vpn>", query.vrf) };
    rpc(device, "get-arp-table-information", &format!("<expiration-time/><no-resolve/>{vrf}"))?.read(
        |reply| {
            let entries = reply.rows("arp-table-information", "arp-table-entry")?.into_iter().map(|entry| {
                let mac = names::mac(&entry.field("mac-address"))?;
                let age = entry.number_or("time-to-expire", -1)? as f64;
                arp_entry(&entry.field("interface-name"), mac, &entry.field("ip-address"), age)
            });
            entries.collect::<Result<_>>().map(Value::List)
        },
    )
}

/// The names of the table, of an entry, and of its address, interface and VLAN: on older switches, on those
/// with Enhanced Layer 2 Software, and in a router's bridge domains.
const STYLES: [[&str; 5]; 3] = [
    [
        "ethernet-switching-table-information",
        "mac-table-entry",
        "mac-address",
        "mac-interface",
        "mac-vlan-tag",
    ],
    [
        "l2ng-l2ald-rtb-macdb",
        "l2ng-l2ald-mac-entry-vlan",
        "l2ng-l2-mac-address",
        "l2ng-l2-mac-logical-interface",
        "l2ng-l2-vlan-id",
    ],
    ["l2ald-rtb-macdb", "l2ald-mac-entry", "l2-mac-address", "l2-mac-logical-interface", "l2-bridge-vlan"],
];

pub fn mac(device: &mut dyn Device, _: &Query) -> Result<Value> {
    // A device knows one of these operations, or neither if it does no switching.
    let not_here = ["syntax error", "not valid on", "subsystem is not running", "l2-learning subsystem"];
    for operation in ["get-ethernet-switching-table-information", "get-bridge-mac-table"] {
        if let Some(reply) = ask::unless(&not_here, rpc(device, operation, "<extensive/>"))? {
            let entries = reply.read(mac_entries)?;
            if !entries.is_empty() {
                return Ok(entries.into());
            }
        }
    }
    Ok(Value::List(Vec::new()))
}

fn mac_entries(reply: &Element) -> Result<Vec<MacEntry>> {
    let style = STYLES.into_iter().find(|[table, ..]| reply.first(table).is_ok());
    let [table, name, address, interface, vlan] = style.unwrap_or(STYLES[0]);
    let mut entries = Vec::new();
    // A star stands for flooding.
    for entry in reply.rows(table, name)?.into_iter().filter(|entry| entry.field(address) != "*") {
        entries.push(MacEntry {
            mac: names::mac(&entry.field(address))?,
            interface: entry.field(interface),
            // It may be `none`.
            vlan: entry.number_or(vlan, 0).unwrap_or(0),
            r#static: entry.field("mac-type") == "Static",
            active: true,
            ..MacEntry::default()
        });
    }
    Ok(entries)
}
