//! `get_bgp_neighbors`.

use std::collections::{HashMap, HashSet, VecDeque};

use proxyhost_sdk::{Error, Result, Value};

use super::{FAMILY, NOT_ACTIVE, peer_sections, routing_table, summaries};
use crate::cisco::bgp_summary::{Row, Summary, Tables, add_peer};
use crate::model::{Prefixes, Session};
use crate::scan::{self, labelled, word_after};
use crate::{Device, Query, ask, names, odd};

/// The families that NAPALM reports, each with the words that ask for its peers.
const FAMILIES: [(&str, &str); 7] = [
    ("ipv4 unicast", "ipv4 unicast"),
    ("ipv4 multicast", "ipv4 multicast"),
    ("ipv6 unicast", "ipv6 unicast"),
    ("ipv6 multicast", "ipv6 multicast"),
    ("vpnv4 unicast", "vpnv4 unicast all"),
    ("vpnv6 unicast", "vpnv6 unicast all"),
    ("ipv4 mdt", "ipv4 mdt all"),
];

/// What a device shows of one peer in one family.
struct Detail<'a> {
    session: &'a str,
    family: &'a str,
}

/// By family and address. Several VRFs may each have a peer at one address, in the order of the summary.
type Details<'a> = HashMap<(String, String), VecDeque<Detail<'a>>>;

pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let mut tables = Tables::default();
    // Some images have no BGP at all.
    let Some(reply) = ask::unless(&[NOT_ACTIVE, "invalid input"], ask::text(device, "show bgp all summary"))?
    else {
        return Ok(tables.0.into());
    };
    let summaries = reply.read(|text| summaries(text))?;
    let mut replies = Vec::new();
    for (name, words) in FAMILIES {
        if summaries
            .iter()
            .any(|(family, summary)| family.eq_ignore_ascii_case(name) && !summary.rows.is_empty())
        {
            replies.push(ask::text(device, &format!("show bgp {words} neighbors"))?);
        }
    }
    let mut peers = Vec::new();
    for reply in &replies {
        peers.extend(reply.read(|text| peer_sections(text))?);
    }
    let mut details = details(&peers);
    let mut added = Vec::new();
    for (family, summary) in &summaries {
        let family = family.to_ascii_lowercase();
        if FAMILIES.iter().any(|(name, _)| *name == family) {
            added
                .extend(summary.rows.iter().map(|row| add(&mut tables, &mut details, &family, summary, row)));
        }
    }
    reply.read(|_| odd::rows(added))?;
    Ok(tables.0.into())
}

fn details<'a>(peers: &[&'a str]) -> Details<'a> {
    let mut details = Details::new();
    // Each command shows all the families of its peers, so a peer may come several times.
    let mut seen = HashSet::new();
    for peer in peers {
        let address = word_after(peer, "BGP neighbor is ").unwrap_or_default();
        let address = names::ip_or_text(address.trim_start_matches('*'));
        let mut parts = peer.split(FAMILY);
        let session = parts.next().unwrap_or_default();
        for family in parts {
            let name = family.lines().next().unwrap_or_default().trim().to_ascii_lowercase();
            let key = (name, address.clone());
            if seen.insert((key.clone(), routing_table(session))) {
                details.entry(key).or_default().push_back(Detail { session, family });
            }
        }
    }
    details
}

fn add(tables: &mut Tables, details: &mut Details, family: &str, summary: &Summary, row: &Row) -> Result<()> {
    let detail = details.get_mut(&(family.to_owned(), row.address.clone())).and_then(VecDeque::pop_front);
    let detail =
        detail.ok_or_else(|| Error::execution(format!("the device has no details of {}", row.address)))?;
    let is_up =
        word_after(detail.session, "BGP state = ").map_or(row.prefixes.is_some(), |it| it == "Established");
    let session = Session {
        local_as: summary.local_as,
        remote_as: row.remote_as,
        remote_id: word_after(detail.session, "remote router ID ").unwrap_or_default().into(),
        is_up,
        is_enabled: row.is_enabled,
        description: labelled(detail.session, "Description:").next().unwrap_or_default().into(),
        uptime: if is_up { row.age } else { -1 },
        ..Session::default()
    };
    let listed = row.prefixes.unwrap_or(-1);
    let prefixes = if is_up {
        let (sent, accepted) = scan::find_pair(detail.family, "Prefixes Current:").unwrap_or((-1, listed));
        // As in NAPALM, the prefixes that policy has denied do not count as received.
        Prefixes { received_prefixes: accepted, accepted_prefixes: accepted, sent_prefixes: sent }
    } else {
        Prefixes { received_prefixes: -1, accepted_prefixes: listed, sent_prefixes: -1 }
    };
    let peers = tables.peers(routing_table(detail.session), summary.router_id);
    add_peer(peers, &row.address, session, family, prefixes);
    Ok(())
}
