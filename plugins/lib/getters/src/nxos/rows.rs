//! NX-API's tables.

use proxyhost_sdk::{Error, Result, Value};

use crate::fields::Fields;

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
