//! States that only pretend, for trying out requisites and checking pillar.

use proxyhost_core::Context;
use proxyhost_macros::module;
use proxyhost_types::{Error, FromValue, Kwargs, Map, Result, Value, map};

use crate::outcome::{Outcome, is_dry, warn};

pub use states::functions;

fn pretence() -> Map {
    map! { "testing" => map! { "old" => "Unchanged", "new" => "Something pretended to change" } }
}

/// The `comment` argument, whatever its type.
fn commented(mut outcome: Outcome, Kwargs(mut kwargs): Kwargs) -> Outcome {
    outcome.extra.extend(kwargs.remove("comment").map(|comment| ("comment", comment)));
    outcome
}

fn choice(option: &str, value: &Value) -> Result<bool> {
    match value {
        Value::Bool(chosen) => Ok(*chosen),
        _ if value.to_string().eq_ignore_ascii_case("random") => Ok(rand::random()),
        _ => Err(Error::invocation(format!(
            "You have specified the state option '{option}' with invalid arguments. It must be either True, False, or 'Random'"
        ))),
    }
}

#[module(name = "test")]
mod states {
    use super::*;

    /// Do nothing, and succeed. It takes any arguments, so it can hold requisites for others.
    pub fn nop(_name: Value, _kwargs: Kwargs) -> Outcome {
        Outcome::ok("Success!")
    }

    /// Succeed, with no changes. `comment` replaces the comment, here and in the three like it.
    pub fn succeed_without_changes(_name: Value, kwargs: Kwargs) -> Outcome {
        commented(Outcome::ok("Success!"), kwargs)
    }

    /// Fail, with no changes.
    pub fn fail_without_changes(cx: &Context, _name: Value, kwargs: Kwargs) -> Outcome {
        if is_dry(cx) {
            Outcome::failed("If we weren't testing, this would be a failure!")
        } else {
            commented(Outcome::failed("Failure!"), kwargs)
        }
    }

    /// Succeed, and report a change.
    pub fn succeed_with_changes(cx: &Context, _name: Value, kwargs: Kwargs) -> Outcome {
        let outcome = if is_dry(cx) {
            Outcome::pending("If we weren't testing, this would be successful with changes")
        } else {
            commented(Outcome::ok("Success!"), kwargs)
        };
        outcome.changing(pretence())
    }

    /// Fail, and report a change.
    pub fn fail_with_changes(cx: &Context, _name: Value, kwargs: Kwargs) -> Outcome {
        let outcome = if is_dry(cx) {
            Outcome::pending("If we weren't testing, this would be failed with changes")
        } else {
            commented(Outcome::failed("Failure!"), kwargs)
        };
        outcome.changing(pretence())
    }

    /// End as the arguments say. `changes` and `result` are True, False or Random.
    pub fn configurable_test_state(
        cx: &Context,
        _name: Value,
        #[default(true)] changes: Value,
        #[default(true)] result: Value,
        #[default("")] comment: Value,
        warnings: Option<Vec<Value>>,
        #[default(false)] allow_test_mode_failure: bool,
    ) -> Result<Outcome> {
        let changed = if choice("changes", &changes)? { pretence() } else { Map::new() };
        let mut outcome = Outcome::new(Some(choice("result", &result)?), "").changing(changed);
        warn(&mut outcome.extra, warnings.unwrap_or_default());
        if is_dry(cx) {
            outcome.comment = "This is a test".into();
            if !(allow_test_mode_failure && result == Value::Bool(false)) {
                outcome.result = (changes == Value::Bool(false)).then_some(true);
            }
        }
        if comment.is_truthy() {
            outcome.extra.insert("comment", comment);
        }
        Ok(outcome)
    }

    /// Show `text` as the comment.
    pub fn show_notification(_name: Value, text: Option<Value>, _kwargs: Kwargs) -> Result<Outcome> {
        let text = text
            .filter(Value::is_truthy)
            .ok_or_else(|| Error::invocation("Missing required argument text."))?;
        Ok(commented(Outcome::ok(""), Kwargs(map! { "comment" => text })))
    }

    /// Fail unless pillar has these keys, with values of these types.
    pub fn check_pillar(
        cx: &Context,
        _name: Value,
        present: Option<Vec<String>>,
        boolean: Option<Vec<String>>,
        integer: Option<Vec<String>>,
        string: Option<Vec<String>>,
        listing: Option<Vec<String>>,
        dictionary: Option<Vec<String>>,
        #[default(false)] verbose: bool,
    ) -> Result<Outcome> {
        let wanted = [
            ("", present),
            ("bool", boolean),
            ("int", integer),
            ("str", string),
            ("list", listing),
            ("dict", dictionary),
        ];
        let (pillar, mut failed, mut fine) = (cx.pillar(), Map::new(), Map::new());
        for (kind, keys) in wanted {
            let shown = match kind {
                "" => "None".into(),
                "str" => "(<class 'str'>,)".into(),
                _ => format!("<class '{kind}'>"),
            };
            for key in keys.unwrap_or_default() {
                match pillar.lookup(&key, ":").unwrap_or(&Value::Nil).type_name() {
                    "NoneType" => failed.insert(&key, format!("Pillar key \"{key}\" is missing.\n")),
                    // In Python a boolean is an integer too.
                    found if kind.is_empty() || found == kind || (found, kind) == ("bool", "int") => {
                        fine.insert(&key, format!("- {key} ({shown})\n"))
                    }
                    _ => failed.insert(&key, format!("Pillar key \"{key}\" is not {shown}.\n")),
                };
            }
        }
        if failed.is_empty() && fine.is_empty() {
            return Err(Error::invocation("Missing required argument text."));
        }
        let mut comment: String = failed.values().map(Value::to_string).collect();
        if verbose && !fine.is_empty() {
            comment += "Those keys passed the check:\n";
            comment.extend(fine.values().map(Value::to_string));
        }
        Ok(Outcome::new(Some(failed.is_empty()), comment))
    }

    /// Report which watched states changed.
    pub fn mod_watch(_name: Value, _sfun: Option<Value>, kwargs: Kwargs) -> Result<Outcome> {
        let watched = Vec::<Value>::from_value(kwargs.0.get("__reqs__").cloned().unwrap_or_default())?;
        let changes = kwargs.0.get("changes").and_then(Value::as_map).cloned();
        let outcome =
            Outcome::new(Some(kwargs.0.get("result").is_none_or(Value::is_truthy)), "Watch statement fired.");
        Ok(commented(outcome, kwargs)
            .changing(changes.unwrap_or_else(|| map! { "Requisites with changes" => watched })))
    }
}
