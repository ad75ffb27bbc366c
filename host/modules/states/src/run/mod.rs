//! Runs chunks in the order that their requisites demand: Salt's `call_chunks`, without its recursion.

pub mod arguments;
mod call;
mod caller;
mod checks;
mod graph;
mod groups;
mod link;
mod listen;
mod pace;
mod parallel;
mod retry;
mod safety;
mod slots;
pub mod templates;

use std::collections::HashSet;
use std::fmt::Write;

use indexmap::IndexSet;
use proxyhost_matcher::glob;
use proxyhost_options as opt;
use proxyhost_types::{Kind, Map, Value, map};

use self::caller::Caller;
pub use self::checks::CHECK_OPTIONS;
use self::graph::{
    FAILED, Gap, Graph, HAS_CHANGES, Node, PENDING, Status, WOULD_FAIL, has_changes, result_of,
};
use self::groups::{Group, Walk};
pub use self::pace::Pace;
use self::parallel::Flights;
use crate::compile::Chunk;
use crate::disabled;
use crate::session::{Session, flag};

/// A chunk that is still waiting after its requisites have had this many turns is part of a cycle.
const MAX_ROUNDS: u8 = 3;

pub struct Report {
    /// By tag, in the order in which they ended.
    pub results: Map,
    pub succeeded: bool,
}

pub struct Runner<'a> {
    session: &'a mut Session,
    files: Vec<String>,
    pace: Pace,
    graph: Graph,
    results: Map,
    failed: bool,
    run_num: u64,
    /// Set by `failhard`.
    halted: bool,
    caller: Caller,
    flights: Flights,
}

/// A chunk on its way to being run.
struct Frame {
    at: usize,
    /// Only to find out what it would do.
    forecasting: bool,
    rounds: u8,
    /// By requisite, the chunks that have no result yet. The first requisite is the last here.
    waiting_for: Vec<(&'static str, Walk)>,
}

impl Frame {
    fn new(at: usize, forecasting: bool) -> Self {
        Self { at, forecasting, rounds: 0, waiting_for: Vec::new() }
    }

    fn next_awaited(&mut self, graph: &Graph) -> Option<(usize, &'static str)> {
        loop {
            let (requisite, walk) = self.waiting_for.last_mut()?;
            if let Some(Group(at)) = walk.next(graph.groups()) {
                return Some((at, requisite));
            }
            self.waiting_for.pop();
        }
    }
}

impl<'a> Runner<'a> {
    pub fn new(session: &'a mut Session, files: Vec<String>, pace: Pace) -> Self {
        Self {
            caller: Caller::new(session),
            session,
            files,
            pace,
            graph: Graph::default(),
            results: Map::new(),
            failed: false,
            run_num: 0,
            halted: false,
            flights: Flights::default(),
        }
    }

    pub async fn all(mut self, chunks: Vec<Chunk>) -> Report {
        self.pass(chunks, |_| true).await;
        let (reactions, faults) = listen::reactions(&self.graph);
        self.pass(reactions, |_| true).await;
        for (tag, mut fault) in faults {
            fault.insert("__run_num__", self.next_number());
            self.results.insert(tag, fault);
            self.failed = true;
        }
        self.report()
    }

    pub async fn one_id(mut self, chunks: Vec<Chunk>, id: &str) -> Report {
        self.pass(chunks, |chunk| chunk.id == id).await;
        self.report()
    }

    fn report(self) -> Report {
        Report { succeeded: !self.failed && !self.results.is_empty(), results: self.results }
    }

    async fn pass(&mut self, mut chunks: Vec<Chunk>, wanted: impl Fn(&Chunk) -> bool) {
        self.pace.before_all().await;
        self.refuse_disabled(&mut chunks);
        // All the chunks of one module need the same plugins.
        let mut modules = HashSet::new();
        for chunk in Vec::from_iter(chunks.iter().filter(|chunk| modules.insert(&chunk.state))) {
            self.pace.before_step(self.only_computes(chunk)).await;
            self.prepare(chunk).await;
        }
        self.pace.before_all().await;
        let Session { cx, opts, .. } = &*self.session;
        #[cfg(unix)]
        crate::file::note_required_paths(cx, &mut chunks);
        let off = opt::DISABLED_REQUISITES.get(opts);
        let reacts = |module: &str| {
            cx.functions().with_signature(&Kind::State, &format!("{module}.mod_watch"), |_| ()).is_some()
        };
        (self.graph, self.halted) = (link::link(chunks, &self.files, &off, reacts), false);
        let mut visits = vec![0; self.graph.nodes().len()];
        for at in 0..self.graph.nodes().len() {
            self.land_ended().await;
            if !self.halted && !self.has_begun(at) && wanted(&self.graph.node(at).chunk) {
                self.settle(at, &mut visits).await;
            }
        }
        self.land_all().await;
        self.pace.before_all().await;
        self.failed |= self.has_unhandled_failure();
    }

