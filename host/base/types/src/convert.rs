//! Conversions between [`Value`] and plain Rust types.

use std::time::Duration;

use crate::{Error, Map, Result, Value};

/// A type that an argument or a setting can be read as.
///
/// Reading is lenient where YAML has guessed at a type: `10` is also text, and `"22"` is also a number.
pub trait FromValue: Sized {
    /// The error's message completes a sentence that starts with the argument's name.
    fn from_value(value: Value) -> Result<Self>;
}

/// A function's remaining positional arguments: Python's `*args`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rest(pub Vec<Value>);

/// A function's remaining keyword arguments: Python's `**kwargs`. A job adds its `__pub_*` keys.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Kwargs(pub Map);

impl Kwargs {
    /// Without the keys that start with two underscores, as Salt's `clean_kwargs` leaves them.
    pub fn clean(mut self) -> Map {
        self.0.retain(|key, _| !key.as_str().is_some_and(|key| key.starts_with("__")));
        self.0
    }
}

/// The value itself is left out: it may be a secret.
fn expected(what: &str, value: &Value) -> Error {
    if let Err(withheld) = value.usable() {
        return withheld;
    }
    let found = match value {
        Value::Nil => "empty",
        Value::Bool(_) => "a boolean",
        Value::Int(_) | Value::Float(_) => "this number",
        Value::Str(_) => "this text",
        Value::Bytes(_) => "binary data",
        Value::List(_) => "a list",
        Value::Map(_) => "a mapping",
    };
    Error::invocation(format!("must be {what}, not {found}"))
}

impl FromValue for Value {
    fn from_value(value: Value) -> Result<Self> {
        Ok(value)
    }
}

impl FromValue for String {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Str(_) if value.is_withheld() => Err(expected("text", &value)),
            Value::Str(text) => Ok(text),
            Value::Bool(_) | Value::Int(_) | Value::Float(_) => Ok(value.to_string()),
            _ => Err(expected("text", &value)),
        }
    }
}

impl FromValue for bool {
    fn from_value(value: Value) -> Result<Self> {
        match &value {
            Value::Nil | Value::Bool(_) | Value::Int(_) => Ok(value.is_truthy()),
            Value::Str(text) => match text.trim().to_ascii_lowercase().as_str() {
                "true" | "yes" | "on" | "1" => Ok(true),
                "false" | "no" | "off" | "0" | "" => Ok(false),
                _ => Err(expected("true or false", &value)),
            },
            _ => Err(expected("true or false", &value)),
        }
    }
}

impl FromValue for f64 {
    fn from_value(value: Value) -> Result<Self> {
        value
            .as_f64()
            .or_else(|| value.as_str()?.trim().parse().ok())
            .ok_or_else(|| expected("a number", &value))
    }
}

/// Seconds. The cap of a century keeps `Instant + Duration` from overflowing.
impl FromValue for Duration {
    fn from_value(value: Value) -> Result<Self> {
        const CENTURY: f64 = 100.0 * 365.0 * 86_400.0;
        let wrong = expected("a number of seconds, 0 or more", &value);
        match f64::from_value(value) {
            Ok(seconds) if seconds >= 0.0 => Ok(Duration::from_secs_f64(seconds.min(CENTURY))),
            _ => Err(wrong),
        }
    }
}

impl FromValue for Map {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Map(map) => Ok(map),
            _ => Err(expected("a mapping", &value)),
        }
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value) -> Result<Self> {
        if value.is_nil() { Ok(None) } else { T::from_value(value).map(Some) }
    }
}

/// A lone item counts as a list of one, and nil as an empty list.
impl<T: FromValue> FromValue for Vec<T> {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Nil => Ok(Vec::new()),
            Value::List(items) => items.into_iter().map(T::from_value).collect(),
            item => Ok(vec![T::from_value(item)?]),
        }
    }
}

impl FromValue for Rest {
    fn from_value(value: Value) -> Result<Self> {
        Vec::from_value(value).map(Self)
    }
}

impl FromValue for Kwargs {
    fn from_value(value: Value) -> Result<Self> {
        Ok(Self(Option::from_value(value)?.unwrap_or_default()))
    }
}

fn whole_number(value: &Value) -> Option<i128> {
    match value {
        Value::Int(number) => Some(*number),
        Value::Float(number) if number.fract() == 0.0 => Some(*number as i128),
        Value::Str(text) => text.trim().parse().ok(),
        _ => None,
    }
}

macro_rules! integers {
    ($($int:ty),*) => {$(
        impl From<$int> for Value {
            fn from(number: $int) -> Self {
                Self::Int(number as i128)
            }
        }

        impl FromValue for $int {
            fn from_value(value: Value) -> Result<Self> {
                let number = whole_number(&value).ok_or_else(|| expected("a whole number", &value))?;
                Self::try_from(number)
                    .map_err(|_| expected(&format!("from {} to {}", Self::MIN, Self::MAX), &value))
            }
        }
    )*};
}
integers!(u16, i32, u32, i64, u64, usize, i128);

macro_rules! into_value {
    ($($from:ty => $make:expr),* $(,)?) => {$(
        impl From<$from> for Value {
            fn from(item: $from) -> Self {
                $make(item)
            }
        }
    )*};
}
into_value! {
    () => |()| Value::Nil,
    bool => Value::Bool,
    f64 => Value::Float,
    String => Value::Str,
    &str => |text: &str| Value::Str(text.to_owned()),
    &String => |text: &String| Value::Str(text.clone()),
    Map => Value::Map,
    &Value => Value::clone,
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(item: Option<T>) -> Self {
        item.map_or(Self::Nil, Into::into)
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        items.into_iter().collect()
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}
