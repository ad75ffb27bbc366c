//! One call of a state function, with its conditions and retries: Salt's `State.call`.

use proxyhost_core::Context;
use proxyhost_options as opt;
use proxyhost_types::{Args, Error, Kind, Map, Result, Value, map};

use super::graph::result_of;
use super::retry::Retry;
use super::{arguments, checks, safety, slots};
use crate::compile::Chunk;
use crate::outcome::{self, warn};
use crate::place::Place;
use crate::session::{Session, flag};

/// All that a call needs of its run. A state that runs beside the others takes a copy.
#[derive(Clone)]
pub(super) struct Caller {
    pub cx: Context,
    /// The option `global_state_conditions`.
    pub conditions: Map,
    /// Package lists are refreshed once in a run, unless a state asks again.
    pub packages_refreshed: bool,
    saltenv: String,
    is_saltenv_locked: bool,
    is_dry_run: bool,
    is_mocked: bool,
}

/// Whether `onlyif`, `unless` and the like are still to be asked.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Checks {
    Due,
    Passed,
}

impl Caller {
    pub fn new(session: &Session) -> Self {
        let conditions = proxyhost_builtins::setting(&session.cx, opt::GLOBAL_STATE_CONDITIONS.name);
        Self {
            cx: session.cx.clone(),
            conditions: conditions.into_map().unwrap_or_default(),
            packages_refreshed: false,
            saltenv: session.env().to_owned(),
            is_saltenv_locked: opt::LOCK_SALTENV.get(&session.opts),
            is_dry_run: session.dry,
            is_mocked: flag(&session.asked, "mock"),
        }
    }

    /// A state can ask for a dry run, and cannot ask to be left out of one.
    pub fn is_dry(&self, chunk: &Chunk) -> bool {
        self.is_dry_run || chunk.low.get("test").is_some_and(Value::is_truthy)
    }

    pub fn context_for(&self, chunk: &Chunk, dry: bool) -> Context {
        let chosen = chunk.low.get("saltenv").filter(|env| !env.is_nil() && !self.is_saltenv_locked);
        let saltenv =
            chosen.or(chunk.low.get("__env__")).map_or_else(|| self.saltenv.clone(), Value::to_string);
        self.cx.with_opts(map! { "test" => dry, "saltenv" => saltenv })
    }

    /// Calls the state as often as its `retry` allows. Gives the last result, and the number of attempts.
    pub async fn persist(&self, chunk: &Chunk, checks: Checks) -> (Map, u32) {
        let dry = self.is_dry(chunk);
        let mut result = self.attempt(chunk, dry, checks).await;
        let Some(retry) = chunk.low.get("retry").and_then(|given| Retry::read(given).ok()) else {
            return (result, 1);
        };
        let (mut history, mut attempts) = (String::new(), 1);
        while !dry && attempts < retry.attempts && result_of(&result) != Some(retry.until) {
            let [verdict, comment] = ["result", "comment"].map(|key| result.get(key).unwrap_or(&Value::Nil));
            history += &format!(
                "Attempt {attempts}: Returned a result of \"{verdict}\", with the following comment: \"{comment}\"\n"
            );
            attempts += 1;
            tokio::time::sleep(retry.pause()).await;
            result = self.attempt(chunk, dry, Checks::Due).await;
        }
        history.extend(result.get("comment").filter(|comment| comment.is_truthy()).map(Value::to_string));
        result.insert("comment", if dry { format!("{history}  {retry}") } else { history });
        (result, attempts)
    }

    pub async fn attempt(&self, chunk: &Chunk, dry: bool, checks: Checks) -> Map {
        let cx = self.context_for(chunk, dry);
        let outcome = async {
            if checks == Checks::Due
                && let Some(held) = self.hold_back(&cx, chunk).await?
            {
                return Ok(held);
            }
            self.invoke(&cx, chunk, dry).await
        };
        self.named(chunk, outcome.await)
    }

    /// The result of a state that its checks keep from being called.
    pub async fn check(&self, chunk: &Chunk) -> Option<Map> {
        let cx = self.context_for(chunk, self.is_dry(chunk));
        let held = self.hold_back(&cx, chunk).await.transpose()?;
        Some(self.named(chunk, held))
    }

    fn named(&self, chunk: &Chunk, outcome: Result<Map>) -> Map {
        let mut result = outcome.unwrap_or_else(|error| {
            plain(
                Some(false),
                &format!("An exception occurred in this state: {}", self.cx.scrub(&error.message)),
            )
        });
        if !result.contains("name") {
            result.insert("name", chunk.low.get("name"));
        }
        result
    }

    async fn hold_back(&self, cx: &Context, chunk: &Chunk) -> Result<Option<Map>> {
        // A state that does not say where it acts is refused even if its conditions would have held it back.
        let for_checks = match context_for_checks(cx, chunk) {
            Ok(for_checks) => for_checks,
            Err(error) => return Ok(Some(plain(Some(false), &error.message))),
        };
        if let Some(skipped) = checks::before(&for_checks, chunk).await? {
            return Ok(Some(skipped));
        }
        if self.is_mocked {
            return Ok(Some(plain(Some(true), "Not called, mocked")));
        }
        if !self.meets_conditions(cx, chunk).await? {
            return Ok(Some(plain(None, "Failed to meet global state conditions. State not called.")));
        }
        let refusal = safety::vet_in_turn(cx, chunk).await.err();
        Ok(refusal.map(|error| plain(Some(false), &cx.scrub(&error.message))))
    }

    async fn invoke(&self, cx: &Context, chunk: &Chunk, dry: bool) -> Result<Map> {
        let function = chunk.function();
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
        if !checks_itself && !dry && chunk.low.contains("check_cmd") {
            checks::after(&context_for_checks(cx, chunk)?, chunk, &mut result).await?;
        }
        Ok(result)
    }

    async fn meets_conditions(&self, cx: &Context, chunk: &Chunk) -> Result<bool> {
        let mut met = None;
        for key in ["*", &chunk.state, &chunk.function()] {
            for target in self.conditions.read::<Vec<String>>(key)?.unwrap_or_default() {
                met = Some(
                    met == Some(true)
                        || outcome::call(cx, "match.compound", target, Map::new()).await?.is_truthy(),
                );
            }
        }
        Ok(met != Some(false))
    }
}

fn plain(result: Option<bool>, comment: &str) -> Map {
    map! { "result" => result, "comment" => comment, "changes" => Map::new() }
}

/// A state's commands run where the state acts.
fn context_for_checks(cx: &Context, chunk: &Chunk) -> Result<Context> {
    Ok(Place::of_state(cx, chunk)?.map_or_else(|| cx.clone(), |place| place.for_commands(cx)))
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
