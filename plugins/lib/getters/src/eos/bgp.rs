//! Many releases have a peer's details as text alone.

use proxyhost_sdk::{Result, Value};

use super::{commands, sessions};
use crate::model::{Peer, peers_by_table};
use crate::scan::{self, count_or_unknown, first_word, labelled, pair, word_after};
use crate::{Device, Query, ask, names};

pub fn detail(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let address = &query.neighbor_address;
    let mut peers = Vec::new();
    for (family, noun) in [("ip", "neighbors"), ("ipv6", "peers")] {
        if !address.is_empty() && address.contains(':') != (family == "ipv6") {
            continue;
        }
        let command = format!("show {family} bgp {noun} {address}");
        let reply = commands::text(device, &format!("{} vrf all", command.trim_end()));
        let Some(reply) = ask::unless(sessions::INACTIVE, reply)? else { continue };
        let mut found = reply.read(|text| {
            let sections =
                scan::sections(text, "a BGP neighbour", |line| line.starts_with("BGP neighbor is "))?;
            Ok(sections.into_iter().map(parse_peer).collect::<Vec<_>>())
        })?;
        if found.is_empty() {
            continue;
        }
        let summary = sessions::summary(device, family)?;
        for peer in &mut found {
            peer.accepted_prefix_count =
                sessions::accepted(&summary, &peer.routing_table, &peer.remote_address);
        }
        peers.append(&mut found);
    }
    Ok(peers_by_table(peers))
}

fn parse_peer(text: &str) -> Peer {
    let line = |label| labelled(text, label).next().unwrap_or_default();
    let word = |label| first_word(line(label)).to_owned();
    let timers = |label| {
        let Some(rest) = labelled(text, label).next() else { return (0, 0) };
        (scan::number_or_unknown(first_word(rest)), count_or_unknown(rest, "keepalive interval is "))
    };

    let state = line("BGP state is ");
    let identity = line("BGP version ");
    let (holdtime, keepalive) = timers("Hold time is ");
    let (configured_holdtime, configured_keepalive) = timers("Configured hold time is ");
    let (output_messages, input_messages) = pair(text, "Total messages:");
    let (output_updates, input_updates) = pair(text, "Updates:");
    let (ipv4, ipv6) = (pair(text, "IPv4 Unicast:"), pair(text, "IPv6 Unicast:"));
    let local_address = names::ip(&word("Local TCP address is ")).unwrap_or_default();
    // The multi-agent routing model shows the socket's queue, as `USED/SIZE`.
    let queue = word_after(text, "OutQ depth is ").or(line("Send-Q:").split('/').next());
    Peer {
        up: first_word(state) == "Established",
        local_as: names::as_or_unknown(&word("Local AS is ")),
        remote_as: names::as_or_unknown(word_after(text, "remote AS ").unwrap_or_default()),
        router_id: word_after(identity, "remote router ID ").unwrap_or_default().into(),
        routing_table: word_after(identity, "VRF ").unwrap_or("default").into(),
        local_address_configured: !local_address.is_empty(),
        local_address,
        local_port: count_or_unknown(text, ", local port is "),
        remote_address: names::ip_or_text(&word("BGP neighbor is ")),
        remote_port: count_or_unknown(text, ", remote port is "),
        // NAPALM's reading, although this counts dropped paths.
        multihop: count_or_unknown(text, "Nexthop matches local IP address: ") > 0,
        import_policy: word("Inbound route map is "),
        export_policy: word("Outbound route map is "),
        input_messages,
        output_messages,
        input_updates,
        output_updates,
        messages_queued_out: queue.and_then(|count| count.parse().ok()).unwrap_or(0),
        connection_state: first_word(state).into(),
        previous_connection_state: word("Last state was "),
        last_event: word("Last event was "),
        holdtime,
        configured_holdtime,
        keepalive,
        configured_keepalive,
        advertised_prefix_count: ipv4.0.saturating_add(ipv6.0),
        received_prefix_count: ipv4.1.saturating_add(ipv6.1),
        ..Peer::default()
    }
}
