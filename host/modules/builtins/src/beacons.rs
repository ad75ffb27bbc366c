//! Salt's `beacons` module.

use proxyhost_core::{Context, Timed, beacon_settings, check_beacon};
use proxyhost_format::yaml;
use proxyhost_types::{Kind, Kwargs, Map, Result, Value, map};

pub use module::functions;

fn outcome(result: bool, comment: String) -> Map {
    map! { "comment" => comment, "result" => result }
}

fn is_test(kwargs: &Kwargs) -> bool {
    kwargs.0.get("test").is_some_and(Value::is_truthy)
}

fn all(cx: &Context) -> Map {
    cx.agenda().in_pillar(Timed::Beacons).into_iter().chain(cx.agenda().own(Timed::Beacons)).collect()
}

fn module_of(name: &str, config: &Value) -> String {
    beacon_settings(config).get("beacon_module").map_or_else(|| name.to_owned(), Value::to_string)
}

async fn available(cx: &Context) -> Vec<String> {
    cx.functions()
        .extensions(&Kind::Beacon)
        .await
        .iter()
        .filter_map(|function| function.name.strip_suffix(".beacon"))
        .map(Into::into)
        .collect()
}

fn shown(beacons: Value, as_yaml: bool) -> Value {
    if as_yaml { yaml::dump(&map! { "beacons" => beacons }.into()).into() } else { beacons }
}

async fn switch_all(cx: &Context, on: bool, kwargs: &Kwargs) -> Result<Map> {
    let (done, capital) = if on { ("enabled", "Enabled") } else { ("disabled", "Disabled") };
    if is_test(kwargs) {
        return Ok(outcome(true, format!("Beacons would be {done}.")));
    }
    cx.agenda().set(Timed::Beacons, "enabled", Some(on.into()), false).await?;
    Ok(outcome(true, format!("{capital} beacons on minion.")))
}

async fn switch_one(cx: &Context, name: &str, on: bool, kwargs: &Kwargs) -> Result<Map> {
    let (verb, capital) = if on { ("enable", "Enabled") } else { ("disable", "Disabled") };
    if is_test(kwargs) {
        // Salt names the beacon in only one of the two.
        return Ok(outcome(
            true,
            if on { format!("Beacon {name} would be enabled.") } else { "Beacons would be disabled.".into() },
        ));
    }
    let Some(mut config) = all(cx).remove(name) else {
        return Ok(outcome(false, format!("Beacon {name} is not currently configured.")));
    };
    if cx.agenda().in_pillar(Timed::Beacons).contains(name) {
        return Ok(outcome(false, format!("Cannot {verb} beacon item {name}, it is configured in pillar.")));
    }
    match &mut config {
        Value::List(parts) => match parts.iter_mut().find(|part| part.get("enabled").is_some()) {
            Some(Value::Map(part)) => _ = part.insert("enabled", on),
            _ => parts.push(map! { "enabled" => on }.into()),
        },
        Value::Map(settings) => _ = settings.insert("enabled", on),
        other => *other = map! { "enabled" => on }.into(),
    }
    cx.agenda().set(Timed::Beacons, name, Some(config), false).await?;
    Ok(outcome(true, format!("{capital} beacon {name} on minion.")))
}

#[proxyhost_macros::module(name = "beacons")]
mod module {
    use super::*;

    /// List the configured beacons, as YAML unless `return_yaml` is false.
    pub fn list(
        cx: &Context,
        #[default(true)] return_yaml: bool,
        #[default(true)] include_pillar: bool,
        #[default(true)] include_opts: bool,
        _kwargs: Kwargs,
    ) -> Value {
        let mut entries = Map::new();
        if include_pillar {
            entries.extend(cx.agenda().in_pillar(Timed::Beacons));
        }
        if include_opts {
            entries.extend(cx.agenda().own(Timed::Beacons));
        }
        shown(Value::Map(entries), return_yaml)
    }

    /// List the beacons that plugins offer.
    pub async fn list_available(cx: &Context, #[default(true)] return_yaml: bool, _kwargs: Kwargs) -> Value {
        shown(available(cx).await.into(), return_yaml)
    }

