use proxyhost_sdk::{Map, Result, Value};

use super::rows::{rows, table};
use crate::fields::Fields;
use crate::model::{Addresses, Interface};
use crate::{Device, Query, ask, names, scan};

pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let reply = ask::json(device, "show interface")?;
    let now = device.now();
    reply.read(|reply| {
        let mut interfaces = Map::new();
        for row in table(reply, "interface")? {
            interfaces.insert(row.string("interface")?, interface(row, now)?);
        }
        Ok(interfaces.into())
    })
}

fn interface(row: &Value, now: f64) -> Result<Interface> {
    // A VLAN interface has its own name for every field.
    let first = |keys: &[&str]| keys.iter().find_map(|key| row.string(key).ok()).unwrap_or_default();
    Ok(Interface {
        is_up: first(&["state", "svi_line_proto"]) == "up",
        is_enabled: first(&["admin_state", "svi_admin_state", "state"]) == "up",
        description: first(&["desc", "svi_desc"]).trim_matches('"').into(),
        mac_address: names::mac(first(&["eth_hw_addr", "svi_mac"])).unwrap_or_default(),
        mtu: row.integer_or("eth_mtu", row.integer_or("svi_mtu", 0)?)?,
        speed: row.integer_or("eth_bw", row.integer_or("svi_bw", 0)?)? as f64 / 1000.0,
        last_flapped: scan::duration(row.optional("eth_link_flapped")).map_or(-1.0, |ago| now - ago),
    })
}

pub fn addresses(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let mut addresses = Addresses::default();
    ask::json(device, "show ip interface")?.read(|reply| ipv4(reply, &mut addresses))?;
    // A switch without IPv6 may refuse and give no reason.
    if let Some(reply) = ask::unless(ask::REFUSED, ask::json(device, "show ipv6 interface"))? {
        reply.read(|reply| ipv6(reply, &mut addresses))?;
    }
    Ok(addresses.into())
}

fn ipv4(reply: &Value, addresses: &mut Addresses) -> Result<()> {
    let interfaces = table(reply, "intf")?;
    for row in &interfaces {
        let name = row.string("intf-name")?;
        let lender = row
            .get("unnum-intf")
            .and_then(|lender| interfaces.iter().find(|other| other.get("intf-name") == Some(lender)));
        let owner = lender.unwrap_or(row);
        if !owner.optional("prefix").is_empty() {
            addresses.add(name, owner.string("prefix")?, owner.integer("masklen")?)?;
        }
        for secondary in rows(row, "secondary_address") {
            // Some releases count up: `prefix1`, `prefix2`.
            let keys = secondary.as_map().into_iter().flat_map(Map::keys).filter_map(Value::as_str);
            for index in keys.filter_map(|key| key.strip_prefix("prefix")) {
                let length = secondary.integer(&format!("masklen{index}"))?;
                addresses.add(name, secondary.string(&format!("prefix{index}"))?, length)?;
            }
        }
    }
    Ok(())
}

fn ipv6(reply: &Value, addresses: &mut Addresses) -> Result<()> {
    for row in table(reply, "intf")? {
        let name = row.string("intf-name")?;
        addresses.family(name, "ipv6");
        let length = names::prefix_length(row.optional("prefix")).unwrap_or(128);
        let holders = rows(row, "addr").into_iter().chain([row]);
        for address in holders.flat_map(|holder| holder.items("addr")) {
            addresses.add_network(name, address.as_str().unwrap_or_default(), length)?;
        }
    }
    Ok(())
}
