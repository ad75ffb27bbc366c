//! `ping` and `traceroute`.

use std::collections::HashSet;

use proxyhost_sdk::{Result, Value};

use crate::model::{Echo, Ping};
use crate::reach::{self, PROBES_PER_HOP, Silence, option};
use crate::scan::{self, after, word_after};
use crate::{Device, Query, names};

pub fn ping(device: &mut dyn Device, query: &Query) -> Result<Value> {
    reach::check_ping(query)?;
    let Query { destination, timeout, size, count, .. } = query;
    let vrf = option("vrf", &query.vrf);
    let source = option("source", &query.source) + &option("source", &query.source_interface);
    let command = format!("ping{vrf} {destination} timeout {timeout} size {size} repeat {count}{source}");
    reach::run(device, &command, count * timeout, |text| parse_ping(text, query).map(Value::from))
}

fn parse_ping(text: &str, query: &Query) -> Option<Ping> {
    let target = names::ip_or_text(word_after(text, "Echos to ")?);
    let Some(outcome) = after(text, "Success rate is ") else {
        return text.contains("Reply to request ").then(|| group_ping(text));
    };
    let (received, sent) = after(outcome, "(")?.split_once(')')?.0.split_once('/')?;
    let (received, sent) = (received.parse::<u32>().ok()?, sent.parse::<u32>().ok()?);
    let mut ping = Ping {
        probes_sent: sent.into(),
        packet_loss: sent.saturating_sub(received).into(),
        ..Ping::default()
    };
    if received > 0 {
        let times = word_after(outcome, "= ").unwrap_or_default();
        [ping.rtt_min, ping.rtt_avg, ping.rtt_max] = reach::round_trips(times);
        // IOS does not show the time of each answer.
        let answers = i64::from(received).min(query.count);
        ping.results = (0..answers).map(|_| Echo { ip_address: target.clone(), rtt: 0.0 }).collect();
    }
    Some(ping)
}

/// A ping to a broadcast or multicast address has no summary, and a line for each answer.
fn group_ping(text: &str) -> Ping {
    let probes_sent = scan::count_or_unknown(text, "Sending ");
    let mut ping = Ping { probes_sent, ..Ping::default() };
    let mut answered = HashSet::new();
    for line in scan::labelled(text, "Reply to request ") {
        answered.insert(scan::first_word(line));
        ping.results.push(Echo {
            ip_address: names::ip_or_text(word_after(line, " from ").unwrap_or_default()),
            rtt: scan::float_or_unknown(scan::word_before(line, " ms").unwrap_or_default()),
        });
    }
    ping.packet_loss = probes_sent.saturating_sub(answered.len() as i64).max(0);
    let times = || ping.results.iter().map(|echo| echo.rtt);
    ping.rtt_min = times().reduce(f64::min).unwrap_or(0.0);
    ping.rtt_max = times().reduce(f64::max).unwrap_or(0.0);
    ping.rtt_avg = times().sum::<f64>() / ping.results.len().max(1) as f64;
    ping
}

pub fn traceroute(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let Query { destination, ttl, timeout, .. } = query;
    let (vrf, source) = (option("vrf", &query.vrf), option("source", &query.source));
    let command = format!("traceroute{vrf} {destination}{source} ttl 0 {ttl} timeout {timeout}");
    let seconds = ttl * timeout * PROBES_PER_HOP;
    reach::run(device, &command, seconds, |text| reach::hops(text, &Silence::default()))
}
