//! `ping` and `traceroute`, which go as commands and come back as XML.

use proxyhost_sdk::xml::Element;
use proxyhost_sdk::{Map, Result, Value, map};

use crate::model::{Echo, HopProbe, Ping, branch, failure, success};
use crate::reach::PROBES_PER_HOP;
use crate::xml::{self, Answer, Elements};
use crate::{Device, Query, names};

/// An error in the reply is left for the caller, which returns it as the probe's outcome.
fn run(device: &mut dyn Device, verb: &str, query: &Query, more: &[(&str, &str)]) -> Result<Answer> {
    let (ttl, wait) = (query.ttl.to_string(), query.timeout.to_string());
    let mut command = format!("{verb} {}", query.destination);
    for (name, value) in [("source", &*query.source), ("ttl", &ttl), ("wait", &wait)].iter().chain(more) {
        if !value.is_empty() {
            command += &format!(" {name} {value}");
        }
    }
    Answer::new(&command, device.rpc(&format!("<command>{command}</command>")))
}

fn address(probe: &Element) -> String {
    names::ip(&probe.field("ip-address")).unwrap_or_else(|_| "*".into())
}

pub fn ping(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let (size, count) = (query.size.to_string(), query.count.to_string());
    let options = [
        ("size", &*size),
        ("count", &count),
        ("routing-instance", &query.vrf),
        ("interface", &query.source_interface),
    ];
    device.be_patient((query.count + query.timeout) as f64);
    run(device, "ping", query, &options)?.read(|reply| {
        let summary = match reply.first("probe-results-summary") {
            Ok(summary) => summary,
            Err(error) => return xml::complaint(reply).map(|reason| failure(&reason)).ok_or(error),
        };
        // As in NAPALM, this is a percentage, where other drivers count packets.
        let packet_loss = summary.count_or("packet-loss", -1);
        if packet_loss == 100 {
            return Ok(failure("Packet loss 100"));
        }
        let milliseconds = |holder: &Element, path| holder.float(path).map_or(-1.0, |micro| micro / 1000.0);
        let probes = reply.outermost("probe-result").into_iter();
        Ok(success(Ping {
            probes_sent: summary.count_or("probes-sent", -1),
            packet_loss,
            rtt_min: milliseconds(summary, "rtt-minimum"),
            rtt_max: milliseconds(summary, "rtt-maximum"),
            rtt_avg: milliseconds(summary, "rtt-average"),
            rtt_stddev: milliseconds(summary, "rtt-stddev"),
            results: probes
                .map(|it| Echo { ip_address: address(it), rtt: milliseconds(it, "rtt") })
                .collect(),
        }))
    })
}

pub fn traceroute(device: &mut dyn Device, query: &Query) -> Result<Value> {
    device.be_patient((query.ttl * query.timeout * PROBES_PER_HOP) as f64);
    run(device, "traceroute", query, &[("routing-instance", &query.vrf)])?.read(|reply| {
        let results = reply.first("traceroute-results");
        let hops = reply.outermost("hop");
        if let Some(reason) = xml::complaint(reply) {
            match results.as_ref().ok().and_then(|results| results.text_at("traceroute-failure")) {
                Some(kind) => return Ok(failure(&format!("{kind}: {reason}"))),
                None if hops.is_empty() => return Ok(failure(&reason)),
                None => {}
            }
        }
        results?;
        let mut found = Map::new();
        // A hop is listed again for each further router that answers at its distance.
        for hop in hops {
            let slot = found.slot(hop.count_or("ttl-value", -1));
            let mut entry =
                std::mem::take(slot).into_map().unwrap_or_else(|| map! { "probes" => Map::new() });
            for probe in hop.children("probe-result") {
                branch(&mut entry, "probes").insert(probe.count_or("probe-index", 0), hop_probe(probe));
            }
            *slot = entry.into();
        }
        Ok(success(found))
    })
}

/// As in NAPALM, a lost probe has no name and a time of 0.
fn hop_probe(probe: &Element) -> HopProbe {
    let rtt = probe.float("rtt").unwrap_or(0.0) * 1e-3;
    HopProbe { rtt, ip_address: address(probe), host_name: probe.field("host-name") }
}
