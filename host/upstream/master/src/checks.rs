//! The periods of the checks on a master, which Salt runs from its schedule and so lets users change there.

use std::time::Duration;

use proxyhost_types::{Map, map};
use tokio::sync::watch;
use tokio::time::timeout;

use crate::options::Options;

/// The names of Salt's own schedule entries; the first is followed by a master's name.
const ALIVE: &str = "__master_alive_";
const FAILBACK: &str = "__master_failback";

const HEARTBEAT: Duration = Duration::from_secs(10);
const SHORTEST_CHECK: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, Eq)]
struct Periods {
    /// With `None`, heartbeats go at their own pace.
    alive: Option<Duration>,
    /// With `None`, the host stays on the master that it has failed over to.
    failback: Option<Duration>,
}

pub(crate) struct Checks(watch::Sender<Periods>);

impl Checks {
    pub fn new(options: &Options) -> Self {
        Self(watch::Sender::new(Periods { alive: options.alive_interval, failback: options.failback }))
    }

    /// Changes the period of the check whose schedule entry has this name.
    pub fn set_interval(&self, name: &str, interval: Option<Duration>) {
        self.0.send_if_modified(|periods| {
            let before = *periods;
            if name == FAILBACK {
                periods.failback = interval;
            } else if name.starts_with(ALIVE) {
                periods.alive = interval;
            }
            *periods != before
        });
    }

    pub async fn heartbeat_due(&self) {
        self.pause(|periods| periods.alive.or(Some(HEARTBEAT))).await;
    }

    pub async fn failback_due(&self) {
        self.pause(|periods| periods.failback).await;
    }

    /// Sleeps for one period of a check, starting again whenever the periods are changed.
    async fn pause(&self, period: impl Fn(&Periods) -> Option<Duration>) {
        let mut periods = self.0.subscribe();
        loop {
            let period = period(&periods.borrow_and_update());
            match period {
                Some(period) if timeout(period.max(SHORTEST_CHECK), periods.changed()).await.is_err() => {
                    return;
                }
                Some(_) => {}
                None => _ = periods.changed().await,
            }
        }
    }
}

/// The checks as schedule entries, with their configured periods.
pub(crate) fn schedule(options: &Options) -> Map {
    let Some(alive) = options.alive_interval else { return Map::new() };
    let entry = |function: &str, every: Duration, kwargs: Map| {
        map! {
            "function" => function, "seconds" => every.as_secs().max(1), "jid_include" => true,
            "maxrunning" => 1, "return_job" => false, "kwargs" => kwargs, "enabled" => true,
        }
    };
    let mut schedule = Map::new();
    for name in options.masters.iter().map(|master| &master.name) {
        let kwargs = map! { "master" => name, "connected" => true };
        schedule.insert(format!("{ALIVE}{name}"), entry("status.master", alive, kwargs));
    }
    if let Some((every, first)) = options.failback.zip(options.masters.first()) {
        schedule.insert(FAILBACK, entry("status.ping_master", every, map! { "master" => &first.name }));
    }
    schedule
}
