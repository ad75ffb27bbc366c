//! The state `restconf.config_manage`.

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::state::Outcome;

use crate::{Restconf, existing, send};

#[module(name = "restconf", kind = "state")]
pub mod states {
    use super::*;

    /// Have `config` at `path`. If that path does not exist, `init_config` is sent to `init_path`.
    pub fn config_manage(
        _device: &mut Restconf,
        _name: &str,
        path: String,
        method: String,
        config: Map,
        init_path: Option<String>,
        #[default("PATCH")] init_method: String,
        init_config: Option<Map>,
    ) -> Result<Outcome> {
        if path.is_empty() {
            return Ok(Outcome::failed("CRITICAL: path must not be blank"));
        } else if method.is_empty() {
            return Ok(Outcome::failed("CRITICAL: method is required"));
        }
        let Some((used, path, found)) = existing(path, init_path)? else {
            return Ok(Outcome::failed("RESTCONF could not find a working PATH to get initial config"));
        };
        let (method, old, wanted) = match used {
            "init" => (init_method, Map::new().into(), Value::from(init_config.unwrap_or(config))),
            _ => (method, found, config.into()),
        };
        // As the server would see it: keys are text.
        let wanted = json::parse(json::to_string(&wanted))?;
        let new = match method.to_ascii_uppercase().as_str() {
            "PATCH" => merged(&old, &wanted),
            "DELETE" => Map::new().into(),
            _ => wanted.clone(),
        };
        if new == old {
            return Ok(Outcome::ok("Config is already set"));
        }
        let changes = map! { "changed" => diff(old, new)?, "rest_method_path" => used };
        if state::is_dry_run() {
            return Ok(Outcome::pending("Config will be added").with_changes(changes));
        }
        let response = send(&method, &path, &wanted)?;
        let status = response.status;
        if matches!(status, 200 | 201 | 204) {
            return Ok(Outcome::ok("Successfully added config").with_changes(changes));
        }
        let why = response.json().unwrap_or_else(|_| response.text().into());
        Ok(Outcome::failed(format!(
            "failed to add / modify config. API Statuscode: {status}, API Response: {why}, URI: {path}"
        )))
    }
}

/// What a PATCH leaves. Without the schema, an entry of a list is known by its first member, where servers put the key.
fn merged(old: &Value, patch: &Value) -> Value {
    match (old, patch) {
        (Value::Map(old), Value::Map(patch)) => {
            let mut new = old.clone();
            for (key, value) in patch {
                new.insert(key, old.get_key(key).map_or_else(|| value.clone(), |old| merged(old, value)));
            }
            new.into()
        }
        (Value::List(old), Value::List(patch)) => {
            let mut new = old.clone();
            for item in patch {
                let same = |entry: &&mut Value| match (entry.as_map().and_then(|it| it.iter().next()), item) {
                    (Some((key, value)), Value::Map(item)) => item.get_key(key) == Some(value),
                    _ => **entry == *item,
                };
                match new.iter_mut().find(same) {
                    Some(entry) => *entry = merged(entry, item),
                    None => new.push(item.clone()),
                }
            }
            new.into()
        }
        _ => patch.clone(),
    }
}

fn diff(old: Value, new: Value) -> Result<String> {
    let lines = |data: Value| -> Result<String> {
        let mut args = Args::new([Value::from("yaml"), data]);
        args.keywords.insert("default_flow_style", false);
        Ok(salt::call("slsutil.serialize", args)?
            .to_string()
            .lines()
            .flat_map(|line| [" ", line, "\n"])
            .collect())
    };
    Ok(format!("--- before\n+++ after\n{}", text::diff(&lines(old)?, &lines(new)?, 3)?.trim_end()))
}
