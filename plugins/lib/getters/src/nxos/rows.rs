//! NX-API's tables.

use proxyhost_sdk::{Error, Result, Value};

use crate::fields::Fields;
use crate::scan;

/// The rows under `TABLE_name` and `ROW_name`. Either is a list when there are several, and else is not.
pub fn rows<'a>(parent: &'a Value, name: &str) -> Vec<&'a Value> {
    let row = format!("ROW_{name}");
    parent.items(&format!("TABLE_{name}")).iter().flat_map(|table| table.items(&row)).collect()
}

/// The table that a command is about. NX-OS answers with nothing, or with headings alone, if it is empty.
pub fn table<'a>(reply: &'a Value, name: &str) -> Result<Vec<&'a Value>> {
    let rows = rows(reply, name);
    if rows.is_empty() && reply.is_truthy() && reply.get("header").or(reply.get("TABLE_vrf")).is_none() {
        return Err(Error::execution(format!("expected rows in TABLE_{name}")));
    }
    Ok(rows)
}

/// A field as text, without its padding. A name that is all digits may come as a number.
pub fn text(row: &Value, key: &str) -> String {
    match row.get(key) {
        None | Some(Value::Nil | Value::Map(_)) => String::new(),
        Some(value) => value.to_string().trim().to_owned(),
    }
}

/// The field that says what a row is about.
pub fn name(row: &Value, key: &str) -> Result<String> {
    let name = text(row, key);
    if name.is_empty() {
        return Err(Error::execution(format!("expected a text named {key}")));
    }
    Ok(name)
}

/// A field's number: `absent` if there is no such field, and -1 if it holds something else.
pub fn number(row: &Value, key: &str, absent: i64) -> i64 {
    row.count_or(key, absent)
}

/// The number at the start of a field such as `98 W`.
pub fn measure(row: &Value, key: &str) -> Option<f64> {
    scan::float(scan::first_word(&text(row, key))).ok()
}
