use proxyhost_sdk::{Map, Result, Value};

use crate::fields::Fields;
use crate::model::{Addresses, Interface};
use crate::{Device, Query, ask, names};

pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    ask::json(device, "show interfaces")?.read(|reply| {
        let mut interfaces = Map::new();
        for (name, fields) in reply.entries("interfaces")? {
            let is_up = fields.string("lineProtocolStatus")? == "up";
            let interface = Interface {
                is_up,
                is_enabled: is_up || fields.string("interfaceStatus")? != "disabled",
                description: fields.optional("description").into(),
                mac_address: names::mac(fields.optional("physicalAddress")).unwrap_or_default(),
                mtu: fields.integer("mtu")?,
                speed: fields.float_or("bandwidth", 0.0) / 1e6,
                last_flapped: fields.float_or("lastStatusChangeTimestamp", -1.0),
            };
            interfaces.insert(name, interface);
        }
        Ok(interfaces.into())
    })
}

pub fn addresses(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let mut addresses = Addresses::default();
    ask::json(device, "show ip interface")?.read(|reply| add(reply, &mut addresses))?;
    if let Some(reply) = ask::unless(&["no ipv6 configured"], ask::json(device, "show ipv6 interface"))? {
        reply.read(|reply| add(reply, &mut addresses))?;
    }
    Ok(addresses.into())
}

fn add(reply: &Value, addresses: &mut Addresses) -> Result<()> {
    for (name, fields) in reply.entries("interfaces")? {
        addresses.family(name, "ipv4");
        addresses.family(name, "ipv6");
        for ipv4 in fields.items("interfaceAddress") {
            for entry in ipv4.items("primaryIp").iter().chain(ipv4.items("secondaryIpsOrderedList")) {
                match entry.string("address")? {
                    "0.0.0.0" => {}
                    address => addresses.add(name, address, entry.integer("maskLen")?)?,
                }
            }
        }
        for entry in fields.items("linkLocal").iter().chain(fields.items("addresses")) {
            addresses.add(name, entry.string("address")?, names::prefix_length(entry.string("subnet")?)?)?;
        }
    }
    Ok(())
}
