//! One call of a state function, with its conditions, retries and bookkeeping: Salt's `State.call`.

use std::time::{Duration, Instant};

use proxyhost_core::Context;
use proxyhost_options as opt;
use proxyhost_types::{Args, Error, FromValue, Kind, Map, Result, Value, map};

use super::graph::{has_changes, result_of};
use super::{Runner, arguments, checks, safety, slots};
use crate::compile::{Chunk, FAULTS};
use crate::outcome::{self, warn};
use crate::place::Place;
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
            && self.conditions.is_empty()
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
            None => self.attempt(chunk, true).await,
        }
    }

    pub(super) async fn call(&mut self, chunk: &Chunk) -> Map {
        // An earlier state may have synced or refreshed.
        self.prepare(chunk).await;
        if let Some(mut refusal) = refusal(&self.session.cx, chunk) {
            refusal.insert("__run_num__", self.next_number());
            return refusal;
        }
        // A state can ask for a dry run, and cannot ask to be left out of one.
        let dry = self.session.dry || chunk.low.get("test").is_some_and(Value::is_truthy);
        let (start_time, started) = (time_of_day(), Instant::now());
        let retry = chunk.low.get("retry").and_then(|given| Retry::read(given).ok());
        let (mut history, mut attempt) = (String::new(), 1);
        let mut result = loop {
            let mut result = self.attempt(chunk, dry).await;
            result.insert("__run_num__", self.next_number());
            let Some(retry) = retry
                .as_ref()
                .filter(|retry| !dry && attempt < retry.attempts && result_of(&result) != Some(retry.until))
            else {
                break result;
            };
            let [verdict, comment] = ["result", "comment"].map(|key| result.get(key).unwrap_or(&Value::Nil));
            history += &format!(
                "Attempt {attempt}: Returned a result of \"{verdict}\", with the following comment: \"{comment}\"\n"
            );
            attempt += 1;
            tokio::time::sleep(retry.interval + retry.splay.mul_f64(rand::random())).await;
        };
        if let Some(retry) = retry {
            history += &result
                .get("comment")
                .filter(|comment| comment.is_truthy())
                .map(Value::to_string)
                .unwrap_or_default();
            result.insert("comment", if dry { format!("{history}  {retry}") } else { history });
        }
        self.packages_refreshed |= !dry
            && chunk.state == "pkg"
            && (chunk.fun == "latest" || (chunk.fun == "installed" && has_changes(&result)));
        if let Err(error) = self.reload(chunk).await {
            let comment = result.get("comment").map(Value::to_string).unwrap_or_default();
            let comment = format!("{comment}\n{}", self.session.cx.scrub(&error.message));
            result.extend(map! { "result" => false, "comment" => comment.trim_start() });
        }
        let duration = started.elapsed().as_micros() as f64 / 1000.0;
        result.extend(map! { "start_time" => start_time, "duration" => duration });
        result.extend(["__sls__", "__id__"].map(|key| (key, chunk.low.get(key))));
        if result_of(&result) == Some(false) {
            // The comment may repeat a command line, and so a secret.
            tracing::warn!(
                device = self.session.cx.id(),
                "State {} ({}) failed; its result says why",
                chunk.logged_id(),
                chunk.function()
            );
        }
        result
    }

    pub(super) fn context_for(&self, chunk: &Chunk, dry: bool) -> Context {
        let session = &*self.session;
        let chosen =
            chunk.low.get("saltenv").filter(|env| !env.is_nil() && !opt::LOCK_SALTENV.get(&session.opts));
        let saltenv =
            chosen.or(chunk.low.get("__env__")).map_or_else(|| session.env().to_owned(), Value::to_string);
        session.cx.with_opts(map! { "test" => dry, "saltenv" => saltenv })
    }

    async fn attempt(&self, chunk: &Chunk, dry: bool) -> Map {
        let cx = self.context_for(chunk, dry);
        let mut result = self.invoke(&cx, chunk, dry).await.unwrap_or_else(|error| {
            let comment = format!("An exception occurred in this state: {}", cx.scrub(&error.message));
            map! { "result" => false, "changes" => Map::new(), "comment" => comment }
        });
        if !result.contains("name") {
            result.insert("name", chunk.low.get("name"));
        }
        result
    }

    async fn invoke(&self, cx: &Context, chunk: &Chunk, dry: bool) -> Result<Map> {
        let plain = |result: Option<bool>, comment: &str| {
            Ok(map! { "result" => result, "comment" => comment, "changes" => Map::new() })
        };
        // A state that does not say where it acts is refused even if its conditions would have held it back.
        let for_checks = match Place::of_state(cx, chunk) {
            Ok(place) => place.map_or_else(|| cx.clone(), |place| place.for_commands(cx)),
            Err(error) => return plain(Some(false), &error.message),
        };
        if let Some(skipped) = checks::before(&for_checks, chunk).await? {
            return Ok(skipped);
        }
        if flag(&self.session.asked, "mock") {
            return plain(Some(true), "Not called, mocked");
        }
        let function = chunk.function();
        if !self.meets_conditions(cx, chunk, &function).await? {
            return plain(None, "Failed to meet global state conditions. State not called.");
        }
        if let Err(error) = safety::vet_in_turn(cx, chunk).await {
            return plain(Some(false), &cx.scrub(&error.message));
        }
        let select = cx.functions().with_signature(&Kind::State, &function, |signature| {
            (arguments::select(chunk, signature), signature.params.iter().any(|param| param.name == "test"))
        });
        let ((mut keywords, mut warnings), takes_test) =
            select.ok_or_else(|| Error::unavailable(format!("'{function}' is not available.")))?;
        if takes_test && dry {
            keywords.insert("test", true);
        }
        if self.packages_refreshed
            && matches!(&*function, "pkg.installed" | "pkg.latest")
            && !keywords.contains("refresh")
        {
            keywords.insert("refresh", false);
        }
        #[cfg(unix)]
        keywords
            .extend(crate::file::required_paths(chunk, self.graph.nodes().iter().map(|node| &node.chunk)));
        let checks_itself = keywords.contains("check_cmd");
        warnings.extend(slots::fill_arguments(cx, chunk, &mut keywords).await?);
        let name = keywords.get("name").cloned();
        let mut result = normalise(
            cx.call_kind(&Kind::State, &function, Args { positional: Vec::new(), keywords }).await?,
        )?;
        if !result.contains("name") {
            result.extend(name.map(|name| ("name", name)));
        }
        warn(&mut result, warnings);
        if !checks_itself && !dry {
            checks::after(&for_checks, chunk, &mut result).await?;
        }
        Ok(result)
    }

    async fn meets_conditions(&self, cx: &Context, chunk: &Chunk, function: &str) -> Result<bool> {
        let mut met = None;
        for key in ["*", &chunk.state, function] {
            for target in self.conditions.read::<Vec<String>>(key)?.unwrap_or_default() {
                met = Some(
                    met == Some(true)
                        || outcome::call(cx, "match.compound", target, Map::new()).await?.is_truthy(),
                );
            }
        }
        Ok(met != Some(false))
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
        }
        Ok(())
    }
}