    fn has_begun(&self, at: usize) -> bool {
        self.graph.node(at).result.is_some() || self.flights.has(at)
    }

    /// Runs a chunk, and before it whatever it waits for. `visits` counts each chunk's frames on the stack.
    async fn settle(&mut self, at: usize, visits: &mut [u8]) {
        let mut stack = vec![Frame::new(at, false)];
        visits[at] += 1;
        while !self.halted
            && let Some(frame) = stack.last_mut()
        {
            self.pace.before_step(self.only_computes(&self.graph.node(frame.at).chunk)).await;
            let done = match frame.next_awaited(&self.graph) {
                None => self.advance(frame).await,
                Some((next, _)) if self.flights.has(next) => continue,
                Some((next, requisite)) => {
                    // A chunk that waits for a `prereq` of its own is entered again, for its forecast.
                    let allowed = if self.graph.is_prerequired(next) { 3 } else { 1 };
                    if visits[next] < allowed {
                        visits[next] += 1;
                        stack.push(Frame::new(next, requisite == "prereq"));
                        continue;
                    }
                    if requisite != "prerequired" {
                        self.recursive(frame.at).await;
                    }
                    true
                }
            };
            if done && let Some(frame) = stack.pop() {
                visits[frame.at] -= 1;
            }
        }
        if !self.halted && !self.has_begun(at) {
            self.recursive(at).await;
        }
    }

    /// Acts on what the requisites now say. False if there is more to wait for.
    async fn advance(&mut self, frame: &mut Frame) -> bool {
        self.land_ended().await;
        self.land_requisites(frame.at, frame.forecasting).await;
        if self.halted {
            return true;
        }
        let (at, status) = (frame.at, self.graph.status(frame.at, frame.forecasting));
        let runs = matches!(status, Status::Met | Status::Watched);
        match status {
            Status::Unmet | Status::Met | Status::Watched if self.has_begun(at) => {}
            _ if frame.forecasting && (runs || frame.rounds > 0) => {
                let mut forecast = self.forecast(at).await;
                // The reaction is a change too.
                if status == Status::Watched && !has_changes(&forecast) {
                    forecast.extend([
                        ("changes", Value::from(map! { "watch" => "watch" })),
                        ("result", Value::Nil),
                    ]);
                }
                self.graph.set_forecast(at, forecast);
            }
            Status::Unmet => return self.wait(frame).await,
            Status::Met if self.may_fly(at) => self.launch(at).await,
            Status::Met | Status::Watched => {
                let result = self.run(at, status == Status::Watched).await;
                self.finish(at, result).await;
            }
            Status::Failed => self.requisite_failed(at).await,
            Status::NoChangeAhead => self.skip(at, true, "No changes detected", Map::new()).await,
            Status::NothingFailed | Status::NothingChanged => {
                let why = match status {
                    Status::NothingFailed => "onfail req did not change",
                    _ => "none of the onchanges reqs changed",
                };
                self.skip(
                    at,
                    true,
                    &format!("State was not run because {why}"),
                    map! { "__state_ran__" => false },
                )
                .await;
            }
        }
        true
    }

    /// Lines up a chunk's requisites. True if that is hopeless, and it has failed.
    async fn wait(&mut self, frame: &mut Frame) -> bool {
        let (node, mut lost) = (&self.graph.node(frame.at), String::new());
        let links = || node.links(frame.forecasting);
        frame.waiting_for =
            links().rev().map(|link| (link.requisite, Walk::new(link.group, PENDING))).collect();
        for link in links() {
            let mut gaps = self.graph.lost(link.group).peekable();
            if gaps.peek().is_some() {
                _ = writeln!(lost, "{:19}{}:", "", link.requisite);
                gaps.for_each(|Gap { kind, name }| _ = writeln!(lost, "{:23}{kind}: {name}", ""));
            }
        }
        frame.rounds += 1;
        if !lost.is_empty() {
            self.skip(
                frame.at,
                false,
                &format!("The following requisites were not found:\n{lost}"),
                Map::new(),
            )
            .await;
        } else if frame.rounds > MAX_ROUNDS {
            self.recursive(frame.at).await;
        }
        self.graph.node(frame.at).result.is_some()
    }

    async fn run(&mut self, at: usize, watched: bool) -> Map {
        let chunk = self.graph.node(at).chunk.clone();
        let result = self.call(&chunk).await;
        if !watched || has_changes(&result) || flag(&result, "skip_watch") {
            return result;
        }
        let mut reaction = chunk.reaction();
        // The list can be long, and of the built-in modules only `test` has a use for it.
        let is_read = chunk.state == "test"
            || !self.session.cx.functions().is_builtin(&Kind::State, &reaction.function());
        let changed = if is_read { self.watched_with_changes(at) } else { Value::from(Vec::<Value>::new()) };
        reaction.low.insert("__reqs__", changed);
        self.call(&reaction).await
    }

