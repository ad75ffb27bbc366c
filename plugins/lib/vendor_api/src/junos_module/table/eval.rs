//! The `eval` of a view or a table: an expression in which `{{ name }}` stands for a field. The host's Jinja computes it.

use proxyhost_sdk::prelude::*;

/// The fields go in as variables, so that nothing which the device has said is ever read as code.
pub fn evaluate(written: &Value, fields: &Map) -> Result<Value> {
    let written = written.to_string();
    let expression = text::replace(r#"(['"]?)\{\{\s*(\w+)\s*\}\}['"]?"#, r"fields['\2']", &written)?;
    let fields: Map = fields.iter().map(|(name, value)| (name, as_number(value))).collect();
    let keywords = map! {
        "string" => template(expression.trim())?,
        "default_renderer" => "jinja|json",
        "fields" => fields,
    };
    salt::call("slsutil.renderer", Args { positional: Vec::new(), keywords })
        .map_err(|error| error.context(format!("cannot evaluate {written:?}")))
}

/// Jinja has no list comprehension, so the one form that tables use becomes a loop: `sum([A for B in C if D])`.
fn template(expression: &str) -> Result<String> {
    let expression = text::replace(r"isinstance\((\w+), *dict\)", r"(\1 is mapping)", expression)?;
    let Some(found) = text::search(r"(?s)^(sum|len|min|max)\(\[(.+?) for (.+)\]\)$", &expression)? else {
        return Ok(format!("{{{{ ({expression}) | json }}}}"));
    };
    let (filter, item, over) = (found[1].replace("len", "length"), &found[2], &found[3]);
    let steps = format!("{{% set all = [] %}}{{% for {over} %}}{{% do all.append({item}) %}}{{% endfor %}}");
    Ok(format!("{steps}{{{{ all | {filter} | json }}}}"))
}

fn as_number(value: &Value) -> Value {
    match value.as_str() {
        Some(text) => match text.strip_prefix('-').map(typed) {
            Some(Value::Int(number)) => Value::Int(-number),
            Some(Value::Float(number)) => Value::Float(-number),
            _ => typed(text),
        },
        None => value.clone(),
    }
}

/// Digits are a number, with or without a fraction, and anything else is text.
pub fn typed(text: &str) -> Value {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let number = match text.trim().split_once('.') {
        None if is_digits(text.trim()) => text.trim().parse::<u64>().ok().map(Value::from),
        Some((whole, part)) if is_digits(whole) && is_digits(part) => {
            text.trim().parse::<f64>().ok().map(Value::from)
        }
        _ => None,
    };
    number.unwrap_or_else(|| text.into())
}
