//! States for the grains that are set by hand.

use std::collections::HashSet;

use proxyhost_core::Context;
use proxyhost_macros::module;
use proxyhost_types::{Args, Map, Result, Value, map};

use crate::outcome::{Outcome, is_dry, items};

pub use states::functions;

/// A grain's path with colons, and its value.
fn find(cx: &Context, name: &str, delimiter: &str) -> (String, Option<Value>) {
    let path = if delimiter.is_empty() { name.into() } else { name.replace(delimiter, ":") };
    let value = cx.grains().lookup(&path, ":").cloned();
    (path, value)
}

async fn edit(
    cx: &Context,
    function: &str,
    name: &str,
    value: impl Into<Value>,
    keywords: Map,
) -> Result<Value> {
    cx.call(&format!("grains.{function}"), Args { positional: vec![name.into(), value.into()], keywords })
        .await
}

fn not_a_list(name: &str) -> Outcome {
    Outcome::failed(format!("Grain {name} is not a valid list"))
}

#[module(name = "grains")]
mod states {
    use super::*;

    /// Fail unless the device has this grain.
    pub fn exists(cx: &Context, name: &str, #[default(":")] delimiter: &str) -> Outcome {
        let (name, found) = find(cx, name, delimiter);
        let comment = if found.is_some() { "Grain exists" } else { "Grain does not exist" };
        Outcome::new(Some(found.is_some()), comment).named(name)
    }

    /// Have a grain with this value. Replacing a list or a mapping, or with one, needs `force`.
    pub async fn present(
        cx: &Context,
        name: &str,
        value: Value,
        #[default(":")] delimiter: &str,
        #[default(false)] force: bool,
    ) -> Result<Outcome> {
        let (name, found) = find(cx, name, delimiter);
        let outcome = match found {
            Some(found) if found == value => Outcome::ok("Grain is already set"),
            Some(_) if is_dry(cx) => Outcome::pending(format!("Grain {name} is set to be changed"))
                .changing(map! { "changed" => map! { &name => value } }),
            None if is_dry(cx) => {
                Outcome::pending(format!("Grain {name} is set to be added")).changing(map! { "new" => &name })
            }
            _ => {
                let mut outcome =
                    Outcome::of(&edit(cx, "set", &name, &value, map! { "force" => force }).await?);
                if outcome.result == Some(true) && !outcome.changes.is_empty() {
                    outcome.comment = format!("Set grain {name} to {value}");
                }
                outcome
            }
        };
        Ok(outcome.named(name))
    }

    /// Set a grain to None, or with `destructive` remove it.
    pub async fn absent(
        cx: &Context,
        name: &str,
        #[default(false)] destructive: bool,
        #[default(":")] delimiter: &str,
        #[default(false)] force: bool,
    ) -> Result<Outcome> {
        let (name, found) = find(cx, name, delimiter);
        let Some(found) = found else {
            return Ok(Outcome::ok(format!("Grain {name} does not exist")).named(name));
        };
        let (planned, done, changes) = if destructive {
            (
                format!("Grain {name} is set to be deleted"),
                format!("Grain {name} was deleted"),
                map! { "deleted" => &name },
            )
        } else if found.is_nil() {
            return Ok(Outcome::ok("Grain is already set").named(name));
        } else {
            (
                format!("Value for grain {name} is set to be deleted (None)"),
                format!("Value for grain {name} was set to None"),
                map! { "grain" => &name, "value" => () },
            )
        };
        if is_dry(cx) {
            return Ok(Outcome::pending(planned).changing(changes).named(name));
        }
        let outcome = Outcome::of(
            &edit(cx, "set", &name, (), map! { "destructive" => destructive, "force" => force }).await?,
        );
        Ok(if outcome.result == Some(true) { Outcome::ok(done).changing(changes) } else { outcome }
            .named(name))
    }

