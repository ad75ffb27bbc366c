//! What type a setting gets. A password is the text that was typed, whatever it looks like.

use proxyhost_types::Value;

use crate::node::{Error, Node};
use crate::yaml;

/// Whether the last word of a key, as in `enable_password`, says that it holds a secret.
pub fn is_secret(key: &str) -> bool {
    const WORDS: [&str; 8] =
        ["password", "passwd", "passphrase", "pwd", "secret", "token", "community", "psk"];
    let key = key.to_ascii_lowercase();
    WORDS.iter().any(|word| key.ends_with(word)) || matches!(last_word(&key), "pass" | "pin")
}

fn last_word(key: &str) -> &str {
    key.rsplit(['_', '-']).next().unwrap_or(key)
}

fn stays_text(key: &str, text: &str) -> bool {
    // `api_key` holds text, but `check_host_key` a switch.
    let is_switch = || matches!(yaml::scalar::resolve(text), Ok(Value::Bool(_)));
    is_secret(key)
        || matches!(key, "proxytype" | "host" | "hostname" | "user" | "username" | "sudo_user")
        || (last_word(key) == "key" && !is_switch())
}

/// The value of a YAML or JSON node, in which secrets and names keep their spelling.
pub fn as_typed(node: &Node) -> Result<Value, Error> {
    node.build(&|key, node| spelling(key.as_str()?, node).map(Ok))
}

/// As [`as_typed`], for a node that stands under `key`.
pub fn field(key: &str, node: &Node) -> Result<Value, Error> {
    spelling(key, node).map_or_else(|| as_typed(node), Ok)
}

fn spelling(key: &str, node: &Node) -> Option<Value> {
    let text = node.text().filter(|text| stays_text(key, text))?;
    (!matches!(node.value(), Ok(Value::Nil | Value::Bytes(_)))).then(|| text.into())
}

/// The value of a CSV cell or a `--set`. Neither has quotes to mark text with, so a number is one only
/// if it reads back the same: `0123`, `1e5` and `15.10` are text.
pub fn cell(path: &[String], text: &str) -> Value {
    if path.last().is_some_and(|key| stays_text(key, text)) {
        return text.into();
    }
    let typed = if text.starts_with(['[', '{']) {
        yaml::parse(text).and_then(|node| as_typed(&node)).ok()
    } else if let Ok(flag) = text.to_ascii_lowercase().parse() {
        Some(Value::Bool(flag))
    } else {
        let float = || text.parse().ok().filter(|number: &f64| number.is_finite()).map(Value::Float);
        let number = text.parse::<i64>().ok().map(Value::from).or_else(float);
        number.filter(|number| number.to_string() == text)
    };
    typed.unwrap_or_else(|| text.into())
}

/// The steps of a column's name. `Proxy Type` is `proxytype`, and `Key File` is `key_file`.
///
/// Pillar and grains tell cases apart, so what follows a lower-case `pillar.` or `grains.` is kept as it is.
pub fn key_path(name: &str) -> Vec<String> {
    let steps = name.split('.').map(str::trim);
    if matches!(steps.clone().next(), Some("pillar" | "grains")) {
        return steps.map(str::to_owned).collect();
    }
    steps.map(|step| known_key(step).map_or_else(|| snake_case(step), str::to_owned)).collect()
}

fn snake_case(name: &str) -> String {
    name.to_lowercase().split_whitespace().collect::<Vec<_>>().join("_")
}

/// The usual spelling of one of the keys that every inventory has.
pub fn known_key(name: &str) -> Option<&'static str> {
    const KEYS: [&str; 12] = [
        "id",
        "proxytype",
        "proxy",
        "pillar",
        "grains",
        "host",
        "port",
        "username",
        "user",
        "password",
        "passwd",
        "key_file",
    ];
    let letters =
        |name: &str| name.chars().filter(|c| c.is_alphanumeric()).collect::<String>().to_lowercase();
    let wanted = letters(name);
    KEYS.into_iter().find(|key| key.bytes().filter(|c| *c != b'_').eq(wanted.bytes()))
}

/// Also in quotes, and as a spreadsheet writes it: `22.0`.
pub fn port(value: &Value) -> Option<Value> {
    let text = value.to_string();
    let (whole, fraction) = text.trim().split_once('.').unwrap_or((text.trim(), ""));
    // `2.200` may be 2200 with a separator.
    let port = whole.parse::<u16>().ok().filter(|port| *port > 0 && matches!(fraction, "" | "0" | "00"))?;
    Some(Value::Int(port.into()))
}
