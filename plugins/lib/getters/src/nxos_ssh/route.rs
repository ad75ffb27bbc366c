//! `get_route_to`, in every VRF.

use proxyhost_sdk::{Map, Result, Value};

use crate::cisco::route::{self, BgpPath};
use crate::model::{Route, append};
use crate::scan::{self, after, expected, first_word, labelled, word_after};
use crate::{Device, Query, ask, names, odd};

const HEADING: &str = "IP Route Table for VRF ";

pub fn get(device: &mut dyn Device, query: &Query) -> Result<Value> {
    route::destination(query)?;
    let longer = if query.longer { " longer-prefixes" } else { "" };
    let reply = ask::text(device, &format!("show ip route vrf all {}{longer}", query.destination))?;
    let mut prefixes = Map::new();
    for table in
        reply.read(|text| scan::sections(text, "a routing table", |line| line.starts_with(HEADING)))?
    {
        let vrf = word_after(table, HEADING).unwrap_or_default().trim_matches('"');
        // A table without the route has only its heading and a legend.
        for entry in scan::sections(table, "a route", |line| line.contains(", ubest/")).unwrap_or_default() {
            let prefix = first_word(entry);
            if !prefixes.contains(prefix) {
                prefixes.insert(prefix, Value::List(Vec::new()));
            }
            let mut routes = next_hops(entry, vrf);
            routes.retain(|route| query.protocol.is_empty() || query.protocol == route.protocol);
            add_bgp_attributes(device, &mut routes, vrf, prefix)?;
            for route in routes {
                append(&mut prefixes, prefix.into(), route.into());
            }
        }
    }
    Ok(prefixes.into())
}

fn next_hops(entry: &str, vrf: &str) -> Vec<Route> {
    let lines = entry.lines().filter(|line| line.trim_start_matches([' ', '*']).starts_with("via "));
    odd::value(odd::rows(lines.map(|line| next_hop(line, vrf))), Vec::new())
}

/// From a line such as `*via 192.0.2.1%blue, Eth1/1, [110/20], 1d02h, ospf-1, intra`.
fn next_hop(line: &str, vrf: &str) -> Result<Route> {
    let (way, rest) = after(line, "via ").and_then(|rest| rest.split_once('[')).unwrap_or_default();
    let [cost, age, source, ..] = rest.split(", ").collect::<Vec<_>>()[..] else {
        return Err(expected("a next hop", line));
    };
    let is_used = line.trim_start().starts_with('*');
    let mut route = Route {
        protocol: first_word(source).split('-').next().unwrap_or_default().into(),
        current_active: is_used,
        last_active: is_used,
        selected_next_hop: is_used,
        age: scan::seconds(age),
        // As in NAPALM, this is the metric and not the distance.
        preference: scan::number_or_unknown(after(cost, "/").unwrap_or_default().trim_end_matches(']')),
        routing_table: vrf.into(),
        ..Route::default()
    };
    for part in way.split([',', ' ']).filter(|part| !part.is_empty()) {
        match names::ip(part.split('%').next().unwrap_or_default()) {
            Ok(address) => route.next_hop = address,
            Err(_) => route.outgoing_interface = names::interface(part),
        }
    }
    Ok(route)
}

/// Gives the attributes of BGP's best path to the routes that come from that path.
fn add_bgp_attributes(device: &mut dyn Device, routes: &mut [Route], vrf: &str, prefix: &str) -> Result<()> {
    let is_bgp = |route: &Route| route.protocol == "bgp";
    if !routes.iter().any(is_bgp) || scan::safe_word(vrf).and(scan::safe_word(prefix)).is_err() {
        return Ok(());
    }
    let reply = ask::text(device, &format!("show ip bgp vrf {vrf} {prefix}"))?;
    let Some(text) = reply.body.split("Path type: ").skip(1).find(|path| path.contains("is best path"))
    else {
        return Ok(());
    };
    let (kind, path) = (first_word(text), bgp_path(text));
    let process = ask::text(device, "show bgp process | include \"BGP Protocol Tag\"")?;
    let local_as = word_after(&process.body, ":").map_or(-1, names::as_or_unknown);
    let peers = |peer: &str| format!("show ip bgp neighbors vrf {vrf} | include \"is {peer}\"");
    let remote_as = match (path.peer_as(device, peers)?, kind) {
        (Some(number), _) => number,
        (None, "external") => path.first_as(),
        (None, "internal") => local_as,
        (None, _) => 0,
    };
    // A route that is leaked from another VRF has the next hops that it has there.
    let is_own = ["redist", "local"].contains(&kind);
    for route in
        routes.iter_mut().filter(|route| is_bgp(route) && (is_own || route.next_hop == path.next_hop))
    {
        route.protocol_attributes = path.attributes(local_as, remote_as);
    }
    Ok(())
}

fn bgp_path(text: &str) -> BgpPath<'_> {
    // As in `AS-Path: 64500 64501 , path sourced external to AS`.
    let as_path = labelled(text, "AS-Path:").next().filter(|path| !path.starts_with("NONE"));
    let mut path = BgpPath::new(as_path.unwrap_or_default(), text);
    // Extended communities follow their label on its line, or have a line each.
    if let Some((_, rest)) = text.split_once("Extcommunity:") {
        let mut lines = rest.lines();
        path.communities.extend(lines.next().unwrap_or_default().split_whitespace());
        path.communities.extend(lines.take_while(|line| line.starts_with("          ")).map(str::trim));
    }
    path
}
