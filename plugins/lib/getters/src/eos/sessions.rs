//! The state of each BGP session, from JSON.

use proxyhost_sdk::{Map, Result, Value, map};

use super::commands;
use crate::fields::Fields;
use crate::model::{Prefixes, Session, branch};
use crate::{Device, Query, ask, names, odd};

pub const INACTIVE: &[&str] = &["bgp inactive"];

pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let summaries = [summary(device, "ip")?, summary(device, "ipv6")?];
    let mut tables = Map::new();
    for command in ["show ip bgp neighbors vrf all", "show ipv6 bgp peers vrf all"] {
        let Some(reply) = ask::unless(INACTIVE, commands::json(device, command))? else { continue };
        reply.read(|reply| {
            for (vrf, listed) in reply.entries("vrfs")? {
                let peers = branch(table(&mut tables, vrf), "peers");
                let rows =
                    listed.items("peerList").iter().map(|peer| Ok((peer.string("peerAddress")?, peer)));
                for (address, peer) in odd::part(rows) {
                    let accepted = summaries.each_ref().map(|summary| accepted(summary, vrf, address));
                    peers.insert(names::ip_or_text(address), session(peer, accepted));
                }
            }
            Ok(())
        })?;
    }
    for (vrf, state) in summaries.iter().flat_map(|summary| summary.members().unwrap_or_default()) {
        table(&mut tables, vrf).insert("router_id", state.optional("routerId"));
    }
    Ok(tables.into())
}

/// One family's summary, by VRF. `family` is `ip` or `ipv6`.
pub fn summary(device: &mut dyn Device, family: &str) -> Result<Value> {
    match ask::unless(INACTIVE, ask::json(device, &format!("show {family} bgp summary vrf all")))? {
        Some(reply) => reply.read(|reply| reply.field("vrfs").cloned()),
        None => Ok(Value::Nil),
    }
}

/// Only a summary says how many of a peer's prefixes were accepted.
pub fn accepted(summary: &Value, vrf: &str, address: &str) -> i64 {
    summary.under(vrf).under("peers").under(address).count_or("prefixAccepted", 0)
}

fn table<'a>(tables: &'a mut Map, vrf: &str) -> &'a mut Map {
    let table = branch(tables, if vrf == "default" { "global" } else { vrf });
    if table.is_empty() {
        *table = map! { "peers" => Map::new(), "router_id" => "" };
    }
    table
}

fn session(peer: &Value, [accepted_ipv4, accepted_ipv6]: [i64; 2]) -> Session {
    let prefixes = |received, accepted_prefixes, sent| Prefixes {
        received_prefixes: peer.count_or(received, -1),
        accepted_prefixes,
        sent_prefixes: peer.count_or(sent, -1),
    };
    let state = peer.optional("state");
    Session {
        local_as: peer.as_number("localAsn"),
        remote_as: peer.as_number("asn"),
        remote_id: peer.optional("routerId").into(),
        is_up: state == "Established",
        is_enabled: state != "Idle" || peer.optional("idleReason") != "Administratively shut down",
        description: peer.optional("description").into(),
        uptime: peer.float_or("establishedTime", -1.0) as i64,
        address_family: map! {
            "ipv4" => prefixes("prefixesReceived", accepted_ipv4, "prefixesSent"),
            "ipv6" => prefixes("v6PrefixesReceived", accepted_ipv6, "v6PrefixesSent"),
        },
    }
}
