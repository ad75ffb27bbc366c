//! The three getters of BGP, and the summary from which two of them start.

pub mod config;
pub mod detail;
pub mod sessions;

use proxyhost_sdk::Result;

use crate::cisco::bgp_summary::{self, Summary};
use crate::odd;
use crate::scan::{self, after};

const FAMILY: &str = "For address family: ";
const NOT_ACTIVE: &str = "bgp not active";

/// The summary of each address family, with the family's name.
fn summaries(text: &str) -> Result<Vec<(&str, Summary<'_>)>> {
    let sections = scan::sections(text, "an address family", |line| line.starts_with(FAMILY))?;
    let summaries = sections.into_iter().map(|section| {
        let family = after(section, FAMILY).unwrap_or_default();
        // The family goes into a command.
        family.split(' ').try_for_each(|word| scan::safe_word(word).map(drop))?;
        Ok(bgp_summary::parse(section)?.map(|summary| (family, summary)))
    });
    Ok(odd::rows(summaries)?.into_iter().flatten().collect())
}

/// The part of each peer in the output of `show bgp ... neighbors`.
fn peer_sections(text: &str) -> Result<Vec<&str>> {
    scan::sections(text, "a BGP neighbour", |line| line.starts_with("BGP neighbor is "))
}

fn routing_table(peer: &str) -> &str {
    scan::word_after(peer.lines().next().unwrap_or_default(), " vrf ").unwrap_or("global")
}
