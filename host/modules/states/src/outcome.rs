//! What a built-in state function returns, and what all of them need.

use proxyhost_core::Context;
use proxyhost_options as opt;
use proxyhost_types::{Args, Code, Kind, Map, Result, Value, map};

/// The runner adds the state's name and its own bookkeeping.
#[derive(Debug)]
pub struct Outcome {
    /// `None` is a change that a dry run held back.
    pub result: Option<bool>,
    pub comment: String,
    pub changes: Map,
    /// Further keys of the result, such as `name` and `warnings`.
    pub extra: Map,
}

impl Outcome {
    pub fn new(result: Option<bool>, comment: impl ToString) -> Self {
        Self { result, comment: comment.to_string(), changes: Map::new(), extra: Map::new() }
    }

    pub fn ok(comment: impl ToString) -> Self {
        Self::new(Some(true), comment)
    }

    pub fn failed(comment: impl ToString) -> Self {
        Self::new(Some(false), comment)
    }

    pub fn pending(comment: impl ToString) -> Self {
        Self::new(None, comment)
    }

    /// From an execution function that answers with `result`, `comment` and `changes`.
    pub fn of(answer: &Value) -> Self {
        let comment = answer.get("comment").map(Value::to_string).unwrap_or_default();
        let changes = answer.get("changes").and_then(Value::as_map).cloned().unwrap_or_default();
        Self::new(Some(answer.get("result").is_some_and(Value::is_truthy)), comment).changing(changes)
    }

    pub fn changing(self, changes: Map) -> Self {
        Self { changes, ..self }
    }

    pub fn named(mut self, name: impl Into<Value>) -> Self {
        self.extra.insert("name", name);
        self
    }

    /// Warns of arguments that Salt accepts here and does nothing with.
    pub fn ignoring(mut self, arguments: &Map) -> Self {
        warn(&mut self.extra, ignored(arguments));
        self
    }
}

impl From<Outcome> for Value {
    fn from(Outcome { result, comment, changes, extra }: Outcome) -> Self {
        let mut all = map! { "result" => result, "comment" => comment, "changes" => changes };
        all.extend(extra);
        all.into()
    }
}

/// The names of arguments that a state has no use for, but for those that `onlyif` and `unless` read.
pub fn unused(arguments: &Map) -> impl Iterator<Item = String> {
    let names = arguments.keys().map(Value::to_string);
    names.filter(|name| !crate::run::CHECK_OPTIONS.contains(&name.as_str()) && !name.starts_with("__"))
}

/// A warning for each of those.
pub fn ignored(arguments: &Map) -> Vec<String> {
    unused(arguments).map(|name| format!("The argument '{name}' has no effect on this state.")).collect()
}

/// Adds to the `warnings` of a result.
pub fn warn(result: &mut Map, warnings: impl IntoIterator<Item = impl Into<Value>>) {
    for warning in warnings {
        match result.slot("warnings") {
            Value::List(all) => all.push(warning.into()),
            slot @ Value::Nil => *slot = Value::List(vec![warning.into()]),
            slot => *slot = Value::List(vec![std::mem::take(slot), warning.into()]),
        }
    }
}

/// Whether this is a dry run, in which a state must change nothing.
pub fn is_dry(cx: &Context) -> bool {
    cx.overlaid("test")
        .map_or_else(|| opt::TEST.given(&cx.opts()).is_some_and(Value::is_truthy), Value::is_truthy)
}

/// The environment of the running state.
pub fn saltenv(cx: &Context) -> &str {
    cx.overlaid("saltenv").and_then(Value::as_str).unwrap_or("base")
}

/// The items of a list, or else the value alone.
pub fn items(value: &Value) -> &[Value] {
    value.as_list().unwrap_or(std::slice::from_ref(value))
}

/// Whether the device has an execution function.
pub fn has(cx: &Context, name: &str) -> bool {
    cx.functions().with_signature(&Kind::Module, name, |_| ()).is_some()
}

/// `__salt__[name](first, **keywords)`. Keywords that are nil are left to their defaults.
pub async fn call(cx: &Context, name: &str, first: impl Into<Value>, mut keywords: Map) -> Result<Value> {
    keywords.retain(|_, value| !value.is_nil());
    cx.call(name, Args { positional: vec![first.into()], keywords }).await
}

/// Makes a function's own failure the state's comment, as Salt's states do with a `CommandExecutionError`.
pub fn caught(cx: &Context, prefix: &str, result: Result<Outcome>) -> Result<Outcome> {
    match result {
        Err(error) if error.code == Code::Execution => {
            Ok(Outcome::failed(format!("{prefix}{}", cx.scrub(&error.message))))
        }
        other => other,
    }
}
