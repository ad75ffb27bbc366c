use proxyhost_sdk::{Map, Result, Value};

use crate::fields::Fields;
use crate::model::{Peer, Prefixes, Session, branch, peers_by_table};
use crate::{Device, Query, ask, odd};

/// Hands `visit` each peer's table, its address or interface, and its fields.
fn each_peer(device: &mut dyn Device, mut visit: impl FnMut(&str, &str, &Value)) -> Result<()> {
    let reply = ask::unless(&["bgpd is not running"], ask::json(device, "show bgp vrf all neighbors"))?;
    let Some(reply) = reply.filter(|reply| !reply.body.is_nil()) else { return Ok(()) };
    reply.read(|reply| {
        let tables = reply.members()?.into_iter().map(|(vrf, table)| Ok((vrf, table.members()?)));
        for (vrf, members) in odd::rows(tables)? {
            // The VRF's own name and ID stand among its peers.
            for (name, peer) in members.into_iter().filter(|(_, peer)| peer.as_map().is_some()) {
                visit(if vrf == "default" { "global" } else { vrf }, name, peer);
            }
        }
        Ok(())
    })
}

pub fn sessions(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let mut tables = Map::new();
    each_peer(device, |vrf, name, peer| {
        let table = branch(&mut tables, vrf);
        table.insert("router_id", peer.optional("localRouterId"));
        branch(table, "peers").insert(name, session(peer));
    })?;
    Ok(tables.into())
}

fn families(peer: &Value) -> Vec<(&str, &Value)> {
    peer.entries("addressFamilyInfo").unwrap_or_default()
}

/// With `remote-as internal`, the number is 0 until the session has been up.
fn remote_as(peer: &Value) -> i64 {
    match peer.as_number("remoteAs") {
        0 if peer.under("nbrInternalLink").is_truthy() => peer.as_number("localAs"),
        number => number,
    }
}

fn seconds(peer: &Value, key: &str) -> Option<i64> {
    peer.under(key).as_i64().map(|milliseconds| milliseconds / 1000)
}

fn session(peer: &Value) -> Session {
    let address_family = families(peer).into_iter().map(|(name, family)| {
        // FRR does not count the prefixes that a policy rejects.
        let prefixes = Prefixes {
            received_prefixes: -1,
            accepted_prefixes: family.count_or("acceptedPrefixCounter", 0),
            sent_prefixes: family.count_or("sentPrefixCounter", 0),
        };
        (if matches!(name, "ipv4Unicast" | "ipv6Unicast") { &name[..4] } else { name }, prefixes)
    });
    Session {
        local_as: peer.as_number("localAs"),
        remote_as: remote_as(peer),
        remote_id: peer.optional("remoteRouterId").into(),
        is_up: peer.optional("bgpState") == "Established",
        is_enabled: !peer.under("adminShutDown").is_truthy(),
        description: peer.optional("nbrDesc").into(),
        uptime: seconds(peer, "bgpTimerUpMsec").unwrap_or(-1),
        address_family: address_family.collect(),
    }
}

pub fn detail(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let mut peers = Vec::new();
    each_peer(device, |vrf, name, peer| {
        if query.wants_neighbor(name) {
            peers.push(details(vrf, name, peer));
        }
    })?;
    Ok(peers_by_table(peers))
}

fn details(vrf: &str, name: &str, peer: &Value) -> Peer {
    let families: Vec<&Value> = families(peer).into_iter().map(|(_, family)| family).collect();
    let total =
        |key| families.iter().map(|family| family.count_or(key, 0).max(0)).fold(0, i64::saturating_add);
    let policy = |key| families.iter().find_map(|family| family.string(key).ok()).unwrap_or_default().into();
    let mut settings = families.iter().flat_map(|family| family.members().unwrap_or_default());
    let messages = |key| peer.under("messageStats").count_or(key, -1);
    let (holdtime, keepalive) =
        (seconds(peer, "bgpTimerHoldTimeMsecs"), seconds(peer, "bgpTimerKeepAliveIntervalMsecs"));
    Peer {
        up: peer.optional("bgpState") == "Established",
        local_as: peer.as_number("localAs"),
        remote_as: remote_as(peer),
        router_id: peer.optional("remoteRouterId").into(),
        routing_table: vrf.into(),
        local_address: peer.optional("hostLocal").replace("Unknown", ""),
        local_address_configured: peer.under("updateSource").is_truthy(),
        local_port: peer.count_or("portLocal", -1),
        remote_address: name.into(),
        remote_port: peer.count_or("portForeign", -1),
        multihop: peer.count_or("externalBgpNbrMaxHopsAway", 1) > 1,
        remove_private_as: settings.any(|(key, _)| key.starts_with("privateAsNums")),
        import_policy: policy("routeMapForIncomingAdvertisements"),
        export_policy: policy("routeMapForOutgoingAdvertisements"),
        input_messages: messages("totalRecv"),
        output_messages: messages("totalSent"),
        input_updates: messages("updatesRecv"),
        output_updates: messages("updatesSent"),
        messages_queued_out: messages("depthOutq"),
        connection_state: peer.optional("bgpState").into(),
        last_event: peer.optional("lastResetDueTo").into(),
        holdtime: holdtime.unwrap_or(-1),
        configured_holdtime: seconds(peer, "bgpTimerConfiguredHoldTimeMsecs").or(holdtime).unwrap_or(-1),
        keepalive: keepalive.unwrap_or(-1),
        configured_keepalive: seconds(peer, "bgpTimerConfiguredKeepAliveIntervalMsecs")
            .or(keepalive)
            .unwrap_or(-1),
        flap_count: peer.count_or("connectionsDropped", -1),
        active_prefix_count: -1,
        received_prefix_count: -1,
        accepted_prefix_count: total("acceptedPrefixCounter"),
        suppressed_prefix_count: -1,
        advertised_prefix_count: total("sentPrefixCounter"),
        ..Peer::default()
    }
}
