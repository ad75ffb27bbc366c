//! The state `netconfig.managed`, which needs what a driver may not have: pillar's credentials.

use proxyhost_core::Context;
use proxyhost_macros::module;
use proxyhost_types::{Args, Kwargs, Result, Value, map};

use crate::outcome::{Outcome, is_dry};

pub use states::functions;

/// Salt's `loaded_ret`.
fn outcome(loaded: &Value, dry: bool) -> Outcome {
    let field = |key: &str| loaded.get(key).filter(|value| value.is_truthy());
    let comment = field("comment").map(Value::to_string).unwrap_or_default();
    let mut report = comment.clone();
    for (key, title) in [("diff", "Configuration diff"), ("loaded_config", "Loaded config")] {
        report.extend(field(key).map(|text| format!("\n\n{title}:\n\n{text}")));
    }
    match (field("result"), field("already_configured")) {
        (None, _) => Outcome::failed(report),
        (_, Some(_)) => Outcome::ok(report),
        _ if dry => Outcome::pending(report),
        _ => {
            let changes =
                ["diff", "commit_id", "loaded_config"].into_iter().filter_map(|key| Some((key, field(key)?)));
            Outcome::ok(format!("Configuration changed!\n{comment}")).changing(changes.collect())
        }
    }
}

#[module(name = "netconfig")]
mod states {
    use super::*;

    /// Have the config that a template gives. It takes the arguments of `net.load_template`.
    ///
    /// ```text
    /// ntp:
    ///   netconfig.managed:
    ///     - template_name: salt://ntp/{{ grains.os }}.jinja
    ///     - servers: [192.0.2.1]
    /// ```
    pub async fn managed(cx: &Context, _name: Value, template_vars: Kwargs) -> Result<Outcome> {
        let (mut keywords, dry) = (template_vars.clean(), is_dry(cx));
        // As in Salt, these may also be set for all states in the config or in pillar.
        for key in ["commit", "debug", "replace", "commit_in", "commit_at", "revert_in", "revert_at"] {
            if !keywords.contains(key) {
                let common = cx.call("config.merge", Args::new([Value::from(key), Value::Nil])).await?;
                if !common.is_nil() && common.as_map().is_none() {
                    keywords.insert(key, common);
                }
            }
        }
        keywords.extend(map! { "test" => dry, "saltenv" => crate::outcome::saltenv(cx) });
        Ok(outcome(&cx.call("net.load_template", Args { positional: Vec::new(), keywords }).await?, dry))
    }
}
