//! `get_route_to`, in every VRF.

use proxyhost_sdk::{Error, Map, Result, Value};

use crate::cisco::route::{self, BgpPath};
use crate::model::{Route, append};
use crate::scan::{self, expected, first_word, labelled, word_after};
use crate::{Device, Query, ask, names};

const GLOBAL: &str = "default";
const NO_ROUTE: &[&str] = &["not in table", "does not exist"];

pub fn get(device: &mut dyn Device, query: &Query) -> Result<Value> {
    if query.longer {
        return Err(Error::invocation("longer is not supported on IOS"));
    }
    let (address, mask) = route::destination(query)?;
    let mut prefixes = Map::new();
    let mut target = address.to_string();
    if let Some(mask) = mask {
        target += &format!(" {mask}");
        prefixes.insert(&query.destination, Value::List(Vec::new()));
    }
    let mut tables = super::vrfs::with_ipv4(device)?;
    tables.push(GLOBAL.into());
    for table in &tables {
        let vrf = if table == GLOBAL { String::new() } else { format!(" vrf {table}") };
        let reply = ask::unless(NO_ROUTE, ask::text(device, &format!("show ip route{vrf} {target}")))?;
        let Some(reply) = reply else { continue };
        let Some((found, protocol)) = reply.read(|text| entry(text))? else { continue };
        let prefix = if mask.is_some() { &query.destination } else { found };
        if !prefixes.contains(prefix) {
            prefixes.insert(prefix, Value::List(Vec::new()));
        }
        if !["", protocol].contains(&query.protocol.as_str()) {
            continue;
        }
        let attributes =
            if protocol == "bgp" { bgp_attributes(device, table, &query.destination)? } else { Map::new() };
        for next_hop in next_hops(&reply.body) {
            let route = Route {
                protocol: protocol.into(),
                routing_table: table.clone(),
                protocol_attributes: attributes.clone(),
                ..next_hop
            };
            append(&mut prefixes, prefix.into(), route.into());
        }
    }
    Ok(prefixes.into())
}

/// The prefix and the protocol of a table's entry, if it has one.
fn entry(text: &str) -> Result<Option<(&str, &str)>> {
    if let Some(protocol) = word_after(text, "Known via \"") {
        let prefix = word_after(text, "Routing entry for ").unwrap_or_default();
        return Ok(Some((prefix, protocol.trim_end_matches('"'))));
    }
    // A classful network gives a list of its subnets, and a switch that does not route gives its gateway.
    let is_known = ["Routing entry for ", "Routing Table:", "Default gateway is ", "not in table"];
    if text.trim().is_empty() || is_known.iter().any(|words| text.contains(words)) {
        return Ok(None);
    }
    Err(expected("a routing entry", text))
}

fn next_hops(text: &str) -> Vec<Route> {
    let blocks = text.split_once("Routing Descriptor Blocks:").map_or("", |(_, blocks)| blocks);
    let mut routes = Vec::new();
    let mut hop = "";
    for line in blocks.lines() {
        let Some(metric) = word_after(line, "Route metric is ") else {
            hop = line.trim_start_matches([' ', '*']);
            continue;
        };
        routes.push(Route {
            current_active: true,
            last_active: true,
            selected_next_hop: true,
            age: scan::word_before(hop, " ago").map_or(-1, scan::seconds),
            // The other form is `directly connected`.
            next_hop: names::ip(first_word(hop)).unwrap_or_default(),
            outgoing_interface: names::interface(word_after(hop, ", via ").unwrap_or_default()),
            // As in NAPALM, this is the metric and not the distance.
            preference: scan::number_or_unknown(metric),
            ..Route::default()
        });
    }
    routes
}

/// Those of the best path.
fn bgp_attributes(device: &mut dyn Device, table: &str, destination: &str) -> Result<Map> {
    let show = if table == GLOBAL { "show ip bgp".into() } else { format!("show ip bgp vpnv4 vrf {table}") };
    let Some(reply) = ask::unless(NO_ROUTE, ask::text(device, &format!("{show} {destination}")))? else {
        return Ok(Map::new());
    };
    let Some((path, is_external)) = best_path(&reply.body) else { return Ok(Map::new()) };
    let protocols = ask::text(device, "show ip protocols | include bgp")?;
    let local_as =
        word_after(&protocols.body, "\"bgp ").map_or(-1, |word| names::as_or_unknown(word.trim_matches('"')));
    let remote_as = match path.peer_as(device, |peer| format!("{show} neighbors | include is {peer}"))? {
        Some(number) => number,
        // The next hop is no peer in this table, as with a route that comes from another VRF.
        None if is_external => path.first_as(),
        None => local_as,
    };
    Ok(path.attributes(local_as, remote_as))
}

/// The best path, and whether it is external.
fn best_path(text: &str) -> Option<(BgpPath<'_>, bool)> {
    // A path's AS numbers stand on the line above its next hop, and so end the section before it.
    let mut as_path = text.lines().take_while(|line| !route::is_next_hop(line)).last()?;
    for section in scan::sections(text, "a path", route::is_next_hop).ok()? {
        let has = |flag| labelled(section, "Origin ").flat_map(|line| line.split(", ")).any(|it| it == flag);
        if has("best") {
            let mut path = BgpPath::new(as_path, section);
            path.communities.extend(labelled(section, "Extended Community:").flat_map(str::split_whitespace));
            return Some((path, has("external")));
        }
        as_path = section.lines().last()?;
    }
    None
}