fn refusal(cx: &Context, chunk: &Chunk) -> Option<Map> {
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

/// Checks what a state function returned, which may be anything if it is a plugin's.
fn normalise(returned: Value) -> Result<Map> {
    let Value::Map(mut result) = returned else {
        return Err(Error::exception("Malformed state return. Data must be a dictionary type."));
    };
    if result.get("changes").and_then(Value::as_map).is_none() {
        return Err(Error::exception("'Changes' should be a dictionary."));
    }
    let missing: Vec<_> = ["result", "comment"].into_iter().filter(|key| !result.contains(key)).collect();
    if !missing.is_empty() {
        return Err(Error::exception(format!(
            "The following keys were not present in the state return: {}.",
            missing.join(", ")
        )));
    }
    if let Some(Value::List(lines)) = result.get("comment") {
        result.insert("comment", lines.iter().map(Value::to_string).collect::<Vec<_>>().join("\n"));
    }
    if let Some(verdict) = result.get_mut("result").filter(|verdict| !verdict.is_nil()) {
        *verdict = verdict.is_truthy().into();
    }
    Ok(result)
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

struct Retry {
    attempts: u32,
    until: bool,
    interval: Duration,
    splay: Duration,
}

impl Retry {
    fn read(given: &Value) -> Result<Self> {
        let mut retry =
            Self { attempts: 2, until: true, interval: Duration::from_secs(30), splay: Duration::ZERO };
        let Value::Map(settings) = given else {
            let on = bool::from_value(given.clone())
                .map_err(|_| Error::invocation("'retry' is neither True nor a mapping"))?;
            retry.attempts *= u32::from(on || given.is_nil());
            return Ok(retry);
        };
        for (key, value) in settings.clone() {
            let read = match key.as_str() {
                Some("attempts") => u32::from_value(value).map(|value| retry.attempts = value),
                Some("until") => bool::from_value(value).map(|value| retry.until = value),
                Some("interval") => Duration::from_value(value).map(|value| retry.interval = value),
                Some("splay") => Duration::from_value(value).map(|value| retry.splay = value),
                _ => Err(Error::invocation("is not attempts, until, interval or splay")),
            };
            read.map_err(|error| Error::invocation(format!("The retry setting '{key}' {error}")))?;
        }
        Ok(retry)
    }
}

impl std::fmt::Display for Retry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "The state would be retried every {} seconds (with a splay of up to {} seconds) \
             a maximum of {} times or until a result of {} is returned",
            self.interval.as_secs_f64(),
            self.splay.as_secs_f64(),
            self.attempts,
            Value::Bool(self.until)
        )
    }
}
