//! JSON, with the feature `json`.

use std::fmt;

use proxyhost_types::{Error, Map, Result, Value};
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

/// Keeps the order of keys.
pub fn parse(text: impl AsRef<[u8]>) -> Result<Value> {
    match serde_json::from_slice(text.as_ref()) {
        Ok(Parsed(value)) => Ok(value),
        Err(error) => Err(Error::execution(format!("not valid JSON: {error}"))),
    }
}

pub fn to_string(value: &Value) -> String {
    // A `Value` always serializes: its keys become text.
    serde_json::to_string(value).unwrap_or_default()
}

struct Parsed(Value);

impl<'de> Deserialize<'de> for Parsed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Any).map(Self)
    }
}

struct Any;

macro_rules! scalars {
    ($($method:ident $type:ty),*) => {$(
        fn $method<E>(self, scalar: $type) -> Result<Value, E> {
            Ok(scalar.into())
        }
    )*};
}

impl<'de> Visitor<'de> for Any {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    scalars!(visit_bool bool, visit_i64 i64, visit_u64 u64, visit_f64 f64, visit_str &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Nil)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(Parsed(item)) = access.next_element()? {
            items.push(item);
        }
        Ok(Value::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some((Parsed(key), Parsed(value))) = access.next_entry()? {
            map.insert(key, value);
        }
        Ok(map.into())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_document_keeps_its_order_and_types() {
        let text = r#"{"z":[1,-2,0.5,null,true],"a":{"b":"é\n"}}"#;
        assert_eq!(super::parse(text).map(|value| super::to_string(&value)).as_deref(), Ok(text));
        assert!(super::parse("[".repeat(1000)).is_err());
    }
}
