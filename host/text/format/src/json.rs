//! JSON, as Python's `json` reads and writes it: `NaN`, `Infinity` and wide integers included.

mod parse;

use std::fmt::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use proxyhost_types::{MAX_DEPTH, Map, Value, list, map};

pub use crate::node::Error;
pub(crate) use parse::parse;

/// Of two equal keys, the last wins.
pub fn load(text: &str) -> Result<Value, Error> {
    parse(text, MAX_DEPTH)?.build_json(&mut |_, _| None)
}

/// On one line. Keys become text, and bytes that are not UTF-8 become their `repr`, as in Salt.
pub fn dump(value: &Value) -> String {
    let mut out = String::new();
    write(&mut out, value, None, 0);
    out
}

/// As [`dump`], with one member on each line.
pub fn dump_pretty(value: &Value, indent: usize) -> String {
    let mut out = String::new();
    write(&mut out, value, Some(indent), 0);
    out
}

fn write(out: &mut String, value: &Value, indent: Option<usize>, depth: usize) {
    let (brackets, members): (_, Vec<_>) = match value {
        Value::List(items) => (['[', ']'], items.iter().map(|item| (None, item)).collect()),
        Value::Map(map) => (['{', '}'], map.iter().map(|(key, value)| (Some(key), value)).collect()),
        Value::Str(_) | Value::Bytes(_) => return quote(out, &spell(value)),
        _ => return out.push_str(&spell(value)),
    };
    let new_line =
        |out: &mut String, depth| out.extend(indent.map(|width| format!("\n{:1$}", "", width * depth)));
    out.push(brackets[0]);
    for (index, (key, value)) in members.iter().enumerate() {
        if index > 0 {
            out.push_str(if indent.is_some() { "," } else { ", " });
        }
        new_line(out, depth + 1);
        if let Some(key) = key {
            quote(out, &spell(key));
            out.push_str(": ");
        }
        write(out, value, indent, depth + 1);
    }
    if !members.is_empty() {
        new_line(out, depth);
    }
    out.push(brackets[1]);
}

fn spell(scalar: &Value) -> String {
    match scalar {
        Value::Nil => "null".to_owned(),
        Value::Bool(flag) => flag.to_string(),
        Value::Float(_) => scalar.to_string().replace("nan", "NaN").replace("inf", "Infinity"),
        Value::Bytes(bytes) => Value::from_utf8_or_bytes(bytes.clone()).to_string(),
        _ => scalar.to_string(),
    }
}

fn quote(out: &mut String, text: &str) {
    out.push('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            '\x08' => out.push_str("\\b"),
            '\x0c' => out.push_str("\\f"),
            _ if c.is_control() => drop(write!(out, "\\u{:04x}", u32::from(c))),
            _ => out.push(c),
        }
    }
    out.push('"');
}

/// Standard JSON on one line, from which [`load_exact`] gets the same value back. What JSON lacks is
/// wrapped: `{"$bytes": BASE64}`, `{"$float": "nan"}`, and `{"$map": [[KEY, VALUE], ...]}`.
pub fn dump_exact(value: &Value) -> String {
    dump(&wrap(value))
}

/// Reads what [`dump_exact`] wrote.
pub fn load_exact(text: &str) -> Result<Value, Error> {
    // A wrapped map takes three levels, and a message has a few of its own around a value.
    parse(text, 3 * MAX_DEPTH + 8)?.build_json(&mut |_, _| None).map(unwrap)
}

fn wrap(value: &Value) -> Value {
    let is_ordinary = |map: &Map| {
        map.keys().all(|key| key.as_str().is_some_and(|key| map.len() > 1 || !key.starts_with('$')))
    };
    Value::Map(match value {
        Value::Bytes(bytes) => map! { "$bytes" => STANDARD.encode(bytes) },
        Value::Float(number) if !number.is_finite() => map! { "$float" => value.to_string() },
        Value::List(items) => return items.iter().map(wrap).collect(),
        Value::Map(map) if is_ordinary(map) => {
            map.iter().map(|(key, value)| (key.clone(), wrap(value))).collect()
        }
        Value::Map(map) => {
            map! { "$map" => map.iter().map(|(key, value)| list![wrap(key), wrap(value)]).collect::<Value>() }
        }
        _ => return value.clone(),
    })
}

fn unwrap(value: Value) -> Value {
    match value {
        Value::List(items) => items.into_iter().map(unwrap).collect(),
        Value::Map(map) => wrapped(&map).unwrap_or_else(|| {
            Value::Map(map.into_iter().map(|(key, value)| (key, unwrap(value))).collect())
        }),
        scalar => scalar,
    }
}

fn wrapped(map: &Map) -> Option<Value> {
    if map.len() != 1 {
        return None;
    }
    let (key, inner) = map.iter().next()?;
    match key.as_str()? {
        "$bytes" => STANDARD.decode(inner.as_str()?).ok().map(Value::Bytes),
        "$float" => inner.as_str()?.parse().ok().map(Value::Float),
        "$map" => {
            let pairs: Vec<&[Value; 2]> =
                inner.as_list()?.iter().map(|pair| pair.as_list()?.try_into().ok()).collect::<Option<_>>()?;
            Some(Value::Map(
                pairs.iter().map(|[key, value]| (unwrap(key.clone()), unwrap(value.clone()))).collect(),
            ))
        }
        _ => None,
    }
}
