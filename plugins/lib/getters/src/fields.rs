//! Picking values out of structured output. NX-OS writes a number as text in one release and not in the next.

use proxyhost_sdk::{Error, Result, Value};

use crate::{names, odd, scan};

pub trait Fields {
    fn field(&self, key: &str) -> Result<&Value>;
    /// Nil if there is no such field, so that a path may go on from it.
    fn under(&self, key: &str) -> &Value;
    fn string(&self, key: &str) -> Result<&str>;
    /// Empty if there is no such text.
    fn optional(&self, key: &str) -> &str;
    fn integer(&self, key: &str) -> Result<i64>;
    fn integer_or(&self, key: &str, default: i64) -> Result<i64>;
    /// As `integer_or`, but a value that is no number gives -1.
    fn count_or(&self, key: &str, default: i64) -> i64;
    /// A number, or a text in either notation. It is -1 if it is neither.
    fn as_number(&self, key: &str) -> i64;
    fn float_or(&self, key: &str, default: f64) -> f64;
    /// The entries of this value, which must be a map.
    fn members(&self) -> Result<Vec<(&str, &Value)>>;
    /// The entries of a map that must be there.
    fn entries(&self, key: &str) -> Result<Vec<(&str, &Value)>>;
    /// The items of a list, a lone item that stands for one, or none.
    fn items(&self, key: &str) -> &[Value];
}

fn lacks(kind: &str, key: &str) -> Error {
    Error::execution(format!("expected {kind} named {key}"))
}

impl Fields for Value {
    fn field(&self, key: &str) -> Result<&Value> {
        self.get(key).ok_or_else(|| lacks("a field", key))
    }

    fn under(&self, key: &str) -> &Value {
        self.get(key).unwrap_or(&Value::Nil)
    }

    fn string(&self, key: &str) -> Result<&str> {
        self.get(key).and_then(Value::as_str).ok_or_else(|| lacks("a text", key))
    }

    fn optional(&self, key: &str) -> &str {
        self.get(key).and_then(Value::as_str).unwrap_or_default()
    }

    fn integer(&self, key: &str) -> Result<i64> {
        match self.items(key).first() {
            Some(Value::Str(text)) => scan::number(text),
            other => other.and_then(Value::as_i64).ok_or_else(|| lacks("a number", key)),
        }
    }

    fn integer_or(&self, key: &str, default: i64) -> Result<i64> {
        if self.items(key).is_empty() { Ok(default) } else { self.integer(key) }
    }

    fn count_or(&self, key: &str, default: i64) -> i64 {
        odd::value(self.integer_or(key, default), -1)
    }

    fn as_number(&self, key: &str) -> i64 {
        odd::value(self.field(key).and_then(|number| names::as_number(&number.to_string())), -1)
    }

    fn float_or(&self, key: &str, default: f64) -> f64 {
        self.get(key).and_then(Value::as_f64).unwrap_or(default)
    }

    fn members(&self) -> Result<Vec<(&str, &Value)>> {
        let map = self.as_map().ok_or_else(|| scan::expected("a map", &self.to_string()))?;
        Ok(map.iter().filter_map(|(name, value)| Some((name.as_str()?, value))).collect())
    }

    fn entries(&self, key: &str) -> Result<Vec<(&str, &Value)>> {
        self.under(key).members().map_err(|_| lacks("a map", key))
    }

    fn items(&self, key: &str) -> &[Value] {
        match self.get(key) {
            None | Some(Value::Nil) => &[],
            Some(Value::List(items)) => items,
            Some(item) => std::slice::from_ref(item),
        }
    }
}
