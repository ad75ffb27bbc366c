//! A beacon that fires when a function's result changes, or comes to match.

use std::hash::{DefaultHasher, Hash, Hasher};

use proxyhost_sdk::prelude::*;

const KEYS: [&str; 10] = [
    "function",
    "args",
    "kwargs",
    "key",
    "equals",
    "contains",
    "above",
    "below",
    "beacon_module",
    "run_once",
];
/// A larger result is remembered by its digest alone, so the event has no `old`.
const MAX_REMEMBERED: usize = 4096;

struct Watch {
    name: String,
    function: String,
    args: Args,
    key: Option<String>,
    equals: Option<Value>,
    contains: Option<Value>,
    above: Option<f64>,
    below: Option<f64>,
}

impl Watch {
    fn new(config: Vec<Map>) -> Result<Self> {
        let mut config: Map = config.into_iter().flatten().collect();
        let known = |key: &str| {
            KEYS.contains(&key)
                || matches!(key, "_beacon_name" | "interval" | "enabled" | "disable_during_state_run")
        };
        if let Some(key) = config.keys().find(|key| !key.as_str().is_some_and(known)) {
            return Err(Error::invocation(format!("'{key}' is not one of {}", KEYS.join(", "))));
        }
        Ok(Self {
            name: config.read("_beacon_name")?.unwrap_or_default(),
            function: config.take("function")?,
            args: Args {
                positional: config.take("args")?,
                keywords: config.read("kwargs")?.unwrap_or_default(),
            },
            key: config.take("key")?,
            equals: config.remove("equals"),
            contains: config.remove("contains"),
            above: config.take("above")?,
            below: config.take("below")?,
        })
    }

    /// `None` if there is no condition, and any change counts.
    fn matches(&self, result: &Value) -> Option<bool> {
        let number = f64::from_value(result.clone()).ok();
        let holds = |part: &Value| match result {
            Value::List(items) => items.contains(part),
            Value::Map(map) => map.get_key(part).is_some(),
            other => other.to_string().contains(&part.to_string()),
        };
        let verdicts = [
            self.equals.as_ref().map(|wanted| wanted == result),
            self.contains.as_ref().map(holds),
            self.above.map(|limit| number.is_some_and(|number| number > limit)),
            self.below.map(|limit| number.is_some_and(|number| number < limit)),
        ];
        verdicts.into_iter().flatten().reduce(|a, b| a && b)
    }

    /// What is now so, as the end of a tag and something to compare with the last time.
    fn look(&self) -> (&'static str, Value, Map) {
        let result = match salt::call(&self.function, self.args.clone()) {
            Ok(whole) => {
                whole.descend(self.key.iter().flat_map(|key| key.split(':'))).cloned().unwrap_or_default()
            }
            Err(error) => return ("failed", Value::Nil, map! { "error" => error.message }),
        };
        let (tag, mark) = match self.matches(&result) {
            Some(true) => ("matched", Value::Nil),
            Some(false) => ("cleared", Value::Nil),
            None => {
                let mut hasher = DefaultHasher::new();
                result.repr().hash(&mut hasher);
                ("changed", hasher.finish().into())
            }
        };
        (tag, mark, map! { "result" => result })
    }
}

/// Watches the result of a function.
#[plugin(needs(calls("*")))]
mod watch {
    use super::*;

    /// Check the settings.
    #[kind("beacon")]
    pub fn validate(config: Value) -> Value {
        match Vec::from_value(config).and_then(Watch::new) {
            Ok(_) => list![true, "Valid beacon configuration"],
            Err(error) => list![false, error.message],
        }
    }

    /// Call `function`, and fire `changed`, `matched`, `cleared` or `failed` if that is news.
    #[kind("beacon")]
    pub fn beacon(config: Vec<Map>) -> Result<Vec<Map>> {
        let watch = Watch::new(config)?;
        let (tag, mark, mut event) = watch.look();
        let (state, before) = (list![tag, mark], salt::context(&watch.name));
        let kept = event.get("result").filter(|result| result.repr().len() <= MAX_REMEMBERED);
        salt::set_context(&watch.name, map! { "state" => &state, "result" => kept })?;
        let is_news = match &before {
            Some(before) => before.get("state") != Some(&state),
            // At the first look, only trouble is news.
            None => matches!(tag, "matched" | "failed"),
        };
        event.extend([("tag", tag), ("function", &watch.function)]);
        event.insert("old", before.as_ref().and_then(|before| before.get("result")));
        Ok(if is_news { vec![event] } else { Vec::new() })
    }
}
