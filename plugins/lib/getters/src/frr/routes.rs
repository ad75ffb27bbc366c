use proxyhost_sdk::{Map, Result, Value, map};

use super::vrfs;
use crate::fields::Fields;
use crate::model::{Route, append};
use crate::{Device, Query, ask, names, odd, scan};

pub fn get(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let family = query.destination_family()?;
    let (ip, host_length) = if family == "ipv6" { ("ipv6", "/128") } else { ("ip", "/32") };
    let mut target = query.destination.clone();
    if query.longer {
        target.extend([if target.contains('/') { "" } else { host_length }, " longer-prefixes"]);
    }
    let protocol = if query.protocol == "direct" { "connected" } else { &query.protocol };
    let mut found = Map::new();
    // With `vrf all`, some releases print one document for each VRF.
    for vrf in vrfs::listed(device)?.into_iter().filter(|vrf| vrf.is_active) {
        let Some(name) = odd::value(scan::safe_word(&vrf.name).map(Some), None) else { continue };
        let reply = ask::json(device, &format!("show {ip} route vrf {name} {target}"))?;
        let mut bgp = Bgp { command: format!("show bgp vrf {name} {family} unicast"), local_as: None };
        for (prefix, entries) in reply.read(table)? {
            for entry in entries.iter().filter(|entry| ["", entry.optional("protocol")].contains(&protocol)) {
                let route = installed(entry, name);
                let mut paths = Vec::new();
                if route.protocol == "bgp" {
                    paths = bgp.paths(device, prefix, entry, &route)?;
                }
                if paths.is_empty() {
                    paths = next_hops(entry, route);
                }
                for path in paths {
                    append(&mut found, prefix.into(), path.into());
                }
            }
        }
    }
    Ok(found.into())
}

/// Each prefix, with zebra's entry for each protocol that knows it.
fn table(reply: &Value) -> Result<Vec<(&str, &[Value])>> {
    // Older releases print nothing if there is no route.
    if reply.is_nil() {
        return Ok(Vec::new());
    }
    odd::rows(reply.members()?.into_iter().map(|(prefix, _)| {
        names::ip(prefix.split('/').next().unwrap_or_default())?;
        Ok((scan::safe_word(prefix)?, reply.items(prefix)))
    }))
}

fn installed(entry: &Value, vrf: &str) -> Route {
    let is_active = entry.under("selected").is_truthy();
    Route {
        protocol: entry.optional("protocol").into(),
        current_active: is_active,
        last_active: is_active,
        age: scan::seconds(entry.optional("uptime")),
        preference: entry.count_or("distance", 0),
        routing_table: vrf.into(),
        ..Route::default()
    }
}

/// A recursive next hop is followed by those that it resolves to, which stand in for it.
fn next_hops(entry: &Value, route: Route) -> Vec<Route> {
    let hops = entry.items("nexthops").iter().filter(|hop| !hop.under("recursive").is_truthy());
    let paths = hops.map(|hop| Route {
        next_hop: hop.optional("ip").into(),
        outgoing_interface: hop.optional("interfaceName").into(),
        selected_next_hop: route.current_active && hop.under("active").is_truthy(),
        ..route.clone()
    });
    let paths: Vec<_> = paths.collect();
    if paths.is_empty() { vec![route] } else { paths }
}

/// One family's BGP table in one VRF. zebra has only the best paths, without their attributes.
struct Bgp {
    command: String,
    local_as: Option<i64>,
}

impl Bgp {
    fn local_as(&mut self, device: &mut dyn Device) -> Result<i64> {
        if let Some(known) = self.local_as {
            return Ok(known);
        }
        let summary = ask::json(device, &format!("{} summary", self.command))?.body;
        Ok(*self.local_as.insert(summary.get("as").map_or(-1, |_| summary.as_number("as"))))
    }

    fn paths(
        &mut self,
        device: &mut dyn Device,
        prefix: &str,
        entry: &Value,
        route: &Route,
    ) -> Result<Vec<Route>> {
        let local_as = self.local_as(device)?;
        let known = ask::json(device, &format!("{} {prefix}", self.command))?.body;
        Ok(known.items("paths").iter().map(|path| bgp_path(path, entry, route, local_as)).collect())
    }
}

fn bgp_path(path: &Value, entry: &Value, route: &Route, local_as: i64) -> Route {
    let peer = path.under("peer");
    // A path that has crossed no AS shows as `Local`.
    let as_path = path.under("aspath").optional("string").trim_start_matches("Local");
    let neighbor_as = scan::first_word(as_path).trim_matches(['(', ')']);
    let is_external = peer.optional("type").ends_with("external");
    let protocol_attributes = map! {
        "metric" => path.count_or("metric", 0),
        "as_path" => as_path,
        "local_preference" => path.count_or("locPrf", -1),
        "local_as" => local_as,
        "remote_as" => if is_external { names::as_or_unknown(neighbor_as) } else { local_as },
        "remote_address" => peer.optional("peerId"),
        "preference2" => path.count_or("weight", 0),
        "communities" => path.under("community").items("list").to_vec(),
    };
    let hops = path.items("nexthops");
    let hop = hops.iter().find(|hop| hop.under("used").is_truthy()).or(hops.first());
    let next_hop = hop.map_or("", |hop| hop.optional("ip"));
    // A recursive next hop has no interface, and the one that follows it has.
    let resolved = entry.items("nexthops").iter().skip_while(|hop| hop.optional("ip") != next_hop);
    let interface = resolved.map(|hop| hop.optional("interfaceName")).find(|name| !name.is_empty());
    let is_chosen =
        path.under("bestpath").under("overall").is_truthy() || path.under("multipath").is_truthy();
    let is_active = route.current_active && is_chosen;
    Route {
        current_active: is_active,
        last_active: is_active,
        selected_next_hop: is_active,
        next_hop: next_hop.into(),
        outgoing_interface: interface.unwrap_or_default().into(),
        protocol_attributes,
        ..route.clone()
    }
}
