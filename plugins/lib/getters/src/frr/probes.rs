//! `ping` and `traceroute`. vtysh runs the system's tools, and passes them a destination and nothing else.

use std::collections::BTreeMap;

use proxyhost_sdk::{Result, Value};

use crate::ask::Reply;
use crate::model::{Ping, success};
use crate::reach::{self, Silence, refuse_if};
use crate::{Device, Query, unix};

/// Without options, `traceroute` may wait 5 seconds for each of 3 probes at each of 30 hops.
const LONGEST_TRACE: i64 = 450;

fn refuse_origin(query: &Query, tool: &str) -> Result<()> {
    refuse_if(!query.source.is_empty(), "source", tool)?;
    refuse_if(!query.source_interface.is_empty(), "source_interface", tool)?;
    refuse_if(!["", "default"].contains(&query.vrf.as_str()), "vrf", tool)
}

/// vtysh's ping sends a probe each second until it is interrupted.
pub fn ping(device: &mut dyn Device, query: &Query) -> Result<Value> {
    refuse_origin(query, "ping")?;
    refuse_if(query.ttl != Query::DEFAULT_TTL, "ttl", "ping")?;
    refuse_if(query.size != Query::DEFAULT_SIZE, "size", "ping")?;
    let command = format!("ping {}", query.destination);
    // The prompt comes back if the tool gives up.
    let enough = format!(r"seq=(?:{})\b.*\n|[#>] \Z", at_least(query.count));
    let silence = (query.count + query.timeout) as f64;
    device.be_patient(2.0 * silence);
    Reply::new(&command, device.interrupted(&command, &enough, silence))?
        .read(|text| Ok(unix::ping::refusal(text)?.unwrap_or_else(|| success(first_probes(text, query)))))
}

/// A pattern for the numbers from this one up, since the answer to any one probe may be lost.
fn at_least(number: i64) -> String {
    let digits = number.to_string();
    let mut choices = vec![digits.clone(), format!("[0-9]{{{},}}", digits.len() + 1)];
    for (place, digit) in digits.bytes().enumerate().filter(|(_, digit)| *digit != b'9') {
        let (higher, remaining) = (char::from(digit + 1), digits.len() - place - 1);
        choices.push(format!("{}[{higher}-9][0-9]{{{remaining}}}", &digits[..place]));
    }
    choices.join("|")
}

/// The tool's own summary would also count the probes that it sent before it was stopped.
fn first_probes(text: &str, query: &Query) -> Ping {
    // BusyBox and BSD count from 0, and have a colon in their heading.
    let heading = text.lines().find(|line| line.starts_with("PING")).unwrap_or_default();
    let first = i64::from(!heading.contains("): "));
    let mut responses = BTreeMap::new();
    for response in unix::ping::responses(text) {
        let is_in_time = response.echo.rtt <= query.timeout as f64 * 1000.0;
        if is_in_time && (first..first + query.count).contains(&response.sequence) {
            responses.entry(response.sequence).or_insert(response);
        }
    }
    let answers = responses.values().filter(|response| response.is_answer);
    let times: Vec<f64> = answers.clone().map(|answer| answer.echo.rtt).filter(|rtt| *rtt >= 0.0).collect();
    let average = mean(&times);
    let variance = mean(&times.iter().map(|time| (time - average).powi(2)).collect::<Vec<_>>());
    let rounded = |milliseconds: f64| (milliseconds * 1000.0).round() / 1000.0;
    Ping {
        probes_sent: query.count,
        packet_loss: query.count - answers.count() as i64,
        rtt_min: times.iter().copied().reduce(f64::min).unwrap_or(0.0),
        rtt_max: times.iter().copied().reduce(f64::max).unwrap_or(0.0),
        rtt_avg: rounded(average),
        rtt_stddev: rounded(variance.sqrt()),
        results: responses.into_values().map(|response| response.echo).collect(),
    }
}

fn mean(numbers: &[f64]) -> f64 {
    if numbers.is_empty() { 0.0 } else { numbers.iter().sum::<f64>() / numbers.len() as f64 }
}

/// The hops beyond `ttl` are probed, and left out.
pub fn traceroute(device: &mut dyn Device, query: &Query) -> Result<Value> {
    refuse_origin(query, "traceroute")?;
    refuse_if(query.timeout != Query::DEFAULT_TIMEOUT, "timeout", "traceroute")?;
    reach::run(device, &format!("traceroute {}", query.destination), LONGEST_TRACE, |text| {
        let mut hops = reach::hops(text, &Silence::of_timeout(query))?.into_map()?;
        hops.retain(|hop, _| hop.as_i64().is_some_and(|hop| hop <= query.ttl));
        Some(hops.into())
    })
}
