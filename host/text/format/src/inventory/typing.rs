//! What type a value gets. It is a number or a flag only if nothing that was typed is lost.

use proxyhost_types::Value;

use super::capitals::{self, Sense};
use crate::credential::Place;
use crate::logins::is_login;
use crate::node::{Error, Kind, Node};
use crate::yaml;

/// The value of a YAML or JSON node that stands under `path`.
pub fn field(path: &[String], node: &Node) -> Result<Value, Error> {
    let mut path = path.iter().map(String::as_str).collect();
    node.build_under(&mut path, &mut scalar)
}

fn scalar(path: &[&str], node: &Node) -> Option<Result<Value, Error>> {
    if let Some(error) = node.false_space() {
        return Some(Err(error));
    }
    let text = node.text()?;
    let value = match &node.kind {
        Kind::Swallowed => return Some(Err(node.swallowed(path))),
        Kind::Plain(_) | Kind::Literal(..) if yaml::scalar::is_null(text) => Value::Nil,
        Kind::Plain(_) if is_yaml_flag(path, text) => yaml::scalar::boolean(text)?,
        Kind::Plain(_) | Kind::Literal(..) => word(text),
        Kind::Tagged(_, value) => value.clone(),
        _ => return None,
    };
    let has_type = matches!(value, Value::Bool(_) | Value::Int(_) | Value::Float(_));
    Some(Ok(if has_type && stays_text(path, text, &value) { text.into() } else { value }))
}

/// A login does. But templates compare the number of a key, as in `ntp: {trusted_key: 10}`.
fn stays_text(path: &[impl AsRef<str>], text: &str, value: &Value) -> bool {
    path.last().is_some_and(|key| is_login(key.as_ref(), text)) && !is_key_number(path, value)
}

fn is_key_number(path: &[impl AsRef<str>], value: &Value) -> bool {
    let [top, .., key] = path else { return false };
    let is_key = key.as_ref().to_ascii_lowercase().ends_with("key");
    if top.as_ref() != "pillar" || !is_key || !matches!(value, Value::Int(_)) {
        return false;
    }
    let place = path.iter().fold(Place::default(), |place, key| place.enter(key.as_ref(), value));
    !place.is_secret(value)
}

/// As text, `shutdown: no` and `shutdown: off` would be true in a template.
fn is_yaml_flag(path: &[&str], text: &str) -> bool {
    let Some(key) = path.last() else { return false };
    if capitals::is_ambiguous(text) {
        return capitals::sense(key, text) == Sense::Flag;
    }
    ["yes", "Yes", "YES", "no", "No", "on", "On", "off", "Off", "OFF"].contains(&text)
}

/// `0123`, `1e5`, `15.10` and `65000:10` are text, since no number is written so.
fn word(text: &str) -> Value {
    if let Ok(flag) = text.to_ascii_lowercase().parse() {
        return Value::Bool(flag);
    }
    let number = if let Ok(whole) = text.parse::<i64>() {
        Value::from(whole)
    } else if let Ok(whole) = text.parse::<u64>() {
        Value::from(whole)
    } else if let Ok(fraction) = text.parse::<f64>()
        && fraction.is_finite()
    {
        Value::Float(fraction)
    } else {
        return text.into();
    };
    if number.to_string() == text { number } else { text.into() }
}

/// The value of a CSV cell or a `--set`.
pub fn cell(path: &[String], text: &str) -> Result<Value, String> {
    let value = word(text);
    let is_bracketed = text.starts_with(['[', '{']) && text.ends_with([']', '}']);
    if (is_bracketed || value.as_str().is_none()) && stays_text(path, text, &value) {
        return Ok(text.into());
    }
    if is_bracketed
        && !is_label(text)
        && let Ok(node) = yaml::parse(text)
        && is_collection(text, &node)
    {
        return field(path, &node).map_err(|error| format!("'{}': {}", path.join("."), error.message));
    }
    Ok(value)
}

/// `[PROD]`: with no comma, quote or further bracket, nothing in it says that it is a list.
pub fn is_label(text: &str) -> bool {
    let inner = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).map(str::trim);
    inner.is_some_and(|inner| {
        !inner.is_empty() && !inner.contains(',') && !inner.starts_with(['"', '\'', '[', '{'])
    })
}

/// YAML also makes mappings of `{PROD}`, `{{ name }}` and `[a]: [b]`.
fn is_collection(text: &str, node: &Node) -> bool {
    match &node.kind {
        Kind::List(_) => true,
        Kind::Map(pairs) => {
            let has_value = |node: &Node| !matches!(&node.kind, Kind::Plain(text) if text.is_empty());
            text.starts_with('{') && pairs.iter().all(|(key, value)| key.text().is_some() && has_value(value))
        }
        _ => false,
    }
}

/// Also in quotes, and as a spreadsheet writes it: `22.0`.
pub fn port(value: &Value) -> Option<Value> {
    let text = value.to_string();
    let (whole, fraction) = text.trim().split_once('.').unwrap_or((text.trim(), ""));
    // `2.200` may be 2200 with a separator.
    let port = whole.parse::<u16>().ok().filter(|port| *port > 0 && matches!(fraction, "" | "0" | "00"))?;
    Some(Value::Int(port.into()))
}
