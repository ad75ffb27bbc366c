//! The state `restconf.config_manage`.

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::state::Outcome;

use crate::merge::merged;
use crate::{Restconf, UNSURE, existing, is_unsure, send, write};

#[module(name = "restconf", kind = "state")]
pub mod states {
    use super::*;

    /// Have `config` at `path`. If that path does not exist, `init_config` is sent to `init_path`.
    #[pushes]
    pub fn config_manage(
        _device: &mut Restconf,
        name: &str,
        path: String,
        method: String,
        config: Map,
        init_path: Option<String>,
        #[default("PATCH")] init_method: String,
        init_config: Option<Map>,
    ) -> Result<Outcome> {
        if path.is_empty() {
            return Ok(Outcome::failed("CRITICAL: path must not be blank"));
        } else if name.is_empty() {
            return Ok(Outcome::failed("CRITICAL: name is required"));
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
        let changes = |new| -> Result<Map> {
            Ok(map! { "changed" => diff(old.clone(), new)?, "rest_method_path" => used })
        };
        if state::is_dry_run() {
            return Ok(Outcome::pending("Config will be added").with_changes(changes(new)?));
        }
        let response = match write(&method, &path, &wanted) {
            Ok(response) => response,
            Err(error) => return Ok(Outcome::failed(error.message)),
        };
        let status = response.status;
        if matches!(status, 200 | 201 | 204) {
            let mut comment = "Successfully added config".to_owned();
            let said = response.text();
            if !said.trim().is_empty() {
                comment += &format!("\nThe server said: {}", said.trim());
            }
            // The server knows the keys, so what it now holds is better than the forecast.
            let now = if used == "primary" { read_back(&path) } else { None };
            let new = now.filter(|now| *now != old).unwrap_or(new);
            return Ok(Outcome::ok(comment).with_changes(changes(new)?));
        }
        let why = response.json().unwrap_or_else(|_| response.text().into());
        let verdict = if is_unsure(status) { UNSURE } else { "failed to add / modify config" };
        Ok(Outcome::failed(format!("{verdict}. API Statuscode: {status}, API Response: {why}, URI: {path}")))
    }
}

fn read_back(path: &str) -> Option<Value> {
    send("GET", path, &Value::Nil).ok()?.check().ok()?.json().ok()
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
