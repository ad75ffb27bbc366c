//! `ping` and `traceroute`, from text.

use proxyhost_sdk::{Result, Value};

use crate::model::{Echo, HopProbe, Ping};
use crate::reach::{self, PROBES_PER_HOP, Silence, option, refuse_if};
use crate::scan::{self, word_after, word_before};
use crate::{Device, Query, names};

/// NX-OS's traceroute has these two limits, and no way to change them.
const MOST_HOPS: i64 = 30;
const PROBE_SECONDS: i64 = 5;

/// IPv6 has commands of its own.
fn version(query: &Query) -> &'static str {
    if query.destination.contains(':') { "6" } else { "" }
}

pub fn ping(device: &mut dyn Device, query: &Query) -> Result<Value> {
    reach::check_ping(query)?;
    let Query { destination, timeout, size, count, .. } = query;
    let mut command =
        format!("ping{} {destination} timeout {timeout} packet-size {size} count {count}", version(query));
    command += &option("source", &query.source);
    command += &option("source-interface", &query.source_interface);
    command += &option("vrf", &query.vrf);
    reach::run(device, &command, count * timeout, |text| parse_ping(text).map(Value::from))
}

fn parse_ping(text: &str) -> Option<Ping> {
    let totals = text.lines().find(|line| line.contains(" packets transmitted, "))?;
    let sent: u32 = scan::first_word(totals).parse().ok()?;
    let received: u32 = word_after(totals, " packets transmitted, ")?.parse().ok()?;
    let mut ping = Ping {
        probes_sent: sent.into(),
        packet_loss: sent.saturating_sub(received).into(),
        results: text.lines().filter(|line| line.contains("icmp_")).filter_map(echo).collect(),
        ..Ping::default()
    };
    if let Some(times) = scan::after(text, "min/avg/max").and_then(|line| word_after(line, "= ")) {
        [ping.rtt_min, ping.rtt_avg, ping.rtt_max] = reach::round_trips(times);
    }
    Some(ping)
}

/// An answer without a time, such as `Destination Host Unreachable`, has 0.
fn echo(line: &str) -> Option<Echo> {
    let sender = word_before(line, " icmp_")?;
    let sender = sender.strip_suffix([':', ',']).unwrap_or(sender).trim_matches(['(', ')']);
    let rtt = word_after(line, "time=").map_or(0.0, scan::float_or_unknown);
    Some(Echo { ip_address: names::ip_or_text(sender), rtt })
}

pub fn traceroute(device: &mut dyn Device, query: &Query) -> Result<Value> {
    refuse_if(![Query::DEFAULT_TTL, MOST_HOPS].contains(&query.ttl), "ttl", "traceroute")?;
    refuse_if(![Query::DEFAULT_TIMEOUT, PROBE_SECONDS].contains(&query.timeout), "timeout", "traceroute")?;
    let (source, vrf) = (option("source", &query.source), option("vrf", &query.vrf));
    let command = format!("traceroute{} {}{source}{vrf}", version(query), query.destination);
    let probe =
        HopProbe { rtt: PROBE_SECONDS as f64 * 1000.0, ip_address: "*".into(), host_name: "*".into() };
    let silence = Silence { probe, lingers: true };
    let seconds = MOST_HOPS * PROBE_SECONDS * PROBES_PER_HOP;
    reach::run(device, &command, seconds, |text| reach::hops(text, &silence))
}
