//! Turning states off and on. The list is the grain `state_runs_disabled`.

use proxyhost_core::Context;
use proxyhost_macros::module;
use proxyhost_types::{Args, Map, Result, Value, map};

use crate::session::split;

pub use module::functions;

const GRAIN: &str = "state_runs_disabled";

pub fn patterns(cx: &Context) -> Vec<String> {
    split(cx.grains().get(GRAIN).filter(|grain| grain.as_list().is_some()))
}

/// A message for each of these SLS names that is disabled.
pub fn refusals(cx: &Context, names: &[String]) -> Vec<String> {
    let patterns = patterns(cx);
    let refusal = |(name, pattern): (&String, &String)| {
        let by = match pattern.split_once('.').filter(|_| pattern.contains(".*")) {
            Some((package, _)) if name.starts_with(&format!("{package}.")) => format!(" by \"{pattern}\""),
            None if name == pattern => String::new(),
            _ => return None,
        };
        Some(format!(
            "The state file \"{name}\" is currently disabled{by}, to re-enable, run state.enable {pattern}."
        ))
    };
    names
        .iter()
        .flat_map(|name| patterns.iter().map(move |pattern| (name, pattern)))
        .filter_map(refusal)
        .collect()
}

async fn switch(cx: &Context, states: Value, off: bool) -> Result<Map> {
    let (mut disabled, mut lines) = (patterns(cx), Vec::new());
    let before = disabled.clone();
    for state in split(Some(&states)) {
        let already = if disabled.contains(&state) == off { "already " } else { "" };
        lines.push(format!("Info: {state} state {already}{}.", if off { "disabled" } else { "enabled" }));
        if !off {
            disabled.retain(|other| *other != state);
        } else if already.is_empty() {
            disabled.push(state);
        }
    }
    if disabled != before {
        cx.call("grains.setval", Args::new(Vec::<Value>::from([GRAIN.into(), disabled.into()]))).await?;
    }
    Ok(map! { "res" => true, "msg" => lines.join("\n") })
}

#[module(name = "state")]
mod module {
    use super::*;

    /// Refuse to run these SLS files or state functions, or `highstate`, until they are enabled.
    ///
    /// ```text
    /// salt '*' state.disable highstate,cmd.run
    /// ```
    pub async fn disable(cx: &Context, states: Value) -> Result<Map> {
        switch(cx, states, true).await
    }

    /// Undo `state.disable`.
    pub async fn enable(cx: &Context, states: Value) -> Result<Map> {
        switch(cx, states, false).await
    }

    /// What `state.disable` has turned off.
    pub fn list_disabled(cx: &Context) -> Value {
        cx.grains().get(GRAIN).cloned().unwrap_or_else(|| "".into())
    }
}
