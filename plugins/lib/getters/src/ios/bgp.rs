use proxyhost_sdk::{Result, Value};

use crate::model::{Peer, peers_by_table};
use crate::scan::{self, after, count_after, expected, labelled, pair, word_after};
use crate::{Device, Query, ask, names};

const FAMILY: &str = "For address family: ";

/// A peer in one address family of the summary.
struct Listed<'a> {
    family: &'a str,
    address: &'a str,
    local_as: i64,
    queued: i64,
}

pub fn detail(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let mut peers = Vec::new();
    let Some(summary) = ask::unless(&["bgp not active"], ask::text(device, "show ip bgp all sum"))? else {
        return Ok(peers_by_table(peers));
    };
    let listed = summary.read(|text| parse_summary(text))?;
    for (index, peer) in listed.iter().enumerate() {
        if !query.wants_neighbor(&names::ip_or_text(peer.address)) {
            continue;
        }
        // Several VRFs may each have a peer at this address, and the command shows them all.
        let is_twin = |other: &&Listed| (other.family, other.address) == (peer.family, peer.address);
        let turn = listed[..index].iter().filter(is_twin).count();
        let command = format!("show ip bgp {} neigh {}", family_words(peer.family), peer.address);
        peers.push(ask::text(device, &command)?.read(|text| {
            let is_header = |line: &str| line.starts_with("BGP neighbor is ");
            let sections = scan::sections(text, "a BGP neighbour", is_header)?;
            parse_peer(sections.get(turn).ok_or_else(|| expected("a BGP neighbour", text))?, peer)
        })?);
    }
    Ok(peers_by_table(peers))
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

fn parse_summary(text: &str) -> Result<Vec<Listed<'_>>> {
    let mut listed = Vec::new();
    for section in scan::sections(text, "an address family", |line| line.starts_with(FAMILY))? {
        let family = after(section, FAMILY).unwrap_or_default();
        // The family and the address go into a command.
        if !family.chars().all(|c| c.is_ascii_alphanumeric() || c == ' ' || c == '-') {
            return Err(expected("an address family", family));
        }
        let Some((head, table)) = section.split_once("\nNeighbor ") else { continue };
        let local_as = names::as_number(word_after(head, "local AS number ").unwrap_or_default())?;
        let is_row = |line: &&str| !line.trim().is_empty() && !line.starts_with("* ");
        let mut rows = table.lines().skip(1).take_while(is_row);
        while let Some(row) = rows.next() {
            let mut words = scan::words(row);
            // A long address pushes the rest of its row onto the next line.
            if words.len() == 1 {
                words.extend(rows.next().unwrap_or_default().split_whitespace());
            }
            let [address, _version, _as, _received, _sent, _table, _in, queued, ..] = words[..] else {
                return Err(expected("a BGP neighbour", row));
            };
            // A star marks a peer that came from a listen range.
            let address = address.trim_start_matches('*');
            if !address.chars().all(|c| c.is_ascii_alphanumeric() || ":.%/".contains(c)) {
                return Err(expected("an IP address", address));
            }
            listed.push(Listed { family, address, local_as, queued: scan::number(queued)? });
        }
    }
    Ok(listed)
}

fn parse_peer(text: &str, listed: &Listed) -> Result<Peer> {
    let header = text.lines().next().unwrap_or_default();
    let mut parts = text.split(FAMILY);
    let session = parts.next().unwrap_or_default();
    let family =
        parts.clone().find(|part| part.starts_with(listed.family)).or(parts.next()).unwrap_or_default();
    let word = |text, label| word_after(text, label).unwrap_or_default().to_owned();
    let inbound = |label| labelled(family, label).find_map(|rest| scan::words(rest).get(1)?.parse().ok());

    let state = word_after(session, "BGP state = ").ok_or_else(|| expected("a BGP state", text))?;
    let (output_messages, input_messages) = pair(session, "Total:");
    let (output_updates, input_updates) = pair(session, "Updates:");
    let (advertised, accepted) = pair(family, "Prefixes Current:");
    let (_, denied) = pair(family, "Total:");
    let timers = after(session, "Last read ").unwrap_or_default();
    let four_octets = after(session, "Four-octets ASN Capability:");
    Ok(Peer {
        up: state == "Established",
        local_as: listed.local_as,
        remote_as: names::as_number(&word(header, "remote AS "))?,
        router_id: word(session, "remote router ID "),
        routing_table: word_after(header, " vrf ").unwrap_or("global").into(),
        local_address: names::ip_or_text(&word(text, "Local host: ")),
        local_address_configured: text.contains("(peering address in same link)"),
        local_port: count_after(text, "Local port: ")?,
        remote_address: names::ip(listed.address)?,
        remote_port: count_after(text, "Foreign port: ")?,
        multipath: inbound("Used as multipath:").is_some_and(|paths| paths > 0),
        import_policy: word(family, "Route map for incoming advertisements is "),
        export_policy: word(family, "Route map for outgoing advertisements is "),
        input_messages,
        output_messages,
        input_updates,
        output_updates,
        messages_queued_out: listed.queued,
        connection_state: state.into(),
        last_event: after(text, "Last reset ").filter(|reset| *reset != "never").unwrap_or_default().into(),
        suppress_4byte_as: four_octets.is_some_and(|state| state != "advertised and received"),
        holdtime: count_after(timers, "hold time is ")?,
        keepalive: count_after(timers, "keepalive interval is ")?,
        active_prefix_count: inbound("Used as bestpath:").unwrap_or(0),
        received_prefix_count: accepted.saturating_add(denied),
        accepted_prefix_count: accepted,
        suppressed_prefix_count: denied,
        advertised_prefix_count: advertised,
        flap_count: count_after(after(text, "Connections established ").unwrap_or_default(), "dropped ")?,
        ..Peer::default()
    })
}
