use proxyhost_sdk::{Map, Result, Value, map};

use super::vrfs;
use crate::fields::Fields;
use crate::model::{Route, append};
use crate::{Device, Query, ask, names};

pub fn get(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let ip = if query.destination_family()? == "ipv6" { "ipv6" } else { "ip" };
    let target = format!("{}{}", query.destination, if query.longer { " longer-prefixes" } else { "" });
    let protocol = match query.protocol.as_str() {
        "" => String::new(),
        "direct" => " connected".into(),
        protocol => format!(" {protocol}"),
    };
    let mut found = Map::new();
    // `show ipv6 route` does not take `vrf all`.
    for vrf in vrfs::names(device)? {
        let reply = ask::json(device, &format!("show {ip} route vrf {vrf} {target}{protocol} detail"))?;
        let routes = reply.read(|reply| routes_of(reply, &vrf))?;
        let is_bgp = |route: &Value| route.optional("routeType").to_ascii_lowercase().contains("bgp");
        let mut bgp = Value::Nil;
        if routes.iter().any(|(_, route)| is_bgp(route)) {
            let reply = ask::json(device, &format!("show {ip} bgp {target} vrf {vrf}"))?;
            bgp = reply.read(|reply| Ok(reply.field("vrfs")?.under(&vrf).clone()))?;
        }
        for (prefix, route) in routes {
            let known = bgp.under("bgpRouteEntries").under(prefix).items("bgpRoutePaths");
            let paths = if is_bgp(route) && !known.is_empty() {
                let local_as = bgp.as_number("asn");
                known.iter().map(|path| bgp_path(path, route, &vrf, local_as)).collect()
            } else {
                next_hops(route, &vrf)
            };
            for path in paths {
                append(&mut found, prefix.into(), path);
            }
        }
    }
    Ok(found.into())
}

/// Older releases do not put IPv6 routes under their VRF.
fn routes_of<'a>(reply: &'a Value, vrf: &str) -> Result<Vec<(&'a str, &'a Value)>> {
    if reply.get("routes").is_some() {
        return reply.entries("routes");
    }
    Ok(reply.field("vrfs")?.under(vrf).entries("routes").unwrap_or_default())
}

fn installed(route: &Value, vrf: &str) -> Route {
    let is_active = !route.under("routingDisabled").is_truthy();
    Route {
        protocol: route.optional("routeType").into(),
        current_active: is_active,
        last_active: is_active,
        selected_next_hop: true,
        preference: route.count_or("preference", 0),
        routing_table: vrf.into(),
        ..Route::default()
    }
}

/// A next hop's address and interface.
fn via(hop: &Value) -> (String, Option<&str>) {
    match hop.string("vtepAddr") {
        Ok(vtep) => (names::ip_or_text(vtep), Some("vxlan1")),
        Err(_) => (names::ip_or_text(hop.optional("nexthopAddr")), hop.string("interface").ok()),
    }
}

/// NAPALM gives None for an interface that the route does not name.
fn leaving_by(interface: Option<&str>, route: Route) -> Value {
    let mut path = Value::from(route).into_map().unwrap_or_default();
    path.insert("outgoing_interface", interface);
    path.into()
}

fn next_hops(route: &Value, vrf: &str) -> Vec<Value> {
    if route.items("vias").is_empty() {
        let next_hop = if route.optional("routeAction") == "drop" { "NULL" } else { "" };
        return vec![Route { next_hop: next_hop.into(), ..installed(route, vrf) }.into()];
    }
    let hops = route.items("vias").iter().map(via);
    hops.map(|(next_hop, interface)| leaving_by(interface, Route { next_hop, ..installed(route, vrf) }))
        .collect()
}

fn bgp_path(path: &Value, route: &Value, vrf: &str, local_as: i64) -> Value {
    let (as_path, detail) = (path.under("asPathEntry"), path.under("routeDetail"));
    let peer = detail.get("peerEntry").unwrap_or(path.under("peerEntry"));
    let protocol_attributes = map! {
        "metric" => route.under("metric"),
        "as_path" => as_path.optional("asPath"),
        "local_preference" => path.under("localPreference"),
        "local_as" => local_as,
        "remote_as" => origin(as_path).unwrap_or(local_as),
        "remote_address" => names::ip_or_text(peer.optional("peerAddr")),
        "preference2" => path.under("weight"),
        "communities" => detail.items("communityList").to_vec(),
    };
    let next_hop = names::ip_or_text(path.optional("nextHop"));
    let hop = route.items("vias").iter().map(via).rfind(|(address, _)| *address == next_hop);
    let is_active = path.under("routeType").under("active").is_truthy();
    let found = Route {
        current_active: is_active,
        last_active: is_active,
        selected_next_hop: is_active,
        next_hop,
        inactive_reason: path.optional("reasonNotBestpath").into(),
        protocol_attributes,
        ..installed(route, vrf)
    };
    leaving_by(hop.and_then(|(_, interface)| interface), found)
}

/// The last AS of a path from outside, which is what NAPALM gives as `remote_as`.
fn origin(as_path: &Value) -> Option<i64> {
    if matches!(as_path.optional("asPathType"), "Internal" | "Local") {
        return None;
    }
    let mut numbers = as_path.optional("asPath").split(|c: char| c != '.' && !c.is_ascii_digit());
    numbers.rfind(|number| !number.is_empty()).map(names::as_or_unknown)
}
