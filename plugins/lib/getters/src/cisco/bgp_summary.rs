//! The table of peers in a BGP summary.

use proxyhost_sdk::{Map, Result};

use crate::model::{Prefixes, Session, branch};
use crate::scan::{self, expected, word_after};
use crate::{names, odd};

/// The summary of one address family.
pub struct Summary<'a> {
    pub router_id: &'a str,
    pub local_as: i64,
    pub rows: Vec<Row<'a>>,
}

pub struct Row<'a> {
    /// As the device spells it. It is safe in a command.
    pub shown_address: &'a str,
    pub address: String,
    pub remote_as: i64,
    pub queued: i64,
    /// Seconds since the session came up or went down.
    pub age: i64,
    /// Only an established session has a count.
    pub prefixes: Option<i64>,
    pub is_enabled: bool,
}

/// `None` if BGP does not run for this family.
pub fn parse(section: &str) -> Result<Option<Summary<'_>>> {
    let Some(router_id) = word_after(section, "router identifier ") else { return Ok(None) };
    let local_as = names::as_or_unknown(word_after(section, "local AS number ").unwrap_or_default());
    let table = section.lines().skip_while(|line| !line.starts_with("Neighbor ")).skip(1);
    let mut rows: Vec<Vec<&str>> = Vec::new();
    // Remarks follow a blank line, but a message of the device's may also have put one among the rows.
    let mut in_table = true;
    // NX-OS lists the peers of EVPN once more, with other columns.
    for line in table.take_while(|line| !line.starts_with("Neighbor ")) {
        let has_address = names::ip(scan::first_word(line).trim_start_matches('*')).is_ok();
        let is_break = line.trim().is_empty() || line.starts_with("* ");
        in_table = !is_break && (in_table || (has_address && !scan::is_indented(line)));
        match rows.last_mut() {
            _ if !in_table => {}
            // A long address or AS number pushes the rest of its row onto the next line.
            Some(row) if scan::is_indented(line) => row.extend(line.split_whitespace()),
            _ => rows.push(scan::words(line)),
        }
    }
    Ok(Some(Summary { router_id, local_as, rows: odd::rows(rows.iter().map(|words| row(words)))? }))
}

fn row<'a>(words: &[&'a str]) -> Result<Row<'a>> {
    let [address, _version, remote_as, ref rest @ ..] = words[..] else {
        return Err(expected("a BGP neighbour", &words.join(" ")));
    };
    // A star marks a peer that came from a listen range.
    let shown_address = scan::safe_word(address.trim_start_matches('*'))?;
    // Five counters come before the time, but large ones may run together.
    let is_time = |word: &&str| *word == "never" || scan::duration(word).is_some();
    let time_at = rest.iter().position(is_time).unwrap_or(5);
    let Some(([.., queued], [time, state @ ..])) = rest.split_at_checked(time_at) else {
        return Err(expected("a BGP neighbour", &words.join(" ")));
    };
    Ok(Row {
        shown_address,
        address: names::ip(shown_address)?,
        remote_as: names::as_or_unknown(remote_as),
        queued: scan::number_or_unknown(queued),
        age: scan::seconds(time),
        prefixes: state.first().and_then(|count| count.parse().ok()),
        is_enabled: !state.contains(&"(Admin)"),
    })
}

/// What `get_bgp_neighbors` returns: each routing table with its router ID and its peers.
#[derive(Default)]
pub struct Tables(pub Map);

impl Tables {
    /// Lists the table, even if it gets no peer.
    pub fn peers(&mut self, table: &str, router_id: &str) -> &mut Map {
        let table = branch(&mut self.0, table);
        if !table.contains("router_id") {
            table.insert("router_id", router_id);
        }
        branch(table, "peers")
    }
}

/// A peer that is listed for several address families gets them all.
pub fn add_peer(peers: &mut Map, address: &str, session: Session, family: &str, prefixes: Prefixes) {
    if !peers.contains(address) {
        peers.insert(address, session);
    }
    branch(branch(peers, address), "address_family").insert(family, prefixes);
}
