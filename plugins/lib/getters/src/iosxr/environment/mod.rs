//! Fans, supplies, sensors, processors and memory.

mod admin_plane;
mod slots;

use proxyhost_sdk::{Result, Value};

use super::node::Node;
use super::yang::Filter;
use super::{Router, Subject, Via, agent, facts};
use crate::Query;
use crate::model::{Environment, Facts};

const PROCESSORS: Subject = Subject {
    agent: "<Operational><SystemMonitoring></SystemMonitoring></Operational>",
    yang: &[Filter(
        "wdsysmon-fd-oper",
        "system-monitoring/cpu-utilization",
        "<node-name/><total-cpu-five-minute/>",
    )],
};
const MEMORY: Subject = Subject {
    agent: "<Operational><MemorySummary></MemorySummary></Operational>",
    yang: &[Filter("nto-misc-oper", "memory-summary", "")],
};
const MEMORY_BEFORE_XR_7: &str = "<AdminOperational><MemorySummary></MemorySummary></AdminOperational>";

pub fn get(router: &mut Router, _query: &Query) -> Result<Value> {
    let facts = facts::of_chassis(router)?;
    let is_virtual = facts.model.to_ascii_lowercase().contains("xrv");
    let mut environment = Environment::default();
    match router.via {
        _ if is_virtual => {}
        Via::Agent => slots::read(router.device, &mut environment)?,
        Via::Netconf => admin_plane::read(router.device, &mut environment)?,
    }
    for row in router.get(&PROCESSORS)?.root().all("system-monitoring/cpu-utilization") {
        environment.add_cpu(row.place("node-name"), row.float("total-cpu-five-minute").unwrap_or(-1.0));
    }
    // NAPALM does not ask the agent of a virtual router.
    let (available, used) =
        if is_virtual && router.via == Via::Agent { (0, 0) } else { memory(router, &facts)? };
    environment.set_memory(available, used);
    Ok(environment.into())
}

/// All the memory of the first route processor, and how much of it is used.
fn memory(router: &mut Router, facts: &Facts) -> Result<(i64, i64)> {
    let major: u32 = facts.os_version.split('.').next().and_then(|major| major.parse().ok()).unwrap_or(0);
    let (trees, free) = match router.via {
        Via::Agent if major < 7 => {
            (agent::get(router.device, MEMORY_BEFORE_XR_7)?, "free-application-memory")
        }
        Via::Agent => (router.get(&MEMORY)?, "free-application-memory"),
        Via::Netconf => (router.get(&MEMORY)?, "free-physical-memory"),
    };
    let mut cards = trees.root().all("memory-summary/*/node");
    cards.retain(|card| ["/RP", "/RSP"].iter().any(|kind| card.place("node-name").contains(kind)));
    let first = cards.into_iter().min_by_key(|card| card.place("node-name"));
    let amount = |name| first.map_or(-1, |card: Node| card.number(&format!("summary/{name}"), -1));
    let (all, free) = (amount("system-ram-memory"), amount(free));
    Ok((all, if all < 0 || free < 0 { -1 } else { all - free }))
}

/// Whether a reading has reached a threshold, of those that are set.
fn is_beyond(reading: f64, low: Option<f64>, high: Option<f64>) -> bool {
    low.is_some_and(|low| reading <= low) || high.is_some_and(|high| reading >= high)
}
