//! States with `parallel: True`, which go on while the run takes its next steps.

use std::collections::HashMap;

use proxyhost_options as opt;
use proxyhost_types::{Map, map};
use tokio::task::{Id, JoinError, JoinSet};

use super::call::{Clock, refusal};
use super::caller::{Caller, Checks};
use super::graph::PENDING;
use super::groups::Group;
use super::{Runner, identify};
use crate::session::flag;

const MOST_AT_ONCE: usize = 64;

/// The states that have started and have no result yet. They end with the run, as when its job is killed.
#[derive(Default)]
pub(super) struct Flights {
    tasks: JoinSet<Map>,
    /// By node, its task and its `__run_num__`.
    nodes: HashMap<usize, (Id, u64)>,
}

impl Flights {
    pub fn has(&self, at: usize) -> bool {
        self.nodes.contains_key(&at)
    }
}

impl Runner<'_> {
    /// Whether a chunk asks to run beside the others, and nothing that follows depends on its being over.
    pub(super) fn may_fly(&self, at: usize) -> bool {
        let node = self.graph.node(at);
        let low = &node.chunk.low;
        flag(low, "parallel")
            && !flag(low, "reload_grains")
            && !flag(low, "reload_pillar")
            && node.group("prereq").is_none()
            && !self.graph.is_prerequired(at)
    }

    /// Starts a chunk. As in Salt its checks are made first, in their turn.
    pub(super) async fn launch(&mut self, at: usize) {
        let most = match opt::STATE_MAX_PARALLEL.get(&self.session.opts) {
            0 => MOST_AT_ONCE,
            most => most.min(MOST_AT_ONCE),
        };
        while self.flights.nodes.len() >= most {
            self.land_next().await;
        }
        if self.halted {
            return;
        }
        let chunk = self.graph.node(at).chunk.clone();
        self.prepare(&chunk).await;
        let (clock, number) = (Clock::start(), self.next_number());
        let held = match refusal(&self.session.cx, &chunk) {
            Some(refusal) => Some(refusal),
            None => self.caller.check(&chunk).await,
        };
        if let Some(mut result) = held {
            result.insert("__run_num__", number);
            clock.sign(&self.session.cx, &chunk, &mut result);
            return self.finish(at, result).await;
        }
        let mut caller: Caller = self.caller.clone();
        caller.cx = caller.cx.branch();
        let task = self.flights.tasks.spawn(async move {
            let (mut result, _) = caller.persist(&chunk, Checks::Passed).await;
            result.insert("__parallel__", true);
            clock.sign(&caller.cx, &chunk, &mut result);
            result
        });
        self.flights.nodes.insert(at, (task.id(), number));
    }

    /// Takes the results that are there already, so that `failhard` sees them.
    pub(super) async fn land_ended(&mut self) {
        while let Some(ended) = self.flights.tasks.try_join_next_with_id() {
            self.land(ended).await;
        }
    }

    /// Waits for a chunk's requisites, once all those that have no result are under way.
    pub(super) async fn land_requisites(&mut self, at: usize, forecasting: bool) {
        while !self.flights.nodes.is_empty() && self.only_waits_for_flights(at, forecasting) {
            self.land_next().await;
        }
    }

    fn only_waits_for_flights(&self, at: usize, forecasting: bool) -> bool {
        // A `prereq` waits for a forecast, and never for a result.
        let links = self.graph.node(at).links(forecasting).filter(|link| link.requisite != "prereq");
        let mut pending = links.flat_map(|link| self.graph.groups().members(link.group, PENDING)).peekable();
        pending.peek().is_some() && pending.all(|Group(member)| self.flights.has(member))
    }

    pub(super) async fn land_all(&mut self) {
        while !self.flights.nodes.is_empty() {
            self.land_next().await;
        }
    }

    async fn land_next(&mut self) {
        if let Some(ended) = self.flights.tasks.join_next_with_id().await {
            self.land(ended).await;
        }
    }

    async fn land(&mut self, ended: Result<(Id, Map), JoinError>) {
        let (task, mut result) = ended.unwrap_or_else(|error| {
            let comment = "Parallel process failed to return";
            (error.id(), map! { "result" => false, "changes" => Map::new(), "comment" => comment })
        });
        let found = self.flights.nodes.iter().find(|(_, (id, _))| *id == task);
        let Some((&at, &(_, number))) = found else { return };
        self.flights.nodes.remove(&at);
        if !result.contains("__id__") {
            identify(&mut result, &self.graph.node(at).chunk);
        }
        result.insert("__run_num__", number);
        self.finish(at, result).await;
    }
}
