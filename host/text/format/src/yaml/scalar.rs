//! The types that YAML 1.1 gives to scalars, with the twists of `SaltYamlSafeLoader`.

use std::sync::LazyLock;

use base64::Engine;
use proxyhost_types::Value;
use regex::RegexSet;

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Null,
    Bool,
    Int,
    Float,
    /// Salt leaves these as text, but quotes them when it writes.
    Timestamp,
    /// `<<` and `=`, which mean something only as keys.
    Reserved,
    Text,
}

static NUMERIC: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new([
        r"^[-+]?(0b[01_]+|0[0-7_]*|0x[0-9a-fA-F_]+|[1-9][0-9_]*(:[0-5]?[0-9])*)$",
        r"(?x)^( ([-+]?[0-9][0-9_]*\.[0-9_]* | \.[0-9][0-9_]*) ([eE][-+][0-9]+)?
            | [-+]?[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]* | [-+]?\.(inf|Inf|INF) | \.(nan|NaN|NAN) )$",
        r"(?x)^[0-9]{4}-( [0-9]{2}-[0-9]{2} | [0-9]{1,2}-[0-9]{1,2} ([Tt]|[\ \t]+) [0-9]{1,2}(:[0-9]{2}){2}
            (\.[0-9]*)? ([\ \t]*(Z|[-+][0-9]{1,2}(:[0-9]{2})?))? )$",
    ])
    .expect("the patterns are valid")
});

pub fn is_null(text: &str) -> bool {
    matches!(text, "" | "~" | "null" | "Null" | "NULL")
}

pub fn classify(text: &str) -> Type {
    match text {
        _ if is_null(text) => Type::Null,
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Type::Bool,
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => Type::Bool,
        "<<" | "=" => Type::Reserved,
        _ if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => Type::Text,
        // Ports and addresses, the usual cases, need not wait for the patterns to compile.
        _ if !text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit()) => Type::Int,
        _ if text.matches('.').count() > 1 => Type::Text,
        _ => {
            let first = NUMERIC.matches(text).into_iter().next();
            first.map_or(Type::Text, |index| [Type::Int, Type::Float, Type::Timestamp][index])
        }
    }
}

/// The value of an unquoted scalar. An integer of more than 127 bits stays text.
pub fn resolve(text: &str) -> Result<Value, &'static str> {
    let typed = match classify(text) {
        Type::Null => Some(Value::Nil),
        Type::Bool => boolean(text),
        Type::Int => integer(text),
        Type::Float => float(text),
        Type::Reserved => return Err("this value has a special meaning in YAML; put it in quotes"),
        Type::Timestamp | Type::Text => None,
    };
    Ok(typed.unwrap_or_else(|| text.into()))
}

/// The value of a scalar tagged `!!name`.
pub fn tagged(name: &str, text: &str) -> Result<Value, &'static str> {
    let value = match name {
        "str" | "python/unicode" | "timestamp" => Some(text.into()),
        "null" => Some(Value::Nil),
        "bool" => boolean(text),
        "int" => integer(text),
        "float" => float(text.trim()),
        "binary" => {
            let digits: String = text.split_whitespace().collect();
            base64::engine::general_purpose::STANDARD.decode(digits).ok().map(Value::Bytes)
        }
        _ => return Err(UNKNOWN_TAG),
    };
    value.ok_or("the value does not fit its tag")
}

pub const UNKNOWN_TAG: &str =
    "could not determine a constructor for the tag; text that starts with '!' needs quotes";

pub fn boolean(text: &str) -> Option<Value> {
    match text.to_ascii_lowercase().as_str() {
        "yes" | "true" | "on" => Some(true.into()),
        "no" | "false" | "off" => Some(false.into()),
        _ => None,
    }
}

fn unsigned(text: &str) -> (bool, String) {
    (text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text).replace('_', ""))
}

fn integer(text: &str) -> Option<Value> {
    // Salt drops leading zeros, so that `mode: 0644` is 644. After a sign they still mean octal.
    let text = match text.trim_start_matches('0') {
        _ if text.starts_with("0b") || text.starts_with("0x") => text,
        "" if !text.is_empty() => "0",
        stripped => stripped,
    };
    let (negative, digits) = unsigned(text);
    let number = match digits.split_at_checked(2) {
        Some(("0b", digits)) => i128::from_str_radix(digits, 2).ok()?,
        Some(("0x", digits)) => i128::from_str_radix(digits, 16).ok()?,
        _ if digits.starts_with('0') => i128::from_str_radix(&digits, 8).ok()?,
        _ => digits
            .split(':')
            .try_fold(0i128, |sum, part| sum.checked_mul(60)?.checked_add(part.trim().parse().ok()?))?,
    };
    Some(Value::Int(if negative { number.checked_neg()? } else { number }))
}

fn float(text: &str) -> Option<Value> {
    let (negative, digits) = unsigned(text);
    let number = match digits.to_ascii_lowercase().as_str() {
        ".inf" => f64::INFINITY,
        ".nan" => f64::NAN,
        digits => {
            let add = |(sum, base): (f64, f64), part: &str| {
                Some((sum + part.parse::<f64>().ok()? * base, base * 60.0))
            };
            digits.rsplit(':').try_fold((0.0, 1.0), add)?.0
        }
    };
    Some(Value::Float(if negative { -number } else { number }))
}
