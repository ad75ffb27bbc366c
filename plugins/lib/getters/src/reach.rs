//! What `ping` and `traceroute` have in common on the systems that show them as text.

use proxyhost_sdk::{Code, Error, Result, Value};

use crate::ask::Reply;
use crate::model::{self, HopProbe};
use crate::{Device, Query, names, scan};

/// No system is asked for another number.
pub const PROBES_PER_HOP: i64 = 3;

/// Refuses an argument for which the command has no word.
pub fn refuse_if(is_given: bool, argument: &str, command: &str) -> Result<()> {
    if is_given {
        return Err(Error::invocation(format!("this device's {command} does not take {argument}")));
    }
    Ok(())
}

pub fn check_ping(query: &Query) -> Result<()> {
    refuse_if(query.ttl != Query::DEFAULT_TTL, "ttl", "ping")?;
    let has_two_sources = !query.source.is_empty() && !query.source_interface.is_empty();
    refuse_if(has_two_sources, "both source and source_interface", "ping")
}

/// ` KEYWORD VALUE`, or nothing if the argument was left out.
pub fn option(keyword: &str, value: &str) -> String {
    if value.is_empty() { String::new() } else { format!(" {keyword} {value}") }
}

/// Runs a command that may take `seconds`. `parse` gives `None` for output in which no probe was sent.
pub fn run(
    device: &mut dyn Device,
    command: &str,
    seconds: i64,
    parse: impl FnOnce(&str) -> Option<Value>,
) -> Result<Value> {
    device.be_patient(seconds as f64);
    let reply = match device.text(command) {
        Err(error) if error.code == Code::Execution => return Ok(model::failure(&error.message)),
        output => Reply::new(command, output.map(|text| text.replace('\r', "")))?,
    };
    reply.read(|text| match parse(text) {
        Some(result) => Ok(model::success(result)),
        None if text.lines().any(is_complaint) => Ok(model::failure(text.trim())),
        None => Err(scan::expected("the results of probes", text)),
    })
}

fn is_complaint(line: &str) -> bool {
    const OPENINGS: [&str; 8] = [
        "%",
        "ping",
        "traceroute",
        "connect:",
        "cannot ",
        "error",
        "syntax error",
        "command authorization failed",
    ];
    let line = line.trim_start().to_ascii_lowercase();
    OPENINGS.iter().any(|opening| line.starts_with(opening)) || line.contains("invalid ")
}

/// The least, the mean and the longest time in `1/2/10`.
pub fn round_trips(times: &str) -> [f64; 3] {
    let mut times = times.split('/');
    std::array::from_fn(|_| scan::float_or_unknown(times.next().unwrap_or_default()))
}

/// How NAPALM gives a probe that got no answer.
#[derive(Default)]
pub struct Silence {
    pub probe: HopProbe,
    /// Whether the next answer gets the same address and name, unless the device names its router again.
    pub lingers: bool,
}

impl Silence {
    /// Stars for the address and the name, and the whole `timeout` as the time.
    pub fn of_timeout(query: &Query) -> Self {
        let rtt = query.timeout as f64 * 1000.0;
        Self { probe: HopProbe { rtt, ip_address: "*".into(), host_name: "*".into() }, lingers: false }
    }
}

/// The hops of a traceroute, or `None` if it has none.
pub fn hops(text: &str, silence: &Silence) -> Option<Value> {
    let mut hops: Vec<(i64, Vec<&str>)> = Vec::new();
    for line in text.lines() {
        let words = without_remarks(line);
        match (hop_number(&words), hops.last_mut()) {
            (Some(number), _) => hops.push((number, words[1..].to_vec())),
            (None, Some((_, hop))) if scan::is_indented(line) => hop.extend(words),
            _ => {}
        }
    }
    if hops.is_empty() {
        return None;
    }
    Some(model::hops(hops.iter().map(|(number, words)| (*number, probes(words, silence)))).into())
}

fn is_unit(word: &str) -> bool {
    word == "ms" || word == "msec"
}

fn hop_number(words: &[&str]) -> Option<i64> {
    match words {
        [number, next, ..] if !is_unit(next) => number.parse::<u8>().ok().map(i64::from),
        _ => None,
    }
}

/// A line's words, less remarks such as `[MPLS: Label 16 Exp 0]` and `(AS 64500)`.
fn without_remarks(line: &str) -> Vec<&str> {
    let (mut words, mut in_remark) = (Vec::new(), false);
    for word in line.split_whitespace() {
        if in_remark || word.starts_with('[') || word == "(AS" {
            in_remark = !word.ends_with([']', ')']);
        } else {
            words.push(word);
        }
    }
    words
}

fn probes(words: &[&str], silence: &Silence) -> Vec<HopProbe> {
    let mut probes = Vec::new();
    // A router is named once for all the answers that it gives in a row.
    let mut router = silence.probe.clone();
    let mut words = words.iter().copied().peekable();
    while let Some(word) = words.next() {
        if word == "*" || word == "?" {
            probes.push(silence.probe.clone());
            if silence.lingers {
                router = silence.probe.clone();
            }
        } else if let Some(unit) = words.next_if(|next| is_unit(next)) {
            probes.push(HopProbe { rtt: scan::float_or_unknown(word), ..router.clone() });
            // NX-OS puts a mark such as `!H` after the time, where IOS puts it in place of the time.
            words.next_if(|next| unit == "ms" && next.starts_with('!'));
        } else if word.starts_with('!') {
            probes.push(router.clone());
        } else if let Some(address) = word.strip_prefix('(') {
            router.ip_address = names::ip_or_text(address.trim_end_matches(')'));
        } else {
            router.ip_address = names::ip_or_text(word);
            router.host_name = word.to_owned();
        }
    }
    probes.resize(probes.len().max(PROBES_PER_HOP as usize), silence.probe.clone());
    probes
}
