//! States that call execution functions.

use proxyhost_core::Context;
use proxyhost_macros::module;
use proxyhost_types::{Args, Code, Kind, Kwargs, Map, Result, Signature, Value, map};

use crate::outcome::{Outcome, has, is_dry, items, unused};

pub use states::functions;

/// The state system takes these for itself, so the older syntax spells them `m_name` and so on.
const PREFIXED: [&str; 5] = ["name", "names", "fun", "state", "saltenv"];

/// Keys that a reaction adds.
fn is_reaction_key(key: &Value) -> bool {
    matches!(key.as_str(), Some("sfun" | "__reqs__"))
}

/// A return counts as a failure if it is false, or holds `result: False` or a `retcode` at any depth.
fn succeeded(returned: &Value) -> bool {
    match returned {
        Value::Bool(flag) => *flag,
        Value::Map(map) => map.iter().all(|(key, value)| match (key.as_str(), value) {
            (Some("result"), Value::Bool(false)) => false,
            (Some("retcode"), code) if *code != Value::Int(0) => false,
            (_, Value::Map(_)) => succeeded(value),
            _ => true,
        }),
        _ => true,
    }
}

/// The function that a key of the newer syntax names. A suffix after a colon lets one function be called twice.
fn function(key: &Value) -> String {
    key.to_string().split(':').next().unwrap_or_default().to_owned()
}

/// The arguments of a call in the newer syntax.
fn listed(arguments: &Value) -> Args {
    let mut args = Args::default();
    if arguments.is_nil() {
        return args;
    }
    for argument in items(arguments) {
        match argument {
            Value::Map(keywords) => args.keywords.extend(keywords),
            other => args.positional.push(other.clone()),
        }
    }
    args
}

/// The calls of the newer syntax and the state's other arguments, or `None` for the older syntax.
fn newer_syntax(cx: &Context, name: &str, given: &Map) -> Option<(Map, Map)> {
    let (calls, others): (Map, Map) = given
        .iter()
        .filter(|(key, _)| !is_reaction_key(key))
        .partition(|(key, _)| key.to_string().contains('.'));
    let is_older = calls.is_empty() || (!others.is_empty() && has(cx, name));
    (!is_older).then_some((calls, others))
}

/// The calls that a state would make, and the arguments that it would give to none of them.
pub fn planned(cx: &Context, name: &str, mut given: Map) -> (Vec<(String, Args)>, Map) {
    if let Some((calls, others)) = newer_syntax(cx, name, &given) {
        return (calls.iter().map(|(key, arguments)| (function(key), listed(arguments))).collect(), others);
    }
    let own_name = cx.functions().signature(name).and_then(|signature| signature.kwargs);
    for key in own_name.as_deref().into_iter().chain(["kwargs"]) {
        let nested = given.remove(key).and_then(Value::into_map);
        given.extend(nested.unwrap_or_default());
    }
    (vec![(name.to_owned(), Args { positional: Vec::new(), keywords: given })], Map::new())
}

/// The newer syntax: each key is a function, with a list of its arguments.
async fn run_each(cx: &Context, mut calls: Map) -> Result<Outcome> {
    let name = Value::from_iter(calls.keys());
    calls.retain(|key, _| !is_reaction_key(key));
    let (known, missing): (Vec<_>, Vec<_>) = calls.keys().map(function).partition(|name| has(cx, name));
    if is_dry(cx) || !missing.is_empty() {
        // Salt really does write `True` for the plural.
        let plural = |names: &[String]| if names.len() > 1 { "True" } else { "" };
        let mut parts = Vec::new();
        if !missing.is_empty() {
            parts.push(format!("Unavailable function{}: {}.", plural(&missing), missing.join(", ")));
        }
        if is_dry(cx) && !known.is_empty() {
            parts.push(format!("Function{} {} to be executed.", plural(&known), known.join(", ")));
        }
        let result = if missing.is_empty() { None } else { Some(false) };
        return Ok(Outcome::new(result, parts.join(" ")).named(name));
    }
    let (mut failures, mut successes, mut changes) = (Vec::new(), Vec::new(), Map::new());
    for (key, arguments) in calls {
        let args = listed(&arguments);
        let missing = cx
            .functions()
            .with_signature(&Kind::Module, &function(&key), |signature| lacking(signature, &args))
            .unwrap_or_default();
        if !missing.is_empty() {
            failures.push(format!("'{key}' failed: Missing arguments: {}", missing.join(", ")));
            continue;
        }
        match cx.call(&function(&key), args).await {
            Ok(returned) if succeeded(&returned) => {
                let said = returned
                    .as_map()
                    .map(|map| map.get("comment").map_or("Success".into(), Value::to_string));
                successes.push(format!("{key}: {}", said.unwrap_or_else(|| returned.to_string())));
                changes.insert(key, returned);
            }
            Ok(Value::Map(returned)) => {
                failures.push(format!(
                    "'{key}' failed: {}",
                    returned.get("comment").map_or("(error message N/A)".into(), Value::to_string)
                ));
            }
            Ok(returned) => failures.push(format!("'{key}': {returned}")),
            Err(error) if matches!(error.code, Code::Invocation | Code::Arguments) => {
                failures.push(format!("'{key}' failed: {}", cx.scrub(&error.message)));
            }
            Err(error) => return Err(error),
        }
    }
    let result = Some(failures.is_empty());
    failures.append(&mut successes);
    Ok(Outcome::new(result, failures.join(", ")).changing(changes).named(name))
}

