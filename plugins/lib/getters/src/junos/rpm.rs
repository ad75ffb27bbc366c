//! The standing probes of real-time performance monitoring.

use proxyhost_sdk::xml::Element;
use proxyhost_sdk::{Map, Result, Value};

use super::reply::{JunosElement, NOT_HERE, configured, rpc};
use crate::model::{ProbeConfig, ProbeResult, branch};
use crate::xml::Elements;
use crate::{Device, Query, ask, odd};

/// Tests by the name of their probe, and then by their own.
fn by_probe<T: Into<Value>>(tests: impl IntoIterator<Item = Result<(String, String, T)>>) -> Result<Value> {
    let mut probes = Map::new();
    for (probe, name, test) in odd::rows(tests)? {
        branch(&mut probes, &probe).insert(name, test);
    }
    Ok(probes.into())
}

pub fn config(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let found = configured(device, query, "services/rpm/probe", |probes| {
        let mut tests = Vec::new();
        for probe in probes {
            let owner = probe.required("name");
            for test in probe.children("test") {
                tests.push(
                    owner.clone().and_then(|owner| Ok((owner, test.required("name")?, settings(test)))),
                );
            }
        }
        by_probe(tests)
    });
    // A platform without RPM does not know the filter.
    Ok(ask::unless(&["syntax error"], found)?.unwrap_or_else(|| Map::new().into()))
}

fn settings(test: &Element) -> ProbeConfig {
    ProbeConfig {
        probe_type: test.field("probe-type"),
        target: test.first_field(&["target/address", "target/inet6-address", "target/url"]),
        source: test.field("source-address"),
        probe_count: test.count_or("probe-count", 0),
        test_interval: test.count_or("test-interval", 0),
    }
}

pub fn results(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let Some(reply) = ask::unless(NOT_HERE, rpc(device, "get-probe-results", ""))? else {
        return Ok(Map::new().into());
    };
    reply.read(|reply| {
        let tests = reply.rows("probe-results", "probe-test-results")?.into_iter();
        by_probe(tests.map(|test| Ok((test.required("owner")?, test.required("test-name")?, measured(test)))))
    })
}

fn measured(test: &Element) -> ProbeResult {
    let milliseconds = |path: &str| test.float(path).map_or(-1.0, |microseconds| microseconds * 1e-3);
    let delay = |period: &str, figure: &str| {
        let rtt = "probe-test-generic-results/probe-test-rtt/probe-summary-results";
        milliseconds(&format!("probe-{period}-results/{rtt}/{figure}-delay"))
    };
    let loss = test.float("probe-last-test-results/probe-test-generic-results/loss-percentage");
    ProbeResult {
        target: test.first_field(&["target-address", "target-url"]),
        source: test.field("source-address"),
        probe_type: test.field("probe-type"),
        probe_count: test.count_or("test-size", -1),
        rtt: milliseconds("probe-single-results/rtt"),
        round_trip_jitter: milliseconds("probe-single-results/round-trip-jitter"),
        last_test_loss: loss.unwrap_or(0.0) as i64,
        current_test_min_delay: delay("test-current", "min"),
        current_test_max_delay: delay("test-current", "max"),
        current_test_avg_delay: delay("test-current", "avg"),
        last_test_min_delay: delay("last-test", "min"),
        last_test_max_delay: delay("last-test", "max"),
        last_test_avg_delay: delay("last-test", "avg"),
        global_test_min_delay: delay("test-global", "min"),
        global_test_max_delay: delay("test-global", "max"),
        global_test_avg_delay: delay("test-global", "avg"),
    }
}
