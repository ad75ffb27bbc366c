//! The tables of neighbours, MAC addresses and VLANs.

use proxyhost_sdk::xml::Element;
use proxyhost_sdk::{Map, Result, Value};

use super::reply::{JunosElement, NOT_HERE, rpc};
use crate::model::{Ipv6Neighbor, MacEntry, Vlan, arp_entry};
use crate::xml::Elements;
use crate::{Device, Query, ask, names, odd};

pub fn arp(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let vrf = if query.vrf.is_empty() { String::new() } else { format!("<vpn>{}</vpn>", query.vrf) };
    rpc(device, "get-arp-table-information", &format!("<expiration-time/><no-resolve/>{vrf}"))?.read(
        |reply| {
            let entries = reply.rows("arp-table-information", "arp-table-entry")?.into_iter().map(|entry| {
                let mac = names::mac_or_text(&entry.field("mac-address"));
                let age = entry.count_or("time-to-expire", -1) as f64;
                arp_entry(&entry.field("interface-name"), mac, &entry.field("ip-address"), age)
            });
            odd::rows(entries).map(Value::List)
        },
    )
}

pub fn ipv6_neighbors(device: &mut dyn Device, _: &Query) -> Result<Value> {
    rpc(device, "get-ipv6-nd-information", "")?.read(|reply| {
        let entries = reply.rows("ipv6-nd-information", "ipv6-nd-entry")?.into_iter().map(|entry| {
            let mac = entry.field("ipv6-nd-neighbor-l2-address");
            Ok(Ipv6Neighbor {
                interface: entry.field("ipv6-nd-interface-name"),
                mac: if mac == "none" { String::new() } else { names::mac_or_text(&mac) },
                ip: names::ip_or_text(&entry.required("ipv6-nd-neighbor-address")?),
                age: entry.float("ipv6-nd-expire").unwrap_or(-1.0),
                state: entry.field("ipv6-nd-state"),
            })
        });
        odd::rows(entries).map(Value::from)
    })
}

/// The names of the table, of an entry, and of its address, interface and VLAN: on older switches, on those
/// with Enhanced Layer 2 Software, and in a router's bridge domains.
const MAC_STYLES: [[&str; 5]; 3] = [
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

/// The names of the table, of a VLAN, and of its tag, name and interfaces, for the same three kinds of device.
const VLAN_STYLES: [[&str; 5]; 3] = [
    ["vlan-information", "vlan", "vlan-tag", "vlan-name", "vlan-member-interface"],
    [
        "l2ng-l2ald-vlan-instance-information",
        "l2ng-l2ald-vlan-instance-group",
        "l2ng-l2rtb-vlan-tag",
        "l2ng-l2rtb-vlan-name",
        "l2ng-l2rtb-vlan-member-interface",
    ],
    [
        "l2ald-bridge-instance-information",
        "l2ald-bridge-instance-group",
        "l2rtb-bridge-vlan",
        "l2rtb-bridging-domain",
        "l2rtb-interface-name",
    ],
];

/// A device knows a switch's operation or a router's, or neither if it does no switching.
fn switched<T>(
    device: &mut dyn Device,
    operations: [&str; 2],
    arguments: &str,
    read: fn(&Element) -> Result<Vec<T>>,
) -> Result<Vec<T>> {
    for operation in operations {
        if let Some(reply) = ask::unless(NOT_HERE, rpc(device, operation, arguments))? {
            let rows = reply.read(read)?;
            if !rows.is_empty() {
                return Ok(rows);
            }
        }
    }
    Ok(Vec::new())
}

/// The rows of a reply, and the names of their three fields. The rows tell the style, since a newer device
/// may keep an older name for the table.
fn styled_rows<'a>(
    reply: &'a Element,
    styles: [[&'static str; 5]; 3],
) -> Result<(Vec<&'a Element>, [&'static str; 3])> {
    for [_, row, fields @ ..] in styles {
        let rows = reply.outermost(row);
        if !rows.is_empty() {
            return Ok((rows, fields));
        }
    }
    let style = styles.into_iter().find(|[table, ..]| reply.first(table).is_ok());
    let [table, row, fields @ ..] = style.unwrap_or(styles[0]);
    Ok((reply.rows(table, row)?, fields))
}

pub fn mac(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let operations = ["get-ethernet-switching-table-information", "get-bridge-mac-table"];
    switched(device, operations, "<extensive/>", mac_entries).map(Value::from)
}

fn mac_entries(reply: &Element) -> Result<Vec<MacEntry>> {
    let (rows, [address, interface, vlan]) = styled_rows(reply, MAC_STYLES)?;
    // A star stands for flooding.
    let entries = rows.into_iter().filter(|entry| entry.field(address) != "*");
    odd::rows(entries.map(|entry| {
        Ok(MacEntry {
            mac: names::mac_or_text(&entry.required(address)?),
            interface: entry.field(interface),
            // It may be `none`.
            vlan: entry.number_or(vlan, 0).unwrap_or(0),
            r#static: entry.field("mac-type") == "Static",
            active: true,
            ..MacEntry::default()
        })
    }))
}

/// As in NAPALM, a VLAN's tag is text.
pub fn vlans(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let operations = ["get-vlan-information", "get-bridge-instance-information"];
    Ok(switched(device, operations, "", vlan_entries)?.into_iter().collect::<Map>().into())
}

fn vlan_entries(reply: &Element) -> Result<Vec<(String, Vlan)>> {
    let (rows, [tag, name, member]) = styled_rows(reply, VLAN_STYLES)?;
    odd::rows(rows.into_iter().map(|vlan| {
        // A star marks an interface that is up.
        let members = vlan.outermost(member).into_iter().map(|member| member.text.trim().replace('*', ""));
        let interfaces = members.filter(|member| !["", "None"].contains(&member.as_str())).collect();
        let key = vlan.required(tag).or_else(|_| vlan.required(name))?;
        Ok((key, Vlan { name: vlan.field(name), interfaces }))
    }))
}