/// The required parameters that a call leaves out.
fn lacking(signature: &Signature, args: &Args) -> Vec<String> {
    let params = signature.params.iter().skip(args.positional.len());
    params
        .filter(|param| param.default.is_none() && !args.keywords.contains(&param.name))
        .map(|param| param.name.clone())
        .collect()
}

/// Fails a state whose function would run without some of its arguments.
fn refuse_left_over(mut left: Map, function: &str) -> Option<Outcome> {
    left.retain(|_, value| !value.is_nil() && value.as_map().is_none_or(|map| !map.is_empty()));
    let names: Vec<_> = unused(&left).map(|name| format!("'{name}'")).collect();
    (!names.is_empty()).then(|| Outcome::failed(format!("{} would not reach {function}", names.join(", "))))
}

/// The older syntax: `name` is the function, and the state's other arguments are its arguments.
async fn run_named(cx: &Context, name: &str, mut given: Map) -> Outcome {
    let Some(signature) = cx.functions().signature(name) else {
        return Outcome::failed(format!("Module function {name} is not available"));
    };
    given.retain(|key, _| !is_reaction_key(key));
    // A function with no `**kwargs` gets nothing of `kwargs`, and so would run without these.
    if signature.kwargs.is_none()
        && let Some(Value::Map(nested)) = given.get("kwargs").cloned()
    {
        given.remove("kwargs");
        given.extend(nested);
    }
    let spelling = |name: &str| if PREFIXED.contains(&name) { format!("m_{name}") } else { name.to_owned() };
    let (mut args, mut missing) = (Args::default(), String::new());
    for param in &signature.params {
        match given.remove(&spelling(&param.name)).or_else(|| param.default.clone()) {
            Some(value) => args.positional.push(value),
            None => missing += &format!(" {}", spelling(&param.name)),
        }
    }
    if !missing.is_empty() && !is_dry(cx) {
        return Outcome::failed(format!("The following arguments are missing:{missing}"));
    }
    if let Some(varargs) = &signature.varargs {
        match given.remove(&spelling(varargs)) {
            Some(Value::List(rest)) => args.positional.extend(rest),
            Some(_) => return Outcome::failed(format!("'{varargs}' must be a list.")),
            None => {}
        }
    }
    if let Some(kwargs) = &signature.kwargs {
        match given.remove(kwargs).or_else(|| given.remove("kwargs")) {
            Some(Value::Map(keywords)) => args.keywords = keywords,
            Some(_) => return Outcome::failed(format!("'{kwargs}' must be a dict.")),
            None => {}
        }
        // Salt's own function may name a parameter that this one takes as a keyword.
        for (key, value) in std::mem::take(&mut given) {
            let plain = PREFIXED.into_iter().find(|name| key.as_str() == Some(&spelling(name)));
            args.keywords.insert(plain.map_or(key, Value::from), value);
        }
    }
    if let Some(refusal) = refuse_left_over(given, &format!("{name}, which has no such argument")) {
        return refusal;
    }
    if is_dry(cx) {
        return Outcome::pending(format!("Module function {name} is set to execute"));
    }
    match cx.call(name, args).await {
        Ok(returned) => Outcome::new(Some(succeeded(&returned)), format!("Module function {name} executed"))
            .changing(map! { "ret" => returned }),
        Err(error) => Outcome::failed(format!(
            "Module function {name} threw an exception. Exception: {}",
            cx.scrub(&error.message)
        )),
    }
}

#[module(name = "module")]
mod states {
    use super::*;

    /// Call execution functions. A dry run calls none.
    ///
    /// ```text
    /// save:
    ///   module.run:
    ///     - net.cli:
    ///       - write memory
    /// ```
    ///
    /// In the older syntax `name` is the function, and the other arguments are passed to it.
    #[alias("mod_watch")]
    pub async fn run(cx: &Context, name: &str, kwargs: Kwargs) -> Result<Outcome> {
        let Some((_, others)) = newer_syntax(cx, name, &kwargs.0) else {
            return Ok(run_named(cx, name, kwargs.0).await);
        };
        let mut calls = kwargs.0;
        calls.retain(|key, _| others.get_key(key).is_none());
        match refuse_left_over(others, "any function; list a function's arguments beneath it") {
            Some(refusal) => Ok(refusal),
            None => run_each(cx, calls).await,
        }
    }

    /// As `module.run`, but only when a watched state has changed.
    #[alias("watch")]
    pub fn wait(_name: Value, _kwargs: Kwargs) -> Outcome {
        Outcome::ok("")
    }
}
