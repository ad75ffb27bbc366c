//! The output of `ping`, from iputils, BusyBox or BSD.

use proxyhost_sdk::{Result, Value};

use crate::model::{Echo, Ping, failure};
use crate::odd;
use crate::scan::{self, expected};

/// One line about one probe.
pub struct Response {
    pub sequence: i64,
    /// False if a router said that the destination is unreachable.
    pub is_answer: bool,
    /// NAPALM gives a time of 0 where the line has none.
    pub echo: Echo,
}

/// What `ping` returns if the tool sent nothing, as for an unknown host. `None` if it did send its probes.
pub fn refusal(text: &str) -> Result<Option<Value>> {
    let has_begun = scan::labelled(text, "PING").next().is_some();
    if text.contains("connect:") || (!has_begun && text.trim_start().starts_with("ping")) {
        return Ok(Some(failure(text)));
    }
    if has_begun { Ok(None) } else { Err(expected("the output of ping", text)) }
}

pub fn responses(text: &str) -> impl Iterator<Item = Response> {
    text.lines().filter_map(response)
}

/// From `64 bytes from NAME (ADDRESS): icmp_seq=1 ttl=64 time=0.1 ms`, or `From ADDRESS icmp_seq=1 REASON`.
fn response(line: &str) -> Option<Response> {
    let (is_answer, rest) = match line.split_once(" bytes from ") {
        Some((_, rest)) => (true, rest),
        None if line.to_ascii_lowercase().contains("unreachable") => (false, line.strip_prefix("From ")?),
        None => return None,
    };
    let (sender, details) =
        [" icmp_seq=", " icmp_req=", " seq="].iter().find_map(|it| rest.split_once(it))?;
    let sender = sender.strip_suffix([':', ',']).unwrap_or(sender);
    let address = sender.split_once('(').map_or(sender, |(_, address)| address.trim_end_matches(')'));
    let rtt = scan::word_after(details, "time=").map_or(0.0, scan::float_or_unknown);
    Some(Response {
        sequence: scan::number_or_unknown(scan::first_word(details)),
        is_answer,
        echo: Echo { ip_address: address.into(), rtt },
    })
}

/// A ping that ran to its end, with the figures of its own summary.
pub fn finished(text: &str) -> Result<Ping> {
    let summary = text.lines().find(|line| line.contains("packets transmitted"));
    let summary = summary.ok_or_else(|| expected("a count of packets", text))?;
    let count = |part: Option<&str>| scan::number(scan::first_word(part.unwrap_or_default()));
    let mut parts = summary.split(',');
    let (sent, received) = (count(parts.next()), count(parts.next()));
    let lost = sent.clone().and_then(|sent| Ok(sent.saturating_sub(received?)));

    let times = scan::after(text, "min/avg/max").and_then(|rest| scan::word_after(rest, "="));
    let mut times = times.into_iter().flat_map(|times| times.split('/'));
    let mut next_time = || times.next().map_or(0.0, scan::float_or_unknown);
    Ok(Ping {
        probes_sent: odd::value(sent, -1),
        packet_loss: odd::value(lost, -1),
        rtt_min: next_time(),
        rtt_avg: next_time(),
        rtt_max: next_time(),
        rtt_stddev: next_time(),
        results: responses(text).map(|response| response.echo).collect(),
    })
}
