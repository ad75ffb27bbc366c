//! The output of `traceroute`.

use proxyhost_sdk::{Result, Value};

use crate::model::{HopProbe, failure, hops, success};
use crate::scan::{self, expected};
use crate::{Query, names};

/// What the tool says if it will not send, as for an unknown host or VRF.
const REFUSALS: [&str; 5] =
    ["traceroute", "connect:", "bind:", "Cannot handle", "Cannot open network namespace"];

pub fn read(text: &str, query: &Query) -> Result<Value> {
    let mut found = Vec::new();
    for line in text.lines() {
        if let [number, ref words @ ..] = scan::words(line)[..]
            && let Ok(hop) = scan::number(number)
            && hop <= query.ttl
        {
            found.push((hop, probes(words, query.timeout)));
        }
    }
    if !found.is_empty() {
        return Ok(success(hops(found)));
    }
    if REFUSALS.iter().any(|opening| scan::labelled(text, opening).next().is_some()) {
        return Ok(failure(text));
    }
    Err(expected("the output of traceroute", text))
}

/// A router is named once, before the first of its times. A lost probe gets the whole `timeout` as its time.
fn probes(words: &[&str], timeout: i64) -> Vec<HopProbe> {
    let (mut found, mut name, mut address) = (Vec::new(), "*", "*");
    let mut words = words.iter().copied().peekable();
    while let Some(word) = words.next() {
        if word == "*" {
            let rtt = timeout as f64 * 1000.0;
            found.push(HopProbe { rtt, ip_address: "*".into(), host_name: "*".into() });
        } else if words.next_if_eq(&"ms").is_some() {
            let rtt = scan::float_or_unknown(word);
            found.push(HopProbe { rtt, ip_address: names::ip_or_text(address), host_name: name.into() });
        } else if word.starts_with('(') {
            address = word.trim_matches(['(', ')']);
        } else if !word.starts_with(['!', '<', '[']) {
            // The words that are skipped are remarks, such as `!H` or a stack of labels.
            (name, address) = (word, word);
        }
    }
    found
}
