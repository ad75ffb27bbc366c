//! What `get_route_to` has in common on IOS and NX-OS.

use std::net::Ipv4Addr;

use proxyhost_sdk::{Error, Map, Result, map};

use crate::scan::{self, first_word, labelled, word_after};
use crate::{Device, Query, ask, names};

/// The address that was asked for, and its mask if it is a prefix.
pub fn destination(query: &Query) -> Result<(Ipv4Addr, Option<Ipv4Addr>)> {
    let text = &query.destination;
    let invalid =
        || Error::invocation(format!("destination must be an IPv4 address or network, not {text:?}"));
    let Some((address, length)) = text.split_once('/') else {
        return Ok((text.parse().map_err(|_| invalid())?, None));
    };
    let address: Ipv4Addr = address.parse().map_err(|_| invalid())?;
    let length = length.parse::<u32>().ok().filter(|length| *length <= 32).ok_or_else(invalid)?;
    let mask = Ipv4Addr::from(u32::MAX.checked_shl(32 - length).unwrap_or(0));
    if address & mask != address {
        return Err(invalid());
    }
    Ok((address, Some(mask)))
}

/// One of the paths that BGP has for a prefix.
pub struct BgpPath<'a> {
    pub as_path: &'a str,
    pub next_hop: &'a str,
    from: &'a str,
    local_preference: i64,
    pub communities: Vec<&'a str>,
}

/// Whether it is a line such as `192.0.2.1 (metric 11) from 192.0.2.2 (192.0.2.3)`.
pub fn is_next_hop(line: &str) -> bool {
    line.contains(" from ") && names::ip(first_word(line)).is_ok()
}

impl<'a> BgpPath<'a> {
    /// Reads the lines that both systems print alike.
    pub fn new(as_path: &'a str, text: &'a str) -> Self {
        let hop = text.lines().find(|line| is_next_hop(line)).unwrap_or_default();
        Self {
            as_path: as_path.split(',').next().unwrap_or_default().trim(),
            next_hop: first_word(hop),
            from: word_after(hop, " from ").unwrap_or_default(),
            local_preference: word_after(text, "localpref ").map_or(-1, scan::number_or_unknown),
            communities: labelled(text, "Community:").flat_map(str::split_whitespace).collect(),
        }
    }

    /// The AS of the next hop if that is a peer. `command` lists the peers whose address starts like it.
    pub fn peer_as(&self, device: &mut dyn Device, command: impl Fn(&str) -> String) -> Result<Option<i64>> {
        let Ok(address) = scan::safe_word(self.next_hop) else { return Ok(None) };
        let reply = ask::text(device, &command(address))?;
        let peer = labelled(&reply.body, "BGP neighbor is ").find(|peer| first_word(peer) == address);
        Ok(peer.and_then(|peer| word_after(peer, "remote AS ")).map(names::as_or_unknown))
    }

    pub fn first_as(&self) -> i64 {
        names::as_or_unknown(first_word(self.as_path).trim_matches(['(', ')']))
    }

    pub fn attributes(&self, local_as: i64, remote_as: i64) -> Map {
        map! {
            "as_path" => self.as_path,
            "remote_address" => self.from,
            "communities" => self.communities.clone(),
            "local_preference" => self.local_preference,
            "local_as" => local_as,
            "remote_as" => remote_as,
        }
    }
}
