//! The functions of Salt's `slack` module that send a message.

use proxyhost_core::{Context, refuse_withheld};
use proxyhost_format::json;
use proxyhost_types::{Error, Kwargs, Map, Result, Value, map};

use crate::cmd::setting;

pub use module::functions;

/// An argument, or else what the config or pillar has under `slack`.
fn configured(cx: &Context, given: Option<String>, key: &str) -> Result<Option<String>> {
    let found = || [":", "."].iter().find_map(|joint| setting(cx, &format!("slack{joint}{key}")));
    let Some(value) = given.or_else(|| found().map(|value| value.to_string())) else { return Ok(None) };
    refuse_withheld(value.as_bytes())?;
    Ok(Some(value))
}

/// True, or as in Salt `{res: False, message}`.
async fn post(cx: &Context, url: String, headers: Map, form: Map) -> Result<Value> {
    let keywords = map! { "method" => "POST", "header_dict" => headers, "data" => form, "timeout" => 60 };
    let reply = super::module::query(cx, url, Kwargs(keywords)).await?;
    let body = reply.get("body").map(Value::to_string);
    let refusal = match (reply.get("error"), &body) {
        (Some(_), Some(body)) if !body.is_empty() => Some(body.as_str().into()),
        (Some(error), _) => Some(error.clone()),
        (None, body) => body.as_ref().and_then(|body| json::load(body).ok()?.get("error").cloned()),
    };
    Ok(refusal.map_or(true.into(), |why| map! { "message" => why, "res" => false }.into()))
}

#[proxyhost_macros::module(name = "slack")]
mod module {
    use super::*;

    /// Send a message to a Slack channel. `api_key` is `slack:api_key` of the config or pillar, unless it is given.
    ///
    /// ```text
    /// salt sw1 slack.post_message '#network' 'Gi0/1 is down'
    /// ```
    pub async fn post_message(
        cx: &Context,
        channel: &str,
        message: &str,
        from_name: Option<String>,
        api_key: Option<String>,
        icon: Option<String>,
        attachments: Option<Value>,
        blocks: Option<Value>,
    ) -> Result<Value> {
        let key = configured(cx, api_key, "api_key")?
            .ok_or_else(|| Error::invocation("No Slack API key found."))?;
        let mark = if channel.starts_with(['#', '@']) { "" } else { "#" };
        let mut form = map! { "channel" => format!("{mark}{channel}"), "text" => message };
        form.extend(from_name.map(|name| ("username", name)));
        form.extend(icon.map(|icon| ("icon_url", icon)));
        for (name, parts) in [("attachments", attachments), ("blocks", blocks)] {
            form.extend(parts.map(|parts| (name, json::dump(&parts))));
        }
        let api = configured(cx, None, "api_url")?.unwrap_or_else(|| "https://slack.com/api".into());
        let url = format!("{}/chat.postMessage", api.trim_end_matches('/'));
        post(cx, url, map! { "Authorization" => format!("Bearer {key}") }, form).await
    }

    /// Send a message to an incoming webhook. `identifier` is `slack:hook` of the config or pillar, unless it is given.
    pub async fn call_hook(
        cx: &Context,
        message: &str,
        attachment: Option<String>,
        #[default("good")] color: &str,
        #[default(false)] short: bool,
        identifier: Option<String>,
        channel: Option<String>,
        username: Option<String>,
        icon_emoji: Option<String>,
    ) -> Result<Value> {
        if cx.is_guest() && identifier.as_ref().is_some_and(|hook| hook.contains("://")) {
            return Err(Error::denied("a plugin may name a hook of Slack's, but no URL"));
        }
        let hook = configured(cx, identifier, "hook")?
            .ok_or_else(|| Error::invocation("No Slack WebHook url found"))?;
        let mut payload = match attachment {
            Some(text) => {
                let fields = vec![map! { "value" => text, "short" => short }];
                let attached = map! { "fallback" => message, "color" => color, "pretext" => message, "fields" => fields };
                map! { "attachments" => vec![attached] }
            }
            None => map! { "text" => message },
        };
        for (name, value) in [("channel", channel), ("username", username), ("icon_emoji", icon_emoji)] {
            payload.extend(value.map(|value| (name, value)));
        }
        let url =
            if hook.contains("://") { hook } else { format!("https://hooks.slack.com/services/{hook}") };
        post(cx, url, Map::new(), map! { "payload" => json::dump(&payload.into()) }).await
    }
}
