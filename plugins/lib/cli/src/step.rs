//! The steps of a dialogue, as a platform's data gives them.

use proxyhost_sdk::prelude::*;

use crate::catalog::{only_fields, pattern};

const FIELDS: [&str; 9] = ["send", "press", "at", "in", "changes", "if", "unless", "note", "enter"];
/// Only the host knows these, so only `setup` and `logout` may have them.
const SCRIPT_FIELDS: [&str; 4] = ["if", "unless", "note", "enter"];

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Step {
    /// Nothing for a step that only changes the line ending.
    pub text: Option<String>,
    /// Whether it goes without Enter.
    pub is_key: bool,
    /// A pattern for what the device must show. It is empty if that may be anything.
    pub at: String,
    /// The mode that the device must be in, if any.
    pub mode: String,
    /// Whether it changes the config, and so needs `allow_auto_change`.
    pub changes: bool,
    pub script: Map,
}

/// One command, or a list of commands and steps.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Steps(pub(crate) Vec<Step>);

/// YAML reads a bare yes or no as a boolean.
pub(crate) fn typed_text(value: Value) -> Result<String> {
    match value {
        Value::Bool(true) => Ok("yes".into()),
        Value::Bool(false) => Ok("no".into()),
        text => String::from_value(text),
    }
}

impl FromValue for Steps {
    fn from_value(value: Value) -> Result<Self> {
        if value.as_str() == Some("") {
            return Ok(Self::default());
        }
        let mut steps = Vec::new();
        for (place, item) in Vec::<Value>::from_value(value)?.into_iter().enumerate() {
            steps.extend(Step::read(item).map_err(|error| error.context(format!("step {}", place + 1)))?);
        }
        Ok(Self(steps))
    }
}

impl Step {
    /// A step whose `send` is a list stands for one step for each line.
    fn read(item: Value) -> Result<Vec<Self>> {
        let Value::Map(mut fields) = item else {
            return Ok(vec![Self { text: Some(typed_text(item)?), ..Self::default() }]);
        };
        only_fields(&fields, &FIELDS)?;
        let (lines, keys) = (fields.remove("send"), fields.remove("press"));
        let mut step = Self {
            text: None,
            is_key: keys.is_some(),
            at: fields.read("at")?.unwrap_or_default(),
            mode: fields.read("in")?.unwrap_or_default(),
            changes: fields.read("changes")?.unwrap_or(false),
            script: Map::new(),
        };
        fields.retain(|name, _| SCRIPT_FIELDS.contains(&name.as_str().unwrap_or_default()));
        step.script = fields;
        if !step.at.is_empty() && !step.mode.is_empty() {
            return Err(Error::invocation("give either at or in"));
        }
        match (lines, keys) {
            (None, None) if step.script.contains("enter") => Ok(vec![step]),
            (Some(texts), None) | (None, Some(texts)) if !texts.is_nil() => {
                let with_text = |text| Ok(Self { text: Some(typed_text(text)?), ..step.clone() });
                Vec::<Value>::from_value(texts)?.into_iter().map(with_text).collect()
            }
            _ => Err(Error::invocation("give either send or press")),
        }
    }

    fn check(&self, is_script: bool) -> Result<()> {
        pattern(&self.at).map_err(|error| error.context("at"))?;
        if !self.is_key && self.text.as_ref().is_some_and(|text| text.contains(char::is_control)) {
            return Err(Error::invocation("a control character needs press in place of send"));
        }
        if !is_script && (self.changes || !self.script.is_empty()) {
            return Err(Error::invocation("only setup and logout have changes, if, unless, note and enter"));
        }
        for name in ["if", "unless"] {
            self.script.read::<Vec<String>>(name)?;
        }
        for found in self.script.read::<Map>("note")?.unwrap_or_default().values() {
            pattern(&String::from_value(found.clone())?).map_err(|error| error.context("note"))?;
        }
        Ok(())
    }
}

impl Steps {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether one of the steps types this command.
    pub fn has(&self, command: &str) -> bool {
        self.0.iter().any(|step| step.text.as_deref() == Some(command))
    }

    pub(crate) fn line(command: &str) -> Self {
        Self(vec![Step { text: Some(command.to_owned()), ..Step::default() }])
    }

    /// `is_script` is for the steps of `setup` and `logout`.
    pub(crate) fn check(&self, is_script: bool) -> Result<()> {
        self.0.iter().try_for_each(|step| step.check(is_script))
    }
}
