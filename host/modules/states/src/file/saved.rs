//! The state `netconfig.saved`. A config holds a device's secrets, so neither the file nor the diff shows them.

use std::path::Path;

use proxyhost_core::Context;
use proxyhost_macros::module;
use proxyhost_types::{Args, Kind, Kwargs, Map, Result, Value, map};

use super::access::Mode;
use super::managed::veil;
use super::{diff, locate, source};
use crate::is_unsupported;
use crate::outcome::{Outcome, warn};
use crate::place::OnProxy;

pub use states::functions;

/// Why the arguments that are meant for `file.managed` will not do.
fn complaint(keywords: &Map) -> Result<Option<String>> {
    if let Some(key) = keywords.keys().find(|key| is_unsupported("file.managed", &key.to_string())) {
        return Ok(Some(format!("proxyhost does not support '{key}' in state 'netconfig.saved'")));
    }
    if keywords.get("template").is_some_and(Value::is_truthy) {
        return Ok(Some(
            "netconfig.saved takes no 'template': a device's config is text, and is never run".into(),
        ));
    }
    if keywords.contains("contents") {
        return Ok(Some("netconfig.saved takes no 'contents': the file holds the device's config".into()));
    }
    if keywords.read("on_proxy")? == Some(false) {
        return Ok(Some("netconfig.saved always writes on the proxy's machine; leave out 'on_proxy'".into()));
    }
    Ok(None)
}

/// What the file holds so far. `file.managed` reports what keeps it from being read.
async fn earlier(cx: &Context, name: &str) -> Option<Vec<u8>> {
    let (disk, name) = locate(cx, name, Some(OnProxy(true))).await.ok()?;
    disk.read(Path::new(&name)).await.ok()
}

/// `None` if the driver cannot hide the secrets of this device's configs.
async fn without_secrets(cx: &Context, config: &[u8]) -> Option<Vec<u8>> {
    let text = Value::from_utf8_or_bytes(config.to_vec());
    let hidden = cx.call_kind(&Kind::Proxy, "sanitize_config", Args::new([text])).await.ok()?;
    hidden.as_bytes().map(<[u8]>::to_vec)
}

/// The diff without secrets. If that cannot be had, the whole diff is shown only to one who `insists`.
async fn describe(cx: &Context, old: Vec<u8>, new: Vec<u8>, insists: bool) -> Result<String> {
    let (old, new) = match (without_secrets(cx, &old).await, without_secrets(cx, &new).await) {
        (Some(old), Some(new)) if old == new => return Ok("<only secrets changed>".into()),
        (Some(old), Some(new)) => (old, new),
        _ if insists => (old, new),
        _ => return Ok("<hidden, since it may hold secrets; show_changes: True shows it>".into()),
    };
    Ok(diff::describe(&old, &new, ["", ""]).await)
}

#[module(name = "netconfig")]
mod states {
    use super::*;

    /// Keep the config that `net.config` gives in the file `name`, on the proxy's machine.
    ///
    /// Other arguments go to `file.managed`. The `mode` is 0600 unless one is given, and the diff shows no secrets.
    /// With `sanitized`, nor does the file.
    pub async fn saved(
        cx: &Context,
        name: &str,
        #[default("running")] source: &str,
        #[default(false)] sanitized: bool,
        check_cmd: Option<Value>,
        kwargs: Kwargs,
    ) -> Result<Value> {
        let failed = |why: String| Ok(Outcome::failed(why).into());
        let mut keywords = kwargs.clean();
        keywords.retain(|key, value| value.is_truthy() || !is_unsupported("file.managed", &key.to_string()));
        if let Some(complaint) = complaint(&keywords)? {
            return failed(complaint);
        }
        let mut ask = Args::new([source]);
        if sanitized {
            ask.keywords.insert("sanitized", true);
        }
        let read = cx.call("net.config", ask).await?;
        let comment = read.get("comment").filter(|comment| comment.is_truthy());
        let Some(config) = read.descend(["out", source]).filter(|config| config.is_truthy()) else {
            return failed(
                comment.map_or_else(|| format!("The device has no {source} config"), Value::to_string),
            );
        };
        let new = match config {
            Value::Bytes(bytes) => bytes.clone(),
            text => source::lines(text, keywords.read("contents_newline")?.unwrap_or(true)).into_bytes(),
        };
        let show_changes: Option<bool> = keywords.read("show_changes")?;
        let old =
            if veil(cx, show_changes != Some(false)).is_none() { earlier(cx, name).await } else { None };

        if keywords.get("mode").is_none_or(Value::is_nil) {
            keywords.insert("mode", Mode::PRIVATE);
        }
        keywords.extend(
            map! { "name" => name, "contents" => config, "on_proxy" => true, "show_changes" => false },
        );
        keywords.extend(check_cmd.map(|command| ("check_cmd", command)));
        let mut saved =
            cx.call_kind(&Kind::State, "file.managed", Args { positional: Vec::new(), keywords }).await?;
        let Value::Map(result) = &mut saved else { return Ok(saved) };
        if let (Some(old), Some(Value::Map(changes))) =
            (old.filter(|old| *old != new), result.get_mut("changes"))
            && changes.contains("diff")
        {
            changes.insert("diff", describe(cx, old, new, show_changes == Some(true)).await?);
        }
        warn(result, comment);
        Ok(saved)
    }
}
