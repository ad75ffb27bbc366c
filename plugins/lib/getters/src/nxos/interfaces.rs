use std::collections::HashMap;

use proxyhost_sdk::{Map, Result, Value};

use super::rows::{name, number, rows, table};
use crate::fields::Fields;
use crate::model::{Addresses, Interface};
use crate::{Device, Query, ask, names, odd, scan};

pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let reply = ask::json(device, "show interface")?;
    let now = device.now();
    reply.read(|reply| {
        let named = table(reply, "interface")?
            .into_iter()
            .map(|row| Ok((name(row, "interface")?, interface(row, now))));
        Ok(Map::from_iter(odd::rows(named)?).into())
    })
}

fn interface(row: &Value, now: f64) -> Interface {
    // A VLAN interface has its own name for every field.
    let first = |keys: &[&str]| keys.iter().find_map(|key| row.string(key).ok()).unwrap_or_default();
    let kilobits = number(row, "eth_bw", number(row, "svi_bw", 0));
    Interface {
        is_up: first(&["state", "svi_line_proto"]) == "up",
        is_enabled: first(&["admin_state", "svi_admin_state", "state"]) == "up",
        description: first(&["desc", "svi_desc"]).trim_matches('"').into(),
        mac_address: names::mac(first(&["eth_hw_addr", "svi_mac"])).unwrap_or_default(),
        mtu: number(row, "eth_mtu", number(row, "svi_mtu", 0)),
        speed: if kilobits < 0 { -1.0 } else { kilobits as f64 / 1000.0 },
        last_flapped: scan::duration(row.optional("eth_link_flapped")).map_or(-1.0, |ago| now - ago),
    }
}

pub fn addresses(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let mut addresses = Addresses::default();
    ask::json(device, "show ip interface")?.read(|reply| ipv4(reply, &mut addresses))?;
    // A switch without IPv6 may refuse and give no reason.
    if let Some(reply) = ask::if_present(ask::json(device, "show ipv6 interface"))? {
        reply.read(|reply| ipv6(reply, &mut addresses))?;
    }
    Ok(addresses.into())
}

fn ipv4(reply: &Value, addresses: &mut Addresses) -> Result<()> {
    let interfaces = named_rows(reply)?;
    let by_name: HashMap<&str, &Value> = interfaces.iter().map(|(name, row)| (name.as_str(), *row)).collect();
    for (name, row) in &interfaces {
        let mut add = |holder: &Value, index: &str| {
            let length = number(holder, &format!("masklen{index}"), -1);
            odd::value(addresses.add(name, holder.optional(&format!("prefix{index}")), length), ());
        };
        let owner = by_name.get(row.optional("unnum-intf")).unwrap_or(row);
        if !owner.optional("prefix").is_empty() {
            add(owner, "");
        }
        for secondary in rows(row, "secondary_address") {
            // Some releases count up: `prefix1`, `prefix2`.
            let keys = secondary.as_map().into_iter().flat_map(Map::keys).filter_map(Value::as_str);
            for index in keys.filter_map(|key| key.strip_prefix("prefix")) {
                add(secondary, index);
            }
        }
    }
    Ok(())
}

fn ipv6(reply: &Value, addresses: &mut Addresses) -> Result<()> {
    for (name, row) in named_rows(reply)? {
        addresses.family(&name, "ipv6");
        let length = names::prefix_length(row.optional("prefix")).unwrap_or(128);
        let holders = rows(row, "addr").into_iter().chain([row]);
        for address in holders.flat_map(|holder| holder.items("addr")) {
            odd::value(addresses.add_network(&name, address.as_str().unwrap_or_default(), length), ());
        }
    }
    Ok(())
}

fn named_rows(reply: &Value) -> Result<Vec<(String, &Value)>> {
    Ok(odd::part(table(reply, "intf")?.into_iter().map(|row| Ok((name(row, "intf-name")?, row)))))
}
