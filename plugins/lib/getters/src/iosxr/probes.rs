//! IP SLA. A probe is an operation's number, and its one test is the operation's tag.

use std::collections::HashMap;

use proxyhost_sdk::{Map, Result, Value, map};

use super::node::{Node, look_up, same};
use super::yang::Filter;
use super::{Router, Subject};
use crate::Query;
use crate::model::{ProbeConfig, ProbeResult};

const CONFIG: Subject = Subject {
    agent: "<Configuration><IPSLA></IPSLA></Configuration>",
    yang: &[Filter("man-ipsla-cfg", "ipsla/operation", "<definitions/>")],
};
const RESULTS: Subject = Subject {
    agent: "<Operational><IPSLA></IPSLA></Operational>",
    yang: &[Filter("man-ipsla-oper", "ipsla/operation-data", "<operations/>")],
};
const KINDS: [(&str, &str); 4] = [
    ("icmp-echo", "icmp-ping"),
    ("udp-echo", "udp-ping"),
    ("icmp-jitter", "icmp-ping-timestamp"),
    ("udp-jitter", "udp-ping-timestamp"),
];
const LATEST: &str = "statistics/latest/target/common-stats";
const HOURLY: &str = "statistics/aggregated/*/hour/distributed/target/*/distribution-interval/common-stats";

struct Test {
    probe: String,
    name: String,
    config: ProbeConfig,
}

fn tests(router: &mut Router) -> Result<Vec<Test>> {
    let trees = router.get(&CONFIG)?;
    let mut tests = Vec::new();
    for definition in trees.root().all("ipsla/operation/*/definition") {
        let Some(operation) = definition.one("operation-type/*") else { continue };
        let config = ProbeConfig {
            probe_type: look_up(&KINDS, operation.name()).unwrap_or_default().into(),
            target: operation.string("dest-address"),
            source: operation.string("source-address"),
            probe_count: operation.number("history/buckets", 0),
            test_interval: operation.number("frequency", 0),
        };
        tests.push(Test { probe: definition.string("operation-id"), name: operation.string("tag"), config });
    }
    Ok(tests)
}

pub fn config(router: &mut Router, _query: &Query) -> Result<Value> {
    let probes = tests(router)?.into_iter().map(|test| (test.probe, map! { test.name => test.config }));
    Ok(probes.collect::<Map>().into())
}

pub fn results(router: &mut Router, _query: &Query) -> Result<Value> {
    let trees = router.get(&RESULTS)?;
    let mut tests: HashMap<_, _> =
        tests(router)?.into_iter().map(|test| (test.probe, (test.name, test.config))).collect();
    let mut probes = Map::new();
    for operation in trees.root().all("ipsla/operation-data/*/operation") {
        let probe = operation.text("operation-id");
        // MPLS monitors make operations that are not in the config.
        let (name, config) = tests.remove(probe).unwrap_or_default();
        probes.insert(probe, map! { name => result(operation, config) });
    }
    Ok(probes.into())
}

fn mean(sum: f64, count: f64) -> f64 {
    if count > 0.0 { sum / count } else { 0.0 }
}

/// XR has no figures for a test that is under way.
fn result(operation: Node, config: ProbeConfig) -> ProbeResult {
    let stat = |period, name| operation.float(&format!("{period}/{name}")).unwrap_or(0.0);
    let average = |period, name| mean(stat(period, name), stat(period, "update-count"));
    let last_life = operation.all("history/target/*/life").pop();
    let of_buckets = |name| last_life.map(|life| life.all(&format!("*/bucket/{name}"))).unwrap_or_default();
    let times: Vec<f64> =
        of_buckets("response-time").into_iter().filter_map(|it| it.value().parse().ok()).collect();
    let rtt = mean(times.iter().sum(), times.len() as f64);
    let codes = of_buckets("return-code");
    let lost = codes.iter().filter(|code| !same(code.value(), "ipsla-ret-code-ok")).count();
    let has_run = stat(HOURLY, "update-count") > 0.0;
    let kind = operation.text("statistics/latest/target/specific-stats/op-type");
    ProbeResult {
        source: config.source,
        probe_type: look_up(&KINDS, kind).unwrap_or_default().into(),
        probe_count: config.probe_count,
        rtt,
        round_trip_jitter: if has_run { rtt - average(HOURLY, "sum2-response-time").sqrt() } else { 0.0 },
        last_test_loss: mean(100.0 * lost as f64, codes.len() as f64) as i64,
        last_test_min_delay: stat(LATEST, "min-response-time"),
        last_test_max_delay: stat(LATEST, "max-response-time"),
        last_test_avg_delay: average(LATEST, "sum-response-time"),
        global_test_min_delay: stat(HOURLY, "min-response-time"),
        global_test_max_delay: stat(HOURLY, "max-response-time"),
        global_test_avg_delay: average(HOURLY, "sum-response-time"),
        ..ProbeResult::default()
    }
}
