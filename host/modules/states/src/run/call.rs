//! A chunk's call as a step of its run: its number, its time, its reloads and its event.

use std::time::Instant;

use proxyhost_core::Context;
use proxyhost_options as opt;
use proxyhost_types::{Kind, Map, Result, Value, map};

use super::caller::Checks;
use super::graph::{has_changes, result_of};
use super::retry::Retry;
use super::{Runner, arguments};
use crate::compile::{Chunk, FAULTS};
use crate::session::{Session, flag};

/// The arguments with which any state may run a command, call a function or reach the master.
const REACHING_OUT: [&str; 7] =
    ["onlyif", "unless", "creates", "check_cmd", "fire_event", "reload_grains", "reload_pillar"];

impl Runner<'_> {
    /// Whether this is one of a large run's chunks that wait for nothing and start nothing, as the `test` states do.
    pub(super) fn only_computes(&self, chunk: &Chunk) -> bool {
        self.pace.is_large()
            && chunk.state == "test"
            && chunk.marked.is_empty()
            && !REACHING_OUT.iter().any(|key| chunk.low.contains(key))
            && self.caller.conditions.is_empty()
            && !opt::STATE_EVENTS.get(&self.session.opts)
            && self.session.cx.functions().is_builtin(&Kind::State, &chunk.function())
    }

    /// Finds out whether Python modules offer the functions that a chunk looks up.
    pub(super) async fn prepare(&self, chunk: &Chunk) {
        let cx = &self.session.cx;
        cx.prepare(Some(&*chunk.state).filter(|state| *state != "module")).await;
        cx.prepare(Some("cmd")).await;
    }

    /// What a chunk would do.
    pub(super) async fn forecast(&self, at: usize) -> Map {
        let chunk = &self.graph.node(at).chunk;
        match refusal(&self.session.cx, chunk) {
            Some(refusal) => refusal,
            None => self.caller.attempt(chunk, true, Checks::Due).await,
        }
    }

    pub(super) async fn call(&mut self, chunk: &Chunk) -> Map {
        // An earlier state may have synced or refreshed.
        self.prepare(chunk).await;
        if let Some(mut refusal) = refusal(&self.session.cx, chunk) {
            refusal.insert("__run_num__", self.next_number());
            return refusal;
        }
        let clock = Clock::start();
        let (mut result, attempts) = self.caller.persist(chunk, Checks::Due).await;
        // As in Salt, each attempt takes a number.
        self.run_num += u64::from(attempts - 1);
        result.insert("__run_num__", self.next_number());
        self.caller.packages_refreshed |= !self.caller.is_dry(chunk)
            && chunk.state == "pkg"
            && (chunk.fun == "latest" || (chunk.fun == "installed" && has_changes(&result)));
        if let Err(error) = self.reload(chunk).await {
            let comment = result.get("comment").map(Value::to_string).unwrap_or_default();
            let comment = format!("{comment}\n{}", self.session.cx.scrub(&error.message));
            result.extend(map! { "result" => false, "comment" => comment.trim_start() });
        }
        clock.sign(&self.session.cx, chunk, &mut result);
        result
    }

    /// Plugins are always the latest, so `reload_modules` needs nothing.
    async fn reload(&mut self, chunk: &Chunk) -> Result<()> {
        if flag(&chunk.low, "reload_grains") {
            self.session
                .cx
                .facts()
                .refresh_grains()
                .await
                .map_err(|error| error.context("reload_grains failed"))?;
        }
        if flag(&chunk.low, "reload_pillar") {
            self.session.reload_pillar().await.map_err(|error| error.context("reload_pillar failed"))?;
            self.caller.cx = self.session.cx.clone();
        }
        Ok(())
    }
}

pub(super) fn refusal(cx: &Context, chunk: &Chunk) -> Option<Map> {
    let mut errors = arguments::verify(cx, chunk);
    errors.extend(chunk.low.get(FAULTS).and_then(Value::as_list).into_iter().flatten().map(Value::to_string));
    if let Some(given) = chunk.low.get("retry")
        && let Err(error) = Retry::read(given)
    {
        errors.push(error.message);
    }
    if errors.is_empty() {
        return None;
    }
    let comment = errors.join("\n") + "\n";
    let name = chunk.low.get("name");
    Some(map! { "result" => false, "name" => name, "changes" => Map::new(), "comment" => comment })
}

/// Times one state.
pub(super) struct Clock {
    start_time: String,
    started: Instant,
}

impl Clock {
    pub fn start() -> Self {
        Self { start_time: time_of_day(), started: Instant::now() }
    }

    /// Completes the result of a state that has been called.
    pub fn sign(self, cx: &Context, chunk: &Chunk, result: &mut Map) {
        let duration = self.started.elapsed().as_micros() as f64 / 1000.0;
        result.extend(map! { "start_time" => self.start_time, "duration" => duration });
        result.extend(["__sls__", "__id__"].map(|key| (key, chunk.low.get(key))));
        if result_of(result) == Some(false) {
            // The comment may repeat a command line, and so a secret.
            tracing::warn!(
                device = cx.id(),
                "State {} ({}) failed; its result says why",
                chunk.logged_id(),
                chunk.function()
            );
        }
    }
}

pub fn time_of_day() -> String {
    jiff::Zoned::now().strftime("%H:%M:%S.%6f").to_string()
}

/// Sends a result to the master's bus, if `fire_event` or `state_events` asks for that.
pub async fn announce(session: &Session, chunk: &Chunk, result: &Map, count: usize) {
    let (cx, field) = (&session.cx, |key| result.get(key).unwrap_or(&Value::Nil));
    let (id, jid) = (cx.id(), cx.job().map_or("", |job| &job.jid));
    let (tag, count) = match chunk.low.get("fire_event") {
        Some(Value::Bool(true)) => (format!("salt/state_result/{jid}/{id}/{}", field("name")), None),
        Some(Value::Str(name)) if !name.is_empty() => (format!("salt/state_result/{jid}/{id}/{name}"), None),
        _ if opt::STATE_EVENTS.get(&session.opts) => {
            (format!("salt/job/{jid}/prog/{id}/{}", field("__run_num__")), Some(count))
        }
        _ => return,
    };
    let mut data = map! { "ret" => result.clone() };
    data.extend(count.map(|count| ("len", count)));
    cx.minion().fire_local(&tag, &data.clone().into());
    let event = proxyhost_core::Event { jid: Some(jid.to_owned()), ..proxyhost_core::Event::new(tag, data) };
    if let Err(error) = cx.upstream().send_event(id, event).await {
        tracing::warn!(device = id, "Cannot send the event of state {}: {error}", chunk.logged_id());
    }
}
