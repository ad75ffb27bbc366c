//! Reading nested data, which `grains`, `pillar`, `config` and `match` have in common.

use proxyhost_matcher::glob;
use proxyhost_types::{Error, FromValue, Map, Result, Value};

/// A path into nested data: `site:racks:1`, a number, or a list of steps.
pub struct Key(pub Value);

impl FromValue for Key {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::List(_) => Ok(Self(value)),
            _ => String::from_value(value.clone()).map(|_| Self(value)),
        }
    }
}

impl Key {
    pub fn find<'a>(&self, data: &'a Map, delimiter: &str) -> Option<&'a Value> {
        let steps: Vec<String> = match &self.0 {
            Value::List(steps) => steps.iter().map(Value::to_string).collect(),
            path if delimiter.is_empty() => vec![path.to_string()],
            path => path.to_string().split(delimiter).map(str::to_owned).collect(),
        };
        // YAML reads a key such as the release 15.2 as a float, and Salt finds that too.
        let float = |map: &'a Map, step: &str| map.get_key(&Value::Float(step.parse().ok()?));
        let (first, rest) = steps.split_first()?;
        let first = data.child(first).or_else(|| float(data, first))?;
        rest.iter().try_fold(first, |value, step| value.child(step).or_else(|| float(value.as_map()?, step)))
    }
}

/// What `grains.item` and `pillar.item` return. Their options follow the keys, so they come as keywords.
pub fn pick(data: &Map, keys: Vec<Value>, options: &Map, default: &Value) -> Result<Map> {
    let delimiter = options.read("delimiter")?.unwrap_or_else(|| ":".to_owned());
    let entry = |key| {
        let key = Key::from_value(key).map_err(|error| error.context("a key"))?;
        let value = key.find(data, &delimiter).unwrap_or(default).clone();
        // A list cannot be a key in what the master decodes.
        Ok((if key.0.as_list().is_some() { key.0.to_string().into() } else { key.0 }, value))
    };
    keys.into_iter().map(entry).collect()
}

/// Salt's `utils.data.filter_by`: the entry of `table` whose key, as a glob, fits `found`.
pub fn filter_by(
    table: &Map,
    found: Option<&Value>,
    merge: Value,
    default: &Value,
    base: &Value,
) -> Result<Value> {
    let candidates = found.map_or(&[][..], |found| found.as_list().unwrap_or(std::slice::from_ref(found)));
    candidates.iter().try_for_each(|candidate| candidate.usable().map(drop))?;
    let fitting = |candidate: &Value| {
        let text = candidate.to_string();
        let fits = |key: String| key == text || glob(&key, &text);
        table
            .iter()
            .find(|(key, _)| fits(key.to_string()))
            .map(|(_, entry)| entry)
            .filter(|entry| !entry.is_nil())
    };
    let chosen = candidates.iter().find_map(fitting).or_else(|| table.get_key(default));
    let base = table.get_key(base).filter(|_| base.is_truthy());
    let chosen = match (base.cloned(), chosen.cloned().unwrap_or_default()) {
        (Some(base), Value::Nil) => base,
        (Some(Value::Map(mut base)), Value::Map(chosen)) => {
            base.merge(chosen, false);
            base.into()
        }
        (Some(Value::Map(_)), _) => {
            return Err(salt_exception("filter_by default and look-up values must both be dictionaries."));
        }
        (_, chosen) => chosen,
    };
    overlay(chosen, merge, false)
}

/// Applies the `merge` argument of a `filter_by`.
pub fn overlay(chosen: Value, merge: Value, merge_lists: bool) -> Result<Value> {
    match (chosen, merge) {
        (chosen, merge) if !merge.is_truthy() => Ok(chosen),
        (Value::Nil, merge @ Value::Map(_)) => Ok(merge),
        (Value::Map(mut chosen), Value::Map(merge)) => {
            chosen.merge(merge, merge_lists);
            Ok(chosen.into())
        }
        (_, Value::Map(_)) => {
            Err(Error::arguments("Cannot update using non-dict types in dictupdate.update()"))
        }
        _ => Err(salt_exception("filter_by merge argument must be a dictionary.")),
    }
}

/// Worded as the last line of Salt's traceback, which is the part that scripts look for.
pub fn salt_exception(message: &str) -> Error {
    Error::exception(format!("salt.exceptions.SaltException: {message}"))
}

/// Refuses what Salt would, for a function whose keyword-only parameters arrive in `Kwargs`.
pub fn only(keywords: Map, accepted: &[&str]) -> Result<Map> {
    let unknown = keywords.iter().filter(|(key, _)| !key.as_str().is_some_and(|key| accepted.contains(&key)));
    let unknown: Vec<_> = unknown.map(|(key, value)| format!("{key}={value}")).collect();
    if unknown.is_empty() {
        return Ok(keywords);
    }
    Err(Error::invocation(format!("The following keyword arguments are not valid: {}", unknown.join(", "))))
}
