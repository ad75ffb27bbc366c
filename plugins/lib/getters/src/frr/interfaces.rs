use proxyhost_sdk::{Error, Map, Result, Value};

use crate::fields::Fields;
use crate::model::{Addresses, Interface};
use crate::{Device, Query, ask, names, odd};

/// Each interface's name and fields.
pub fn ports(device: &mut dyn Device) -> Result<Vec<(String, Value)>> {
    ask::json(device, "show interface vrf all")?.read(|reply| {
        if reply.is_nil() {
            return Err(Error::execution("the device listed no interfaces; zebra is not running"));
        }
        let ports = reply.members()?.into_iter();
        odd::rows(ports.map(|(name, port)| port.members().map(|_| (name.to_owned(), port.clone()))))
    })
}

pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    Ok(ports(device)?.into_iter().map(|(name, port)| (name, interface(&port))).collect::<Map>().into())
}

fn interface(port: &Value) -> Interface {
    Interface {
        is_up: port.optional("operationalStatus") == "up",
        is_enabled: port.optional("administrativeStatus") == "up",
        description: port.optional("description").into(),
        mac_address: names::mac_or_text(port.optional("hardwareAddress")),
        mtu: port.count_or("mtu", 0),
        speed: port.count_or("speed", 0) as f64,
        // FRR shows this time without its zone.
        last_flapped: -1.0,
    }
}

pub fn addresses(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let mut found = Addresses::default();
    for (name, port) in ports(device)? {
        for network in port.items("ipAddresses").iter().map(|entry| entry.optional("address")) {
            let host_length = if network.contains(':') { 128 } else { 32 };
            odd::value(found.add_network(&name, network, host_length), ());
        }
    }
    Ok(found.into())
}
