//! `ping` and `traceroute`. Each is one command, since `cli vrf` would outlast the job on a terminal.

use proxyhost_sdk::{Result, Value};

use crate::model::success;
use crate::reach::{self, Silence, option, refuse_if};
use crate::{Device, Query, ask, unix};

pub fn ping(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let Query { destination, timeout, size, count, .. } = query;
    refuse_if(query.ttl != Query::DEFAULT_TTL, "ttl", "ping")?;
    let vrf = option("vrf", &query.vrf);
    let (source, interface) = (option("source", &query.source), option("interface", &query.source_interface));
    let command =
        format!("ping{vrf} {destination} timeout {timeout} size {size} repeat {count}{source}{interface}");
    device.be_patient((count + timeout) as f64);
    ask::text(device, &command)?.read(|text| match unix::ping::refusal(text)? {
        Some(failure) => Ok(failure),
        None => unix::ping::finished(text).map(success),
    })
}

/// The CLI's own `traceroute` takes no TTL or timeout, so this runs the tool in the shell.
pub fn traceroute(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let Query { destination, ttl, timeout, .. } = query;
    let namespace = match query.vrf.as_str() {
        "" | "default" => String::new(),
        vrf => format!(" sudo ip netns exec ns-{vrf}"),
    };
    let (seconds, source) = (ttl * timeout, option("-s", &query.source));
    let command =
        format!("bash timeout {seconds}{namespace} traceroute {destination}{source} -m {ttl} -w {timeout}");
    reach::run(device, &command, seconds, |text| reach::hops(text, &Silence::of_timeout(query)))
}
