use proxyhost_sdk::xml::Element;
use proxyhost_sdk::{Map, Result, Value};

use super::reply::{JunosElement, rpc};
use crate::model::{Addresses, Counters, Interface};
use crate::xml::Elements;
use crate::{Device, Query, names, odd};

/// Each port, with its name.
pub fn physical(reply: &Element) -> Result<Vec<(String, &Element)>> {
    let ports = reply.first("interface-information")?.children("physical-interface");
    odd::rows(ports.map(|port| Ok((port.required("name")?, port))))
}

/// Each unit of a port, with its name.
fn units(port: &Element) -> impl Iterator<Item = (String, &Element)> {
    let units = port.children("logical-interface");
    units.filter_map(|unit| Some((odd::value(unit.required("name").map(Some), None)?, unit)))
}

pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    rpc(device, "get-interface-information", "")?.read(|reply| {
        let mut interfaces = Map::new();
        for (name, port) in physical(reply)? {
            let interface = interface(port);
            interfaces.insert(name, interface.clone());
            for (name, unit) in units(port) {
                let is_enabled = unit.find("if-config-flags/iff-down").is_none();
                let description = unit.field("description");
                interfaces.insert(name, Interface { is_enabled, description, ..interface.clone() });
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
        for (name, unit) in physical(reply)?.into_iter().flat_map(|(_, port)| units(port)) {
            for family in unit.children("address-family") {
                let host_length = match family.field("address-family-name").as_str() {
                    "inet" => 32,
                    "inet6" => 128,
                    _ => continue,
                };
                for address in family.outermost("ifa-local") {
                    odd::value(addresses.add_network(&name, address.text.trim(), host_length), ());
                }
            }
        }
        Ok(addresses.into())
    })
}

pub fn counters(device: &mut dyn Device, _: &Query) -> Result<Value> {
    // NAPALM's choice of names, which takes in the Ethernet ports such as `ge`, `xe`, `et`, `em` and `vme`.
    let arguments = "<extensive/><interface-name>[vmfgxe][mlet]*</interface-name>";
    rpc(device, "get-interface-information", arguments)?.read(|reply| {
        let mut found = Map::new();
        for (name, port) in physical(reply)? {
            found.insert(name, counted(port));
            found.extend(units(port).map(|(name, unit)| (name, counted(unit))));
        }
        Ok(found.into())
    })
}

fn counted(interface: &Element) -> Counters {
    let count = |group, name| interface.child(group).map_or(-1, |group| group.count_or(name, -1));
    let frames = |name| count("ethernet-mac-statistics", name);
    Counters {
        tx_errors: count("output-error-list", "output-errors"),
        rx_errors: count("input-error-list", "input-errors"),
        tx_discards: count("output-error-list", "output-drops"),
        rx_discards: count("input-error-list", "input-discards"),
        tx_octets: count("traffic-statistics", "output-bytes"),
        rx_octets: count("traffic-statistics", "input-bytes"),
        tx_unicast_packets: frames("output-unicasts"),
        rx_unicast_packets: frames("input-unicasts"),
        tx_multicast_packets: frames("output-multicasts"),
        rx_multicast_packets: frames("input-multicasts"),
        tx_broadcast_packets: frames("output-broadcasts"),
        rx_broadcast_packets: frames("input-broadcasts"),
    }
}