    /// Start a beacon. It lasts until the host stops, unless `beacons.save` follows.
    ///
    /// ```text
    /// salt sw1 beacons.add watch "[{function: test.ping}, {interval: 30}]"
    /// ```
    pub async fn add(cx: &Context, name: &str, beacon_data: Value, kwargs: Kwargs) -> Result<Map> {
        let module = module_of(name, &beacon_data);
        if all(cx).contains(name) {
            return Ok(outcome(true, format!("Beacon {name} is already configured.")));
        } else if !available(cx).await.contains(&module) {
            return Ok(outcome(false, format!("Beacon \"{module}\" is not available.")));
        } else if is_test(&kwargs) {
            return Ok(outcome(true, format!("Beacon: {name} would be added.")));
        } else if let Some(why) = check_beacon(cx, &module, &beacon_data).await? {
            return Ok(outcome(false, format!("Beacon {name} configuration invalid, not adding.\n{why}")));
        }
        cx.agenda().set(Timed::Beacons, name, Some(beacon_data), false).await?;
        Ok(outcome(true, format!("Added beacon: {name}.")))
    }

    /// Replace a beacon's configuration.
    pub async fn modify(cx: &Context, name: &str, beacon_data: Value, kwargs: Kwargs) -> Result<Map> {
        let Some(current) = all(cx).remove(name) else {
            return Ok(outcome(true, format!("Beacon {name} is not configured.")));
        };
        if is_test(&kwargs) {
            return Ok(outcome(true, format!("Beacon: {name} would be modified.")));
        } else if let Some(why) = check_beacon(cx, &module_of(name, &beacon_data), &beacon_data).await? {
            return Ok(outcome(false, format!("Beacon {name} configuration invalid, not modifying.\n{why}")));
        } else if current == beacon_data {
            return Ok(outcome(true, format!("Job {name} in correct state")));
        } else if cx.agenda().in_pillar(Timed::Beacons).contains(name) {
            return Ok(outcome(
                false,
                format!("Cannot modify beacon item {name}, it is configured in pillar."),
            ));
        }
        let lines = |config| {
            beacon_settings(config).iter().map(|(key, value)| format!("{key}:{value}\n")).collect::<String>()
        };
        let (old, new) = (lines(&current), lines(&beacon_data));
        let diff = similar::TextDiff::from_lines(&old, &new).unified_diff().header("", "").to_string();
        cx.agenda().set(Timed::Beacons, name, Some(beacon_data), false).await?;
        let mut answer = outcome(true, format!("Modified beacon: {name}."));
        answer.insert("changes", map! { "diff" => diff });
        Ok(answer)
    }

    /// Stop a beacon and forget it.
    pub async fn delete(cx: &Context, name: &str, kwargs: Kwargs) -> Result<Map> {
        if is_test(&kwargs) {
            return Ok(outcome(true, format!("Beacon: {name} would be deleted.")));
        } else if cx.agenda().in_pillar(Timed::Beacons).contains(name) {
            return Ok(outcome(
                false,
                format!("Cannot delete beacon item {name}, it is configured in pillar."),
            ));
        }
        cx.agenda().set(Timed::Beacons, name, None, false).await?;
        Ok(outcome(true, format!("Deleted beacon: {name}.")))
    }

    /// Save the beacons that are not from pillar, so that they outlast a restart.
    pub async fn save(cx: &Context, kwargs: Kwargs) -> Result<Map> {
        if is_test(&kwargs) {
            return Ok(outcome(true, "Beacons would be saved.".into()));
        }
        cx.agenda().edit(Timed::Beacons, true, |_| ()).await?;
        Ok(outcome(true, format!("Beacons saved to {}.", cx.agenda().saved_path(Timed::Beacons).display())))
    }

    /// Go back to the beacons of the config and the last save.
    pub async fn reset(cx: &Context, kwargs: Kwargs) -> Result<Map> {
        if is_test(&kwargs) {
            return Ok(outcome(true, "Beacons would be reset.".into()));
        }
        let saved = cx.agenda().saved_edits(Timed::Beacons).await?;
        cx.agenda().edit(Timed::Beacons, false, |edits| *edits = saved).await?;
        Ok(outcome(true, "Beacon configuration reset.".into()))
    }

    /// Let the beacons run.
    pub async fn enable(cx: &Context, kwargs: Kwargs) -> Result<Map> {
        switch_all(cx, true, &kwargs).await
    }

    /// Pause all beacons.
    pub async fn disable(cx: &Context, kwargs: Kwargs) -> Result<Map> {
        switch_all(cx, false, &kwargs).await
    }

    /// Let one beacon run.
    pub async fn enable_beacon(cx: &Context, name: &str, kwargs: Kwargs) -> Result<Map> {
        switch_one(cx, name, true, &kwargs).await
    }

    /// Pause one beacon.
    pub async fn disable_beacon(cx: &Context, name: &str, kwargs: Kwargs) -> Result<Map> {
        switch_one(cx, name, false, &kwargs).await
    }
}
