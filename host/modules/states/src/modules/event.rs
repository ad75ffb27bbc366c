//! States that send events to the master.

use proxyhost_core::Context;
use proxyhost_macros::module;
use proxyhost_types::{Kwargs, Map, Result, Value, map};

use crate::outcome::{Outcome, call, is_dry};

pub use states::functions;

#[module(name = "event")]
mod states {
    use super::*;

    /// Send an event with the tag `name`. Other arguments, such as with_grains, go to `event.send`.
    #[alias("fire_master", "mod_watch")]
    pub async fn send(
        cx: &Context,
        name: &str,
        data: Option<Value>,
        #[default(true)] show_changed: bool,
        kwargs: Kwargs,
    ) -> Result<Outcome> {
        let changes = if show_changed {
            map! { "tag" => name, "data" => data.clone() }
        } else {
            Map::new()
        };
        if is_dry(cx) {
            return Ok(Outcome::pending("Event would have been fired").changing(changes));
        }
        let mut keywords = kwargs.clean();
        keywords.insert("data", data);
        let sent = call(cx, "event.send", name, keywords).await?;
        Ok(Outcome::new(Some(sent.is_truthy()), "Event fired").changing(changes))
    }

    /// As `event.send`, but only when a watched state has changed.
    pub fn wait(
        _name: Value,
        _data: Option<Value>,
        _sfun: Option<Value>,
        #[default(true)] _show_changed: bool,
        _preload: Option<Value>,
        _with_env: Option<Value>,
        _with_grains: Option<Value>,
        _with_pillar: Option<Value>,
        _with_env_opts: Option<Value>,
    ) -> Outcome {
        Outcome::ok("")
    }
}
