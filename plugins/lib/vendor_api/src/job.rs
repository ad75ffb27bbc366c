//! What the functions of several drivers do alike with their arguments and returns.

use netconfig::{Forecast, Rules, Script, Timing, Tree, blame};
use proxyhost_sdk::prelude::*;

/// Fails, by name, for any keyword that has not been removed.
pub fn refuse_rest(kwargs: Map) -> Result<()> {
    let names: Vec<_> = Kwargs(kwargs).clean().keys().map(Value::to_string).collect();
    if names.is_empty() {
        Ok(())
    } else {
        Err(Error::invocation(format!("not supported: {}", names.join(", "))))
    }
}

/// For a function that takes any keyword, and that shows a config as it is.
pub fn refuse_sanitized(kwargs: &Map) -> Result<()> {
    if kwargs.get("sanitized").is_some_and(Value::is_truthy) {
        return Err(Error::invocation("this function cannot hide secrets, so it refuses 'sanitized'"));
    }
    Ok(())
}

/// Removes a keyword, and reads it.
pub fn pop<T: FromValue>(kwargs: &mut Map, key: &str) -> Result<Option<T>> {
    let value = kwargs.read(key);
    kwargs.remove(key);
    value
}

/// Removes `test`, and gives whether this is a dry run.
pub fn dry_run(kwargs: &mut Map) -> Result<bool> {
    Ok(pop(kwargs, "test")?.unwrap_or_else(state::is_dry_run))
}

pub fn no_dry_run(what: &str) -> Error {
    Error::invocation(format!(
        "{what} may change the device and has no dry run (test=True); nothing was sent"
    ))
}

/// Removes `test`, and fails if this is a dry run.
pub fn refuse_dry_run(what: &str, kwargs: &mut Map) -> Result<()> {
    if dry_run(kwargs)? { Err(no_dry_run(what)) } else { Ok(()) }
}

/// The arguments of a call that is handed on by a function's name, which the host has therefore not bound.
pub struct Unbound {
    positional: std::vec::IntoIter<Value>,
    keywords: Map,
}

impl Unbound {
    pub fn new(args: Rest, keywords: Map) -> Self {
        Self { positional: args.0.into_iter(), keywords }
    }

    /// The next parameter, whether it was given by its place or by its name.
    pub fn take<T: FromValue>(&mut self, name: &str) -> Result<T> {
        if let Some(value) = self.positional.next()
            && self.keywords.insert(name, value).is_some()
        {
            return Err(Error::invocation(format!("got multiple values for argument '{name}'")));
        }
        let value = self.keywords.take(name);
        self.keywords.remove(name);
        value
    }

    /// The other keywords, once every parameter has been taken.
    pub fn rest(mut self) -> Result<Map> {
        if self.positional.next().is_some() {
            return Err(Error::invocation("too many positional arguments"));
        }
        Ok(self.keywords)
    }
}

/// A pattern that matches just this text.
pub fn literal(text: &str) -> String {
    let mut pattern = String::new();
    for c in text.chars() {
        if r"\.+*?()|[]{}^$".contains(c) {
            pattern.push('\\');
        }
        pattern.push(c);
    }
    pattern
}

/// The outcome of a liveness check, with the cause of a failure logged.
pub fn answered<T>(outcome: Result<T>) -> bool {
    outcome.inspect_err(|error| log::warning(format!("the device does not answer: {error}"))).is_ok()
}

/// The lines of a config, less the blank ones outside banners and their like.
pub fn commands(platform: &str, config: &str) -> Result<Vec<String>> {
    Ok(netconfig::filled_lines(config, &Rules::load(platform)?)?.into_iter().map(Into::into).collect())
}

/// What Salt's `config` functions return: a unified diff of two running configurations, less the comments at
/// their heads, which hold times.
pub fn running_diff(old: &str, new: &str) -> Result<String> {
    let body = |config: &str| -> String {
        let lines = config.lines().skip_while(|line| line.trim().is_empty() || line.starts_with('!'));
        lines.flat_map(|line| [line, "\n"]).collect()
    };
    let hunks = text::diff(&body(old), &body(new), 3)?;
    Ok(if hunks.is_empty() { hunks } else { format!("--- \n+++ \n{hunks}") })
}

/// Fails if two readings of a running config show that one of the lines between them had no effect.
pub fn check_effect(platform: &str, lines: &[String], old: &str, new: &str) -> Result<()> {
    let rules = Rules::load(platform)?;
    // Among the lines may be an action, after which the config need not bear them out.
    let Ok(script) = Script::parse(&lines.join("\n"), &rules) else { return Ok(()) };
    let (old, new) = (Tree::parse(old, &rules)?, Tree::parse(new, &rules)?);
    let evidence = blame(&old, &new, &script, Timing::AtOnce, &rules);
    Forecast::new(&old, &script, &rules).check(&evidence, &rules).map(drop)
}

/// A diff, followed by what the device said of the lines that it took.
pub fn with_warnings(diff: String, warnings: &[String]) -> String {
    warnings.iter().fold(diff, |text, warning| format!("{text}\nWarning: {}", warning.trim()))
}

/// Adds to a failed push what it left behind, on a device that has no candidate.
pub fn with_remains<T>(push: Result<T>, diff: &Result<String>) -> Result<T> {
    push.map_err(|mut error| {
        error.message += &match diff {
            Ok(diff) if diff.is_empty() => "\nNothing was changed.".into(),
            Ok(diff) => format!("\nThese changes stay applied:\n{diff}"),
            Err(_) => "\nSome lines may stay applied.".into(),
        };
        error
    })
}
