//! A file to load, and which of the device's warnings about it may pass.

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::xml::Element;

use crate::job::pop;
use crate::junos::{guess_format, load_request};
use crate::netconf::reply;

pub struct Load {
    pub path: String,
    pub request: String,
    pub ignored: Ignored,
}

impl Load {
    /// `config` is what the host has rendered from the file at `path`.
    pub fn read(path: String, config: &str, kwargs: &mut Map) -> Result<Self> {
        // As in Salt, `replace:` tags count unless merge is asked for, which overwrite=False also does.
        let mut action = if kwargs.read("overwrite")? == Some(false) { "merge" } else { "replace" };
        let mut chosen = Vec::new();
        for key in ["overwrite", "replace", "update", "merge"] {
            if pop(kwargs, key)? == Some(true) {
                action = if key == "overwrite" { "override" } else { key };
                chosen.push(key);
            }
        }
        if chosen.len() > 1 {
            let chosen = Value::from(chosen);
            return Err(Error::invocation(format!("Only one config_action is allowed. Provided: {chosen}")));
        }
        let by_name = ["set", "xml", "json"].into_iter().find(|ending| path.ends_with(ending));
        if config.trim().is_empty() {
            return Err(Error::execution("Template failed to render"));
        }
        let format =
            pop(kwargs, "format")?.unwrap_or_else(|| by_name.unwrap_or(guess_format(config)).to_owned());
        let request = load_request(config, Some(&format), action)?;
        Ok(Self { path, request, ignored: Ignored::read(kwargs)? })
    }
}

/// PyEZ's `ignore_warning`, as patterns.
pub struct Ignored(Vec<String>);

impl Ignored {
    pub fn read(kwargs: &mut Map) -> Result<Self> {
        let named = |error: Error| error.context("ignore_warning");
        let patterns = match pop::<Value>(kwargs, "ignore_warning")? {
            None | Some(Value::Bool(false)) => vec![],
            Some(Value::Bool(true)) => vec![String::new()],
            Some(value) if !value.is_truthy() => vec![],
            Some(value) => Vec::<String>::from_value(value).map_err(named)?,
        };
        let patterns: Vec<_> = patterns.iter().map(|pattern| format!("(?i){pattern}")).collect();
        for pattern in &patterns {
            text::is_match(pattern, "").map_err(named)?;
        }
        Ok(Self(patterns))
    }

    /// A warning about a load means that a line did not do what it says, so it fails the load.
    pub fn check(&self, answer: &Element) -> Result<()> {
        for warning in reply::warnings(answer) {
            if !self.covers(reply::message(warning))? {
                let warning = reply::complaint(warning);
                return Err(Error::execution(format!("warning: {warning}; ignore_warning lets it pass")));
            }
        }
        Ok(())
    }

    fn covers(&self, message: &str) -> Result<bool> {
        for pattern in &self.0 {
            if text::is_match(pattern, message)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
