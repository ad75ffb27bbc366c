//! Asks a beacon whether anything has happened, and sends its events.

use std::sync::Arc;
use std::time::Duration;

use proxyhost_types::{Args, Error, Kind, Map, Result, Value, list, map};

use crate::agenda::{BEACON_HOST_KEYS, beacon_settings, check_beacon_keys};
use crate::catalog::Loaded;
use crate::job::call::call_extension;
use crate::job::context::Context;
use crate::job::minion::Minion;
use crate::upstream::BeaconEvent;

const MAX_EVENTS: usize = 1000;

pub(super) fn start(minion: &Arc<Minion>, name: &str, entry: Map, running: Arc<()>) {
    let (cx, name) = (Context::new(minion, None, minion.device().stop().child_token()), name.to_owned());
    tokio::spawn(async move {
        let outcome = cx.cancel().run_until_cancelled(poll(&cx, &name, &entry)).await;
        cx.minion().agenda().note_beacon(&name, outcome.and_then(Result::err));
        drop(running);
    });
}

async fn poll(cx: &Context, name: &str, entry: &Map) -> Result<()> {
    let module = entry.read("beacon_module")?.unwrap_or_else(|| name.to_owned());
    let found = cx.functions().extension(&Kind::Beacon, &format!("{module}.beacon")).await;
    // A misspelt `beacon_module` is the better explanation of a beacon that is missing.
    check_beacon_keys(entry, found.as_ref().ok().map(|(plugin, _)| &**plugin))?;
    let (plugin, _) = found?;
    let config = shown(cx, &plugin, entry.get("__config").unwrap_or(&Value::Nil), name)?;
    if let Some(why) = validate(cx, &module, &config).await? {
        return Err(Error::invocation(format!("its configuration is invalid: {why}")));
    }
    let found = call_extension(cx, &Kind::Beacon, &format!("{module}.beacon"), Args::new([config])).await?;
    let found = found.as_list().unwrap_or_default();
    if found.len() > MAX_EVENTS {
        return Err(Error::execution(format!("it gave more than {MAX_EVENTS} events at once")));
    }
    let mut events = Vec::new();
    for mut data in found.iter().filter_map(|data| data.as_map().cloned()) {
        let tag = format!(
            "salt/beacon/{}/{name}/{}",
            cx.id(),
            data.remove("tag").map(|tag| tag.to_string()).unwrap_or_default()
        );
        // A reactor trusts this key, so a plugin cannot speak for another device.
        data.insert("id", cx.id());
        cx.minion().fire_local(&tag, &data.clone().into());
        events.push(BeaconEvent { beacon: module.to_string(), tag, data });
    }
    if events.is_empty() {
        return Ok(());
    }
    cx.upstream().send_beacon_events(cx.id(), events).await
}

/// The list that a beacon is given: without the host's keys or the device's credentials, and with its own name.
fn shown(cx: &Context, plugin: &Arc<Loaded>, config: &Value, name: &str) -> Result<Value> {
    let mut parts = Vec::new();
    for part in config.as_list().unwrap_or(std::slice::from_ref(config)) {
        let Some(mut settings) = part.as_map().cloned() else {
            parts.push(part.clone());
            continue;
        };
        settings.retain(|key, _| !key.as_str().is_some_and(|key| BEACON_HOST_KEYS.contains(&key)));
        if !settings.is_empty() {
            parts.push(cx.sight().settings_for(plugin, &settings)?.into());
        }
    }
    parts.push(map! { "_beacon_name" => name }.into());
    Ok(parts.into())
}

/// What the host or the beacon has against this configuration, if anything.
pub async fn check_beacon(cx: &Context, module: &str, config: &Value) -> Result<Option<String>> {
    let found = cx.functions().extension(&Kind::Beacon, &format!("{module}.beacon")).await;
    let entry = beacon_settings(config);
    let checked = check_beacon_keys(&entry, found.as_ref().ok().map(|(plugin, _)| &**plugin));
    if let Err(error) = checked.and_then(|()| entry.read::<Duration>("interval")) {
        return Ok(Some(error.message));
    }
    validate(cx, module, config).await
}

/// What the beacon's own `validate` has against it.
async fn validate(cx: &Context, module: &str, config: &Value) -> Result<Option<String>> {
    let name = format!("{module}.validate");
    if cx.functions().extension(&Kind::Beacon, &name).await.is_err() {
        return Ok(None);
    }
    let verdict = call_extension(cx, &Kind::Beacon, &name, Args::new([config])).await?;
    let verdict = if verdict.as_list().is_some() { verdict } else { list![verdict] };
    if verdict.child("0").is_some_and(Value::is_truthy) {
        return Ok(None);
    }
    Ok(Some(verdict.child("1").map(Value::to_string).unwrap_or_default()))
}