    fn watched_with_changes(&self, at: usize) -> Value {
        let watched = self.graph.node(at).group("watch").into_iter();
        let changed = watched.flat_map(|group| self.graph.groups().members(group, HAS_CHANGES));
        let chunks = changed.map(|Group(at)| &self.graph.node(at).chunk);
        chunks.map(|chunk| format!("{}: {}", chunk.state, chunk.id)).collect()
    }

    async fn requisite_failed(&mut self, at: usize) {
        let node = &self.graph.node(at);
        // If its own forecast failed first, that is the better explanation.
        if let Some(mut result) = node.forecast.clone().filter(|forecast| result_of(forecast) == Some(false))
        {
            result.extend([("changes", Value::from(Map::new())), ("__run_num__", self.next_number().into())]);
            identify(&mut result, &self.graph.node(at).chunk);
            return self.finish(at, result).await;
        }
        let (mut names, mut seen) = (IndexSet::new(), HashSet::new());
        for link in &node.links {
            for Group(failed) in self.graph.groups().new_members(link.group, FAILED | WOULD_FAIL, &mut seen) {
                let chunk = &self.graph.node(failed).chunk;
                names.insert(format!("{}.{}", chunk.sls(), chunk.id));
            }
        }
        let comment = format!("One or more requisite failed: {}", Vec::from_iter(names).join(", "));
        self.skip(at, false, &comment, Map::new()).await;
    }

    /// Ends a chunk without calling it.
    async fn skip(&mut self, at: usize, success: bool, comment: &str, mut result: Map) {
        result.extend(self.unrun(success, comment));
        result.extend(map! { "start_time" => call::time_of_day(), "duration" => 0.0 });
        identify(&mut result, &self.graph.node(at).chunk);
        self.graph.set_forecast(at, result.clone());
        self.finish(at, result).await;
    }

    async fn recursive(&mut self, at: usize) {
        let mut result = self.unrun(false, "Recursive requisite found");
        identify(&mut result, &self.graph.node(at).chunk);
        self.graph.set_forecast(at, result.clone());
        self.finish(at, result).await;
    }

    fn unrun(&mut self, success: bool, comment: &str) -> Map {
        map! { "changes" => Map::new(), "result" => success, "comment" => comment, "__run_num__" => self.next_number() }
    }

    fn next_number(&mut self) -> u64 {
        self.run_num += 1;
        self.run_num - 1
    }

    async fn finish(&mut self, at: usize, result: Map) {
        let (session, chunk) = (&*self.session, &self.graph.node(at).chunk);
        let failhard = if chunk.low.contains("failhard") { &chunk.low } else { &session.opts };
        self.halted |=
            result_of(&result) == Some(false) && !session.dry && flag(failhard, opt::FAILHARD.name);
        call::announce(session, chunk, &result, self.graph.nodes().len()).await;
        self.results.insert(chunk.tag(), result.clone());
        self.graph.set_result(at, result);
    }

    fn refuse_disabled(&mut self, chunks: &mut Vec<Chunk>) {
        let patterns = disabled::patterns(&self.session.cx);
        chunks.retain(|chunk| {
            let Some(pattern) = patterns.iter().find(|pattern| glob(pattern, &chunk.function())) else { return true };
            let comment = format!(
                "The state function \"{}\" is currently disabled by \"{pattern}\", to re-enable, run state.enable {pattern}.",
                chunk.function()
            );
            let mut result = self.unrun(false, &comment);
            result.insert("__sls__", chunk.sls());
            self.results.insert(chunk.tag(), result);
            self.failed = true;
            false
        });
    }

    /// A failure does not fail the run if a state with `onfail_stop: False` has dealt with it.
    fn has_unhandled_failure(&self) -> bool {
        let ended = |node: &Node, success| node.result.as_ref().and_then(result_of) == Some(success);
        let is_handler =
            |node: &&Node| node.chunk.low.read("onfail_stop") == Ok(Some(false)) && ended(node, true);
        let (nodes, mut handled) = (self.graph.nodes(), HashSet::new());
        for group in nodes.iter().filter(is_handler).filter_map(|node| node.group("onfail")) {
            self.graph.groups().new_members(group, FAILED, &mut handled);
        }
        nodes.iter().enumerate().any(|(at, node)| ended(node, false) && !handled.contains(&Group(at)))
    }
}

fn identify(result: &mut Map, chunk: &Chunk) {
    result.extend(["__sls__", "__id__", "name"].map(|key| (key, chunk.low.get(key))));
}