    /// Have a value, or each of a list of values, in a grain that is a list.
    pub async fn list_present(
        cx: &Context,
        name: &str,
        mut value: Value,
        #[default(":")] delimiter: &str,
    ) -> Result<Outcome> {
        let (name, found) = find(cx, name, delimiter);
        let (grain, mut note) = (found.unwrap_or("".into()), String::new());
        if grain.is_truthy() {
            let Some(held) = grain.as_list() else { return Ok(not_a_list(&name).named(name)) };
            let held: HashSet<_> = held.iter().collect();
            let (there, lacking): (Vec<_>, Vec<_>) =
                items(&value).iter().cloned().partition(|item| held.contains(item));
            if lacking.is_empty() {
                return Ok(Outcome::ok(format!("Value {value} is already in grain {name}")).named(name));
            }
            if !there.is_empty() {
                note = format!(
                    "Removed value {} from update due to value found in \"{name}\".\n",
                    Value::List(there)
                );
                value = lacking.into();
            }
        }
        if is_dry(cx) {
            let comment = if grain.is_truthy() {
                format!("Value {value} is set to be appended to grain {name}")
            } else {
                format!("Grain {name} is set to be added")
            };
            return Ok(Outcome::pending(comment).changing(map! { "new" => grain }).named(name));
        }
        let new = edit(cx, "append", &name, &value, Map::new()).await?;
        let now = find(cx, &name, ":").1.unwrap_or_default();
        let now: HashSet<_> = items(&now).iter().collect();
        let is_appended = items(&value).iter().all(|item| now.contains(item));
        let outcome = if is_appended {
            Outcome::ok(format!("{note}Append value {value} to grain {name}")).changing(map! { "new" => new })
        } else {
            Outcome::failed(format!("Failed append value {value} to grain {name}"))
        };
        Ok(outcome.named(name))
    }

    /// Have a value, or each of a list of values, out of a grain that is a list.
    pub async fn list_absent(
        cx: &Context,
        name: &str,
        value: Value,
        #[default(":")] delimiter: &str,
    ) -> Result<Outcome> {
        let (name, found) = find(cx, name, delimiter);
        let held = match found.filter(Value::is_truthy) {
            Some(Value::List(held)) => HashSet::<Value>::from_iter(held),
            Some(_) => return Ok(not_a_list(&name).named(name)),
            None => return Ok(Outcome::ok(format!("Grain {name} does not exist")).named(name)),
        };
        let (mut lines, mut deleted) = (Vec::new(), Vec::new());
        for item in items(&value) {
            if !held.contains(item) {
                lines.push(format!("Value {item} is absent from grain {name}"));
                continue;
            }
            deleted.push(item);
            if is_dry(cx) {
                lines.push(format!("Value {item} in grain {name} is set to be deleted"));
            } else {
                edit(cx, "remove", &name, item, Map::new()).await?;
                lines.push(format!("Value {item} was deleted from grain {name}"));
            }
        }
        let comment = lines.join("\n");
        if deleted.is_empty() {
            return Ok(Outcome::ok(comment).named(name));
        }
        let outcome = if is_dry(cx) { Outcome::pending(comment) } else { Outcome::ok(comment) };
        Ok(outcome.changing(map! { "deleted" => deleted }).named(name))
    }

    /// Add a value to a grain that exists. With `convert`, one that is not a list becomes one.
    pub async fn append(
        cx: &Context,
        name: &str,
        value: Value,
        #[default(false)] convert: bool,
        #[default(":")] delimiter: &str,
    ) -> Result<Outcome> {
        let (name, found) = find(cx, name, delimiter);
        let changes = map! { "added" => &value };
        let outcome = match found {
            None => Outcome::failed(format!("Grain {name} does not exist")),
            Some(Value::List(held)) if held.contains(&value) => {
                Outcome::ok(format!("Value {value} is already in the list for grain {name}"))
            }
            Some(Value::List(_)) if is_dry(cx) => {
                Outcome::pending(format!("Value {value} in grain {name} is set to be added"))
                    .changing(changes)
            }
            Some(grain) if grain.as_list().is_none() && !convert => not_a_list(&name),
            Some(_) if is_dry(cx) => Outcome::pending(format!(
                "Grain {name} is set to be converted to list and value {value} will be added"
            ))
            .changing(changes),
            Some(_) => {
                edit(cx, "append", &name, &value, map! { "convert" => convert }).await?;
                Outcome::ok(format!("Value {value} was added to grain {name}")).changing(changes)
            }
        };
        Ok(outcome.named(name))
    }
}
