//! The error return that goes to a master in place of one that it cannot take.

use proxyhost_types::{Value, msgpack};

use crate::load::Load;

/// A larger field, such as the job's arguments, may be what the master cannot take.
const MAX_FIELD_BYTES: usize = 2048;

/// `None` for an event, which has no form for an error.
pub(super) fn error_return(load: &Load, id: &str, why: &str) -> Option<Load> {
    if !load.is_return {
        return None;
    }
    let mut fields = msgpack::decode(&load.packed).ok()?.into_map()?;
    let jid = fields.get("jid").map(Value::to_string);
    tracing::error!(device = id, jid, "An error goes to the master in place of a return: {why}");

    let retcodes = fields.remove("retcode").unwrap_or_default();
    let error = |retcode: &Value| {
        format!("ERROR: the function ran, with retcode {retcode}, but its return was not delivered: {why}")
            .into()
    };
    fields.remove("return");
    fields.retain(|key, value| {
        let is_needed = matches!(key.as_str(), Some("cmd" | "jid" | "fun"));
        is_needed || msgpack::encode(value).len() <= MAX_FIELD_BYTES
    });
    if !fields.contains("fun_args") {
        fields.insert("fun_args", Value::List(Vec::new()));
    }
    fields.insert("return", for_each_function(&retcodes, error));
    fields.insert("retcode", for_each_function(&retcodes, |_| 1.into()));
    fields.insert("success", for_each_function(&retcodes, |_| false.into()));
    fields.insert("out", "nested");
    Some(Load::new(fields))
}

/// A master fails on the return of several functions, unless that has a field for each.
fn for_each_function(retcodes: &Value, field: impl Fn(&Value) -> Value) -> Value {
    match retcodes {
        Value::List(each) => each.iter().map(field).collect(),
        Value::Map(each) => Value::Map(each.iter().map(|(name, retcode)| (name, field(retcode))).collect()),
        one => field(one),
    }
}
