use std::collections::BTreeMap;
use std::net::IpAddr;

use proxyhost_sdk::{Result, Value};

use super::node::Node;
use super::{Router, Via, agent, nest, yang};
use crate::ask::Reply;
use crate::model::{HopProbe, failure, hops, success};
use crate::reach::PROBES_PER_HOP;
use crate::{Query, scan};

const UNANSWERED: &str = "*";

pub fn run(router: &mut Router, query: &Query) -> Result<Value> {
    let Ok(destination) = query.destination.parse::<IpAddr>() else {
        return Ok(failure("Wrong destination IP Address!"));
    };
    let version = if destination.is_ipv4() { 4 } else { 6 };
    router.device.be_patient((query.ttl * PROBES_PER_HOP * query.timeout) as f64);
    if router.via == Via::Agent { by_agent(router, query, version) } else { by_yang(router, query, version) }
}

/// The arguments that were given, under these names.
fn arguments(names: [&str; 5], query: &Query) -> String {
    let values =
        [&query.destination, &query.vrf, &query.source, &query.ttl.to_string(), &query.timeout.to_string()];
    let given = names.into_iter().zip(values).filter(|(_, value)| !value.is_empty());
    given.map(|(name, value)| nest(name, value)).collect()
}

/// As in NAPALM, a probe that got no answer took the whole timeout.
fn probe(address: &str, name: &str, query: &Query) -> HopProbe {
    let address = if address.is_empty() { UNANSWERED } else { address };
    let name = if name.is_empty() { address } else { name };
    HopProbe { rtt: query.timeout as f64 * 1000.0, ip_address: address.into(), host_name: name.into() }
}

fn by_agent(router: &mut Router, query: &Query, version: u8) -> Result<Value> {
    let arguments = arguments(["Destination", "VRFName", "Source", "MaxTTL", "Timeout"], query);
    let request = nest(&format!("Set/Action/TraceRoute/IPV{version}"), &arguments);
    let response = Reply::new("traceroute", agent::response(router.device, &request))?.body;
    if let Err(refusal) = agent::check(&response) {
        return Ok(failure(&refusal.message));
    }
    let Some(results) = response.descendants("Results").first().copied().map(Node) else {
        return Ok(failure("Device returned empty results."));
    };
    match results.text("error") {
        "" => Ok(success(hops(flat_hops(results, query)))),
        error => Ok(failure(error)),
    }
}

/// The agent gives one flat list. A hop that nothing answered has no number there: its probes just start from 0 again.
fn flat_hops(results: Node, query: &Query) -> Vec<(i64, Vec<HopProbe>)> {
    let mut hops: BTreeMap<i64, Vec<HopProbe>> = BTreeMap::new();
    let (mut hop, mut address, mut name) = (1_i64, "", "");
    let mut previous = "";
    for item in results.children() {
        let value = item.value();
        match item.name() {
            "HopIndex" if value.parse() != Ok(hop) => {
                (hop, address, name) = (value.parse().unwrap_or(-1), "", "")
            }
            "HopHostName" => name = value,
            "HopAddress" if previous == "HopHostName" => address = value,
            "HopAddress" => (address, name) = (value, ""),
            "ProbeIndex" => {
                if value == "0" && hops.contains_key(&hop) {
                    (hop, address, name) = (hop.saturating_add(1), "", "");
                }
                hops.entry(hop).or_default().push(probe(address, name, query));
            }
            "DeltaTime" => {
                if let Some(probe) = hops.get_mut(&hop).and_then(|probes| probes.last_mut()) {
                    probe.rtt = scan::float_or_unknown(value);
                }
            }
            _ => {}
        }
        previous = item.name();
    }
    hops.into_iter().collect()
}

fn by_yang(router: &mut Router, query: &Query, version: u8) -> Result<Value> {
    let arguments = arguments(["destination", "vrf-name", "source", "max-ttl", "timeout"], query);
    let family = nest(&format!("ipv{version}"), &arguments);
    let request = format!("<traceroute xmlns=\"{}traceroute-act\">{family}</traceroute>", yang::MODELS);
    Reply::new("traceroute", yang::reply(router.device, &request))?.read(|reply| {
        if let Some(complaint) = crate::xml::complaint(reply) {
            return Ok(failure(&complaint));
        }
        let mut answered = Node(reply).required("traceroute-response")?.all("*/hops/hop");
        answered.retain(|hop| !hop.text("hop-address").is_empty());
        Ok(success(hops(answered.into_iter().map(|hop| (hop.number("hop-index", -1), probes(hop, query))))))
    })
}

fn probes(hop: Node, query: &Query) -> Vec<HopProbe> {
    let read = |row: Node| {
        // A probe has an address of its own only if another router answered it.
        let from = if row.one("hop-address").is_some() { row } else { hop };
        let unanswered = probe(from.text("hop-address"), from.text("hop-hostname"), query);
        HopProbe { rtt: row.float("delta-time").unwrap_or(unanswered.rtt), ..unanswered }
    };
    hop.all("probes/probe").into_iter().map(read).collect()
}
