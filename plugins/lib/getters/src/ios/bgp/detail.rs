//! `get_bgp_neighbors_detail`.

use std::collections::HashMap;

use proxyhost_sdk::{Result, Value};

use super::{FAMILY, NOT_ACTIVE, peer_sections, routing_table, summaries};
use crate::cisco::bgp_summary::Row;
use crate::model::{Peer, peers_by_table};
use crate::scan::{self, after, count_or_unknown, expected, labelled, pair, word_after};
use crate::{Device, Query, ask, names, odd};

pub fn get(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let Some(reply) = ask::unless(&[NOT_ACTIVE], ask::text(device, "show ip bgp all sum"))? else {
        return Ok(peers_by_table(Vec::new()));
    };
    let mut peers = Vec::new();
    for (family, summary) in reply.read(|text| summaries(text))? {
        // Several VRFs may each have a peer at one address, and the command shows them all.
        let mut turns: HashMap<&str, usize> = HashMap::new();
        for row in summary.rows.iter().filter(|row| query.wants_neighbor(&row.address)) {
            let turn = turns.entry(row.shown_address).or_default();
            let command = format!("show ip bgp {} neigh {}", family_words(family), row.shown_address);
            // A peer may have gone since the summary.
            let asked = ask::unless(&["no such neighbor"], ask::text(device, &command));
            let Some(details) = odd::of_row(asked)?.transpose() else { continue };
            let read = |text: &String| {
                let section = peer_sections(text)?.get(*turn).copied();
                let section = section.ok_or_else(|| expected("a BGP neighbour", text))?;
                Ok(Peer { local_as: summary.local_as, ..parse_peer(section, family, row) })
            };
            peers.push(details.and_then(|details| details.read(read)));
            *turn += 1;
        }
    }
    Ok(peers_by_table(odd::rows(peers)?))
}

/// How a command names an address family.
fn family_words(family: &str) -> String {
    match family {
        "VPNv4 Unicast" => "vpnv4 all".into(),
        "VPNv6 Unicast" => "vpnv6 unicast all".into(),
        "MVPNv4 Unicast" => "ipv4 mvpn all".into(),
        "MVPNv6 Unicast" => "ipv6 mvpn all".into(),
        "VPNv4 Flowspec" => "ipv4 flowspec".into(),
        "VPNv6 Flowspec" => "ipv6 flowspec".into(),
        "L2VPN E-VPN" => "l2vpn evpn".into(),
        _ => family.to_ascii_lowercase(),
    }
}

fn parse_peer(text: &str, family_name: &str, row: &Row) -> Peer {
    let mut parts = text.split(FAMILY);
    let session = parts.next().unwrap_or_default();
    let family =
        parts.clone().find(|part| part.starts_with(family_name)).or(parts.next()).unwrap_or_default();
    let word = |text, label| word_after(text, label).unwrap_or_default().to_owned();
    let inbound = |label| labelled(family, label).find_map(|rest| scan::words(rest).get(1)?.parse().ok());

    let state = word_after(session, "BGP state = ").unwrap_or_default();
    let (output_messages, input_messages) = pair(session, "Total:");
    let (output_updates, input_updates) = pair(session, "Updates:");
    let (advertised, accepted) = pair(family, "Prefixes Current:");
    let (_, denied) = pair(family, "Total:");
    let timers = after(session, "Last read ").unwrap_or_default();
    let four_octets = after(session, "Four-octets ASN Capability:");
    Peer {
        up: state == "Established",
        remote_as: row.remote_as,
        router_id: word(session, "remote router ID "),
        routing_table: routing_table(text).into(),
        local_address: names::ip_or_text(&word(text, "Local host: ")),
        local_address_configured: text.contains("(peering address in same link)"),
        local_port: count_or_unknown(text, "Local port: "),
        remote_address: row.address.clone(),
        remote_port: count_or_unknown(text, "Foreign port: "),
        multipath: inbound("Used as multipath:").is_some_and(|paths| paths > 0),
        import_policy: word(family, "Route map for incoming advertisements is "),
        export_policy: word(family, "Route map for outgoing advertisements is "),
        input_messages,
        output_messages,
        input_updates,
        output_updates,
        messages_queued_out: row.queued,
        connection_state: state.into(),
        last_event: after(text, "Last reset ").filter(|reset| *reset != "never").unwrap_or_default().into(),
        suppress_4byte_as: four_octets.is_some_and(|state| state != "advertised and received"),
        holdtime: count_or_unknown(timers, "hold time is "),
        keepalive: count_or_unknown(timers, "keepalive interval is "),
        active_prefix_count: inbound("Used as bestpath:").unwrap_or(0),
        received_prefix_count: accepted.saturating_add(denied),
        accepted_prefix_count: accepted,
        suppressed_prefix_count: denied,
        advertised_prefix_count: advertised,
        flap_count: count_or_unknown(after(text, "Connections established ").unwrap_or_default(), "dropped "),
        ..Peer::default()
    }
}
