//! The ARP and MAC address tables.

use proxyhost_sdk::{Result, Value};

use super::rows::{rows, table};
use crate::fields::Fields;
use crate::model::{MacEntry, arp_entry};
use crate::{Device, Query, ask, names, odd, scan};

pub fn arp(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let vrf = if query.vrf.is_empty() { String::new() } else { format!(" vrf {}", query.vrf) };
    ask::json(device, &format!("show ip arp{vrf}"))?.read(|reply| {
        let entries = table(reply, "vrf")?.into_iter().flat_map(|vrf| rows(vrf, "adj")).map(|row| {
            // An incomplete entry has no address.
            let mac = names::mac_or_text(row.optional("mac"));
            arp_entry(
                row.optional("intf-out"),
                mac,
                row.string("ip-addr-out")?,
                age(row.optional("time-stamp")),
            )
        });
        odd::rows(entries).map(Value::List)
    })
}

/// Seconds, from `00:01:02` or `0.732312`. A static entry has none, and gets -1.
pub fn age(text: &str) -> f64 {
    let fraction =
        || text.parse::<f64>().ok().filter(|age| age.is_finite()).map(|age| (age * 10.0).round() / 10.0);
    scan::duration(text).or_else(fraction).unwrap_or(-1.0)
}

pub fn mac(device: &mut dyn Device, _: &Query) -> Result<Value> {
    ask::json(device, "show mac address-table")?.read(|reply| {
        let entries = table(reply, "mac_address")?.into_iter().map(|row| {
            let flag = row.get("disp_is_static").map(Value::to_string).unwrap_or_default();
            Ok(Value::from(MacEntry {
                mac: names::mac_or_text(row.string("disp_mac_addr")?),
                interface: row.optional("disp_port").into(),
                // The switch's own address has a dash.
                vlan: row.integer("disp_vlan").unwrap_or(0),
                r#static: ["enabled", "1"].contains(&flag.as_str()) || row.optional("disp_type") == "static",
                active: true,
                ..MacEntry::default()
            }))
        });
        odd::rows(entries).map(Value::List)
    })
}
