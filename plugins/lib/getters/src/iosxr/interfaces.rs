use std::collections::HashMap;

use proxyhost_sdk::{Map, Result, Value};

use super::node::{Node, mac};
use super::yang::Filter;
use super::{Router, Subject};
use crate::model::{Addresses, Counters, Interface};
use crate::{Query, odd};

const STATES: Subject = Subject {
    agent: "<Operational><Interfaces/></Operational>",
    yang: &[Filter(
        "pfi-im-cmd-oper",
        "interfaces",
        "<interfaces><interface><interface-name/><description/></interface></interfaces>\
         <interface-xr><interface><interface-name/><line-state/><state/><mac-address><address/></mac-address>\
         <bandwidth/><mtu/></interface></interface-xr>",
    )],
};
const COUNTERS: Subject = Subject {
    agent: "<Operational><Interfaces><InterfaceTable></InterfaceTable></Interfaces></Operational>",
    yang: &[Filter(
        "pfi-im-cmd-oper",
        "interfaces/interface-xr/interface",
        "<interface-name/><interface-statistics/>",
    )],
};
const ADDRESSES: Subject = Subject {
    agent: "<Operational><IPV4Network></IPV4Network><IPV6Network></IPV6Network></Operational>",
    yang: &[
        Filter("ipv4-io-oper", "ipv4-network/nodes/node/interface-data/vrfs/vrf/details", "<detail/>"),
        Filter(
            "ipv6-ma-oper",
            "ipv6-network/nodes/node/interface-data/vrfs/vrf/global-details",
            "<global-detail/>",
        ),
    ],
};

fn by_name(root: Node<'_>) -> Result<Vec<(&str, Node<'_>)>> {
    let rows = root.all("interfaces/interface-table|interface-xr/interface");
    odd::rows(rows.into_iter().map(|row| Ok((row.key("interface-name")?, row))))
}

pub fn names(router: &mut Router) -> Result<Vec<String>> {
    router.get(&STATES)?.read(|root| Ok(by_name(root)?.into_iter().map(|(name, _)| name.into()).collect()))
}

pub fn get(router: &mut Router, _query: &Query) -> Result<Value> {
    router.get(&STATES)?.read(|root| {
        // YANG has the descriptions in a list of their own.
        let described = root.all("interfaces/interfaces/interface").into_iter();
        let descriptions: HashMap<_, _> =
            described.map(|row| (row.text("interface-name"), row.text("description"))).collect();
        let mut interfaces = Map::new();
        for (name, row) in by_name(root)? {
            let interface = Interface {
                is_up: row.is("line-state", "im-state-up"),
                is_enabled: !row.is("state", "im-state-admin-down"),
                description: descriptions.get(name).copied().unwrap_or(row.text("description")).into(),
                mac_address: mac(row.text("mac-address/address")),
                mtu: row.number("mtu", -1),
                speed: row.float("bandwidth").unwrap_or(0.0) * 1e-3,
                last_flapped: row.float("last-state-transition-time").map_or(-1.0, |nanos| nanos / 1e9),
            };
            interfaces.insert(name, interface);
        }
        Ok(interfaces.into())
    })
}

/// An interface that counts nothing, such as a loopback, is left out.
pub fn counters(router: &mut Router, _query: &Query) -> Result<Value> {
    router.get(&COUNTERS)?.read(|root| {
        let mut interfaces = Map::new();
        for (name, row) in by_name(root)? {
            let Some(statistics) = row.one("interface-statistics") else { continue };
            let count =
                |name| statistics.number(&format!("full-interface-stats|basic-interface-stats/{name}"), -1);
            let counters = Counters {
                tx_errors: count("output-errors"),
                rx_errors: count("input-errors"),
                tx_discards: count("output-drops"),
                rx_discards: count("input-drops"),
                tx_octets: count("bytes-sent"),
                rx_octets: count("bytes-received"),
                tx_unicast_packets: count("packets-sent"),
                rx_unicast_packets: count("packets-received"),
                tx_multicast_packets: count("multicast-packets-sent"),
                rx_multicast_packets: count("multicast-packets-received"),
                tx_broadcast_packets: count("broadcast-packets-sent"),
                rx_broadcast_packets: count("broadcast-packets-received"),
            };
            interfaces.insert(name, counters);
        }
        Ok(interfaces.into())
    })
}

pub fn addresses(router: &mut Router, _query: &Query) -> Result<Value> {
    router.get(&ADDRESSES)?.read(|root| {
        // Each is an interface's name, and a row that has an address.
        let mut rows = Vec::new();
        for (name, detail) in ipv4_details(root) {
            rows.push((name, detail));
            rows.extend(detail.items("secondary-address").into_iter().map(|row| (name, row)));
        }
        let mut addresses = Addresses::default();
        let ipv6 = root.all("ipv6-network/*/node/interface-data/*/vrf/*/global-detail");
        for detail in &ipv6 {
            let name = detail.text("interface-name");
            rows.extend(detail.items("address-list|address").into_iter().map(|row| (name, row)));
        }
        odd::rows(rows.into_iter().map(|(name, row)| {
            addresses.add(name, row.text("primary-address|address"), row.number("prefix-length", -1))
        }))?;
        for detail in ipv6 {
            addresses.family(detail.text("interface-name"), "ipv6");
        }
        Ok(addresses.into())
    })
}

/// The agent lists them by interface, and YANG by card.
fn ipv4_details(root: Node<'_>) -> Vec<(&str, Node<'_>)> {
    let mut details = Vec::new();
    for interface in root.all("ipv4-network/interface-table/interface") {
        details
            .extend(interface.one("*/vrf/detail").map(|detail| (interface.text("interface-name"), detail)));
    }
    for detail in root.all("ipv4-network/nodes/node/interface-data/vrfs/vrf/details/detail") {
        details.push((detail.text("interface-name"), detail));
    }
    details
}
