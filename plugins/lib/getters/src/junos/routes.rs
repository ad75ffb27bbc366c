use proxyhost_sdk::xml::Element;
use proxyhost_sdk::{Map, Result, Value, map};

use super::reply::{JunosElement, rpc};
use crate::model::{Route, append};
use crate::xml::Elements;
use crate::{Device, Query, names, odd};

/// Junos lists the longer prefixes within a prefix whether or not `longer` asks for them.
pub fn get(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let protocol = if query.protocol == "connected" { "direct" } else { &query.protocol };
    let mut arguments = "<extensive/>".to_owned();
    for (name, value) in [("destination", &*query.destination), ("protocol", protocol)] {
        if !value.is_empty() {
            arguments += &format!("<{name}>{value}</{name}>");
        }
    }
    rpc(device, "get-route-information", &arguments)?.read(|reply| {
        let mut found = Map::new();
        for table in reply.rows("route-information", "route-table")? {
            let name = table.field("table-name");
            for (prefix, route) in odd::part(table.children("rt").map(|route| Ok((prefix(route)?, route)))) {
                for path in route.children("rt-entry").flat_map(|entry| paths(entry, &name)) {
                    append(&mut found, prefix.as_str().into(), path.into());
                }
            }
        }
        Ok(found.into())
    })
}

fn prefix(route: &Element) -> Result<String> {
    let destination = route.required("rt-destination")?;
    match route.text_at("rt-prefix-length") {
        Some(length) => Ok(format!("{destination}/{length}")),
        None => Ok(destination),
    }
}

/// One for each next hop. A route that has none, such as one that discards, still gives one.
fn paths(entry: &Element, table: &str) -> Vec<Route> {
    let route = Route {
        protocol: entry.field("protocol-name"),
        current_active: entry.child("current-active").is_some(),
        last_active: entry.child("last-active").is_some(),
        age: entry.child("age").and_then(Element::seconds).map_or(-1, i64::from),
        preference: entry.count_or("preference", -1),
        inactive_reason: entry.field("inactive-reason"),
        routing_table: table.into(),
        protocol_attributes: attributes(entry),
        ..Route::default()
    };
    if entry.child("nh").is_none() {
        return vec![route];
    }
    let paths = entry.children("nh").map(|hop| Route {
        next_hop: hop.field("to"),
        outgoing_interface: hop.first_field(&["via", "nh-local-interface"]),
        selected_next_hop: hop.child("selected-next-hop").is_some(),
        ..route.clone()
    });
    paths.collect()
}

/// As in NAPALM, an attribute that the route lacks is None.
fn attributes(entry: &Element) -> Map {
    let number = |name| entry.child(name).map(|_| entry.count_or(name, -1));
    let as_number = |name| entry.text_at(name).map(names::as_or_unknown);
    match entry.field("protocol-name").as_str() {
        "BGP" => map! {
            "as_path" => entry.text_at("as-path").map(as_path),
            "local_as" => as_number("local-as"),
            "remote_as" => as_number("peer-as"),
            "local_preference" => number("local-preference"),
            "communities" => Some(entry.fields("communities/community")).filter(|all| !all.is_empty()),
            "preference2" => number("preference2"),
            "remote_address" => entry.text_at("peer-id"),
            "metric" => number("metric"),
            "metric2" => number("metric2"),
        },
        "IS-IS" => {
            map! { "local_as" => as_number("local-as"), "metric" => number("metric"), "level" => number("rt-isis-level") }
        }
        _ => Map::new(),
    }
}

/// From `AS path: 64501 64502 I`, where remarks may follow the code of the origin.
fn as_path(text: &str) -> String {
    let words = text.trim_start_matches("AS path:").split_whitespace();
    words.take_while(|word| !["I", "E", "?"].contains(word)).collect::<Vec<_>>().join(" ")
}
