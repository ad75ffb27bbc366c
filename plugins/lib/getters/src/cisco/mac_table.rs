//! `show mac address-table`, whose columns differ with each family of switch.

use proxyhost_sdk::Result;

use crate::model::MacEntry;
use crate::scan::{self, expected};
use crate::{names, odd};

/// One address with all of its ports.
pub struct Row<'a> {
    pub mac: String,
    /// A number, a mark for none, or the name of a routed port.
    pub vlan: &'a str,
    /// Such as `dynamic`, in lower case.
    pub kind: String,
    pub ports: Vec<&'a str>,
}

impl Row<'_> {
    pub fn entry(&self, vlan: i64, port: &str) -> MacEntry {
        let fixed = ["static", "self", "system"].contains(&self.kind.as_str());
        let lower = port.to_ascii_lowercase();
        let is_own = fixed && (lower == "cpu" || lower.contains("router") || lower.contains("switch"));
        MacEntry {
            mac: self.mac.clone(),
            interface: if is_own { String::new() } else { port.to_owned() },
            vlan,
            r#static: fixed,
            active: true,
            moves: -1,
            last_move: -1.0,
        }
    }

    /// 0 for an address that belongs to no one VLAN.
    pub fn vlan_number(&self) -> i64 {
        if ["All", "-", "---", "N/A"].contains(&self.vlan) { 0 } else { scan::number_or_unknown(self.vlan) }
    }
}

/// A word of the columns between type and ports: learning, age, protocols, security and notification.
fn is_detail(word: &str) -> bool {
    const DETAILS: [&str; 12] =
        ["Yes", "No", "-", "~~~", "NA", "T", "F", "pv", "ip", "ipx", "assigned", "other"];
    word.split(',').all(|part| DETAILS.contains(&part) || part.parse::<u32>().is_ok())
}

fn ports<'a>(words: &[&'a str]) -> Vec<&'a str> {
    words.iter().flat_map(|word| word.split(',')).filter(|port| !port.is_empty()).collect()
}

/// Whether the words are those of a row, although none is a MAC address.
fn has_odd_address(words: &[&str]) -> bool {
    let is_kind = |word: &str| ["dynamic", "static"].iter().any(|kind| word.eq_ignore_ascii_case(kind));
    words.iter().any(|word| word.matches('.').count() == 2 && word.len() == 14)
        || words.windows(2).any(|pair| pair[0].contains('.') && is_kind(pair[1]))
}

pub fn parse(text: &str) -> Result<Vec<Row<'_>>> {
    let mut rows: Vec<Result<Row>> = Vec::new();
    // Whether the line above belongs to a row, whose ports may then go on.
    let mut in_row = false;
    for line in scan::rows(text, |line| line.starts_with("----"))? {
        let words = scan::words(line);
        let found = words.iter().enumerate().find_map(|(at, word)| Some((at, names::mac(word).ok()?)));
        let Some((at, mac)) = found else {
            let goes_on = in_row && line.starts_with(&" ".repeat(20));
            match rows.last_mut() {
                Some(Ok(row)) if goes_on => row.ports.extend(ports(&words)),
                _ if has_odd_address(&words) => {
                    rows.push(Err(expected("a MAC address", line)));
                }
                // Headings and legends come again for each module, and for multicast.
                _ => in_row = false,
            }
            continue;
        };
        let (vlan, kind, rest) = match (&words[..at], &words[at + 1..]) {
            ([], [kind, vlan, rest @ ..]) | ([.., vlan], [kind, rest @ ..]) => (*vlan, kind, rest),
            _ => {
                rows.push(Err(expected("a VLAN and a type", line)));
                continue;
            }
        };
        let details = rest.iter().take_while(|word| is_detail(word)).count();
        let vlan = vlan.trim_start_matches(['*', '+']);
        rows.push(Ok(Row { mac, vlan, kind: kind.to_ascii_lowercase(), ports: ports(&rest[details..]) }));
        in_row = true;
    }
    odd::rows(rows)
}
