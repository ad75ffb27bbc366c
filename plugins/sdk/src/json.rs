//! JSON, with the feature `json`.

mod mend;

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

/// As [`parse`], for a device's reply. What JSON cannot hold spoils only its own value: a control character or
/// a stray backslash is kept, a byte that is not UTF-8 becomes U+FFFD, and `NaN` or `Infinity` becomes nil.
pub fn parse_lenient(text: impl AsRef<[u8]>) -> Result<Value> {
    let text = text.as_ref();
    parse(text).or_else(|error| parse(mend::document(&String::from_utf8_lossy(text))).map_err(|_| error))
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

    #[test]
    fn an_odd_value_spoils_only_itself() {
        let cases: [(&[u8], &str); 8] = [
            (b"\"a\x1b\0\n\"", r#""a\u001b\u0000\n""#),
            (b"\"caf\xe9\"", "\"caf\u{fffd}\""),
            (br#""C:\dir\u12""#, r#""C:\\dir\\u12""#),
            (br#""\udce9 \ud83d \ud83d\ude00""#, "\"\u{fffd} \u{fffd} \u{1f600}\""),
            (b"NaN", "null"),
            (b"-Infinity", "null"),
            (b"1e999", "null"),
            (b"[inf,-1.5]", "[null,-1.5]"),
        ];
        for (odd, read) in cases {
            let text = [b"[", odd, br#","NaN \"\\",7,true]"#].concat();
            let found = super::parse_lenient(&text).map(|value| super::to_string(&value));
            assert_eq!(found, Ok(format!(r#"[{read},"NaN \"\\",7,true]"#)));
            assert!(super::parse(&text).is_err());
        }
        for broken in ["", "[\"a", "[\"a\\", "{\"a\":}", "<html>"] {
            assert!(super::parse_lenient(broken).is_err(), "{broken}");
        }
    }
}
