use proxyhost_sdk::xml::Element;
use proxyhost_sdk::{Map, Result, Value};

use super::reply::{JunosElement, rpc};
use crate::model::{Addresses, Interface};
use crate::xml::Elements;
use crate::{Device, Query, names};

pub fn physical(reply: &Element) -> Result<impl Iterator<Item = &Element>> {
    Ok(reply.first("interface-information")?.children("physical-interface"))
}

pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    rpc(device, "get-interface-information", "")?.read(|reply| {
        let mut interfaces = Map::new();
        for port in physical(reply)? {
            let interface = interface(port);
            interfaces.insert(port.required("name")?, interface.clone());
            for unit in port.children("logical-interface") {
                let is_enabled = unit.find("if-config-flags/iff-down").is_none();
                let description = unit.field("description");
                interfaces.insert(
                    unit.required("name")?,
                    Interface { is_enabled, description, ..interface.clone() },
                );
            }
        }
        Ok(interfaces.into())
    })
}

fn interface(port: &Element) -> Interface {
    let flapped = port.find("interface-flapped").and_then(Element::seconds);
    let negotiated = || megabits(&port.field("ethernet-autonegotiation/link-partner-speed"));
    let speed = port.field("speed");
    Interface {
        is_up: port.field("oper-status") == "up",
        is_enabled: port.field("admin-status") != "down",
        description: port.field("description"),
        mac_address: match port.field("current-physical-address").as_str() {
            // NAPALM's word for it on Junos.
            "" => "None".into(),
            address => names::mac_or_text(address),
        },
        // It may be `Unlimited`.
        mtu: port.number_or("mtu", 0).unwrap_or(0),
        speed: if speed.eq_ignore_ascii_case("auto") { negotiated() } else { megabits(&speed) }
            .unwrap_or(-1.0),
        // Zero stands for never.
        last_flapped: flapped.filter(|seconds| *seconds > 0).map_or(-1.0, f64::from),
    }
}

/// From `1000mbps`, `100 Mbps` or `2.5Gbps`.
fn megabits(speed: &str) -> Option<f64> {
    let (amount, unit) = speed.split_at(speed.find(|c: char| c != '.' && !c.is_ascii_digit())?);
    let amount: f64 = amount.parse().ok()?;
    match unit.trim().to_ascii_lowercase().as_str() {
        "kbps" => Some(amount / 1000.0),
        "mbps" => Some(amount),
        "gbps" => Some(amount * 1000.0),
        _ => None,
    }
}

pub fn addresses(device: &mut dyn Device, _: &Query) -> Result<Value> {
    rpc(device, "get-interface-information", "<terse/>")?.read(|reply| {
        let mut addresses = Addresses::default();
        for unit in physical(reply)?.flat_map(|port| port.children("logical-interface")) {
            for family in unit.children("address-family") {
                let host_length = match family.field("address-family-name").as_str() {
                    "inet" => 32,
                    "inet6" => 128,
                    _ => continue,
                };
                for address in family.outermost("ifa-local") {
                    addresses.add_network(&unit.required("name")?, address.text.trim(), host_length)?;
                }
            }
        }
        Ok(addresses.into())
    })
}
