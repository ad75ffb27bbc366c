//! The routes to a prefix, in the default VRF.

use std::net::IpAddr;

use proxyhost_sdk::{Error, Map, Result, Value};

use super::node::Node;
use super::yang::{self, Filter};
use super::{Router, Trees, Via, agent, nest};
use crate::model::{Route, append};
use crate::{Query, ask};

struct Prefix {
    address: IpAddr,
    length: Option<u8>,
}

impl Prefix {
    fn parse(text: &str) -> Option<Self> {
        match text.split_once('/') {
            Some((address, length)) => {
                Some(Self { address: address.parse().ok()?, length: Some(length.parse().ok()?) })
            }
            None => Some(Self { address: text.parse().ok()?, length: None }),
        }
    }

    /// The keys of its row, under these names.
    fn keys(&self, address: &str, length: &str) -> String {
        let length = self.length.map(|bits| nest(length, &bits.to_string()));
        nest(address, &self.address.to_string()) + &length.unwrap_or_default()
    }

    fn family(&self) -> &'static str {
        if self.address.is_ipv4() { "IPv4" } else { "IPv6" }
    }
}

pub fn get(router: &mut Router, query: &Query) -> Result<Value> {
    if query.longer {
        return Err(Error::invocation("IOS XR is asked for one prefix, so longer=True is refused"));
    }
    let Some(prefix) = Prefix::parse(&query.destination) else {
        return Err(Error::invocation(format!("destination must be a prefix, not {:?}", query.destination)));
    };
    let trees =
        if router.via == Via::Agent { ask_agent(router, &prefix)? } else { ask_yang(router, &prefix)? };
    let wanted = if query.protocol == "direct" { "connected" } else { &query.protocol };
    let mut routes = Map::new();
    for row in trees.root().all("rib|ipv6-rib/*/vrf/*/af/*/saf/*/*/route-table|routes/route") {
        if wanted.is_empty() || row.is("protocol-name", wanted) {
            let network = format!("{}/{}", row.address("prefix"), row.text("prefix-length-xr|prefix-length"));
            for (at, path) in paths(row).into_iter().enumerate() {
                append(&mut routes, network.as_str().into(), route(row, path, at == 0).into());
            }
        }
    }
    Ok(routes.into())
}

fn paths(row: Node<'_>) -> Vec<Node<'_>> {
    row.all("route-path/entry|ipv4-rib-edm-path|ipv6-rib-edm-path")
}

fn route(row: Node, path: Node, is_first: bool) -> Route {
    Route {
        protocol: row.text("protocol-name").to_ascii_lowercase(),
        current_active: is_first,
        age: row.number("route-age", -1),
        next_hop: path.address("address"),
        outgoing_interface: path.string("interface-name"),
        preference: row.number("priority", -1),
        routing_table: "default".into(),
        ..Route::default()
    }
}

fn ask_agent(router: &mut Router, prefix: &Prefix) -> Result<Trees> {
    let rib = if prefix.address.is_ipv4() { "RIB" } else { "IPV6_RIB" };
    let request = |table: &str| {
        let steps = [
            (format!("Operational/{rib}/VRFTable/VRF"), nest("VRFName", "default")),
            ("AFTable/AF".into(), nest("AFName", prefix.family())),
            ("SAFTable/SAF".into(), nest("SAFName", "Unicast")),
            (format!("IP_RIBRouteTable/{table}"), nest("RouteTableName", "default")),
            ("RouteTable/Route".into(), prefix.keys("Address", "PrefixLength")),
        ];
        steps
            .iter()
            .rev()
            .fold(String::new(), |inner, (path, keys)| nest(path, &(nest("Naming", keys) + &inner)))
    };
    // The table's element has one name or the other, depending on the release.
    match ask::unless(ask::REFUSED, agent::get(router.device, &request("IP_RIBRoute")))? {
        Some(trees) => Ok(trees),
        None => agent::get(router.device, &request("IP_RIBRouteTableName")),
    }
}

fn ask_yang(router: &mut Router, prefix: &Prefix) -> Result<Trees> {
    let (model, rib) =
        if prefix.address.is_ipv4() { ("ip-rib-ipv4-oper", "rib") } else { ("ip-rib-ipv6-oper", "ipv6-rib") };
    let steps = [
        ("vrfs/vrf", nest("vrf-name", "default")),
        ("afs/af", nest("af-name", prefix.family())),
        ("safs/saf", nest("saf-name", "Unicast")),
        ("ip-rib-route-table-names/ip-rib-route-table-name", nest("route-table-name", "default")),
        ("routes/route", prefix.keys("address", "prefix-length")),
    ];
    let selection =
        steps.into_iter().rev().fold(String::new(), |inner, (path, keys)| nest(path, &(keys + &inner)));
    yang::get(router.device, &[Filter(model, rib, &selection)])
}
