//! The types that an option can have.

use std::path::PathBuf;
use std::time::Duration;

use proxyhost_types::{Error, FromValue, Map, Result, Value};

/// The type of an option.
pub trait Kind: Default {
    /// Its name in the reference.
    const NAME: &'static str;

    /// The error's message completes a sentence that starts with the option's name.
    fn parse(value: Value) -> Result<Self>;

    /// The value as templates and plugins are to see it, so that `"4506"` and `"False"` mean what they say.
    fn normal(value: Value) -> Result<Value> {
        Self::parse(value.clone())?;
        Ok(value)
    }
}

macro_rules! scalars {
    ($($type:ty => $name:literal),*) => {$(
        impl Kind for $type {
            const NAME: &'static str = $name;

            fn parse(value: Value) -> Result<Self> {
                Self::from_value(value)
            }

            fn normal(value: Value) -> Result<Value> {
                Self::parse(value).map(Value::from)
            }
        }
    )*};
}
scalars!(bool => "flag", u16 => "port", i64 => "integer", u64 => "count", usize => "count");

impl Kind for Map {
    const NAME: &'static str = "mapping";

    fn parse(value: Value) -> Result<Self> {
        if is_blank(&value) { Ok(Self::new()) } else { Self::from_value(value) }
    }

    fn normal(value: Value) -> Result<Value> {
        <Self as Kind>::parse(value).map(Value::from)
    }
}

/// For an option that has several forms, which its reader tells apart.
impl Kind for Value {
    const NAME: &'static str = "any";

    fn parse(value: Value) -> Result<Self> {
        Ok(value)
    }
}

impl Kind for String {
    const NAME: &'static str = "text";

    fn parse(value: Value) -> Result<Self> {
        Self::from_value(value)
    }
}

impl Kind for PathBuf {
    const NAME: &'static str = "path";

    fn parse(value: Value) -> Result<Self> {
        String::from_value(value).map(Self::from)
    }
}

impl Kind for f64 {
    const NAME: &'static str = "number";

    fn parse(value: Value) -> Result<Self> {
        let number = Self::from_value(value)?;
        if number >= 0.0 { Ok(number) } else { Err(Error::invocation("must be 0 or more")) }
    }

    fn normal(value: Value) -> Result<Value> {
        let number = Self::parse(value.clone())?;
        Ok(u64::from_value(value).map_or(number.into(), Value::from))
    }
}

impl Kind for Duration {
    const NAME: &'static str = "seconds";

    fn parse(value: Value) -> Result<Self> {
        Self::from_value(value)
    }

    fn normal(value: Value) -> Result<Value> {
        Self::parse(value.clone())?;
        f64::normal(value)
    }
}

impl<T: Kind> Kind for Vec<T> {
    const NAME: &'static str = "list";

    fn parse(value: Value) -> Result<Self> {
        // `disable_returners: True` would turn off only a returner called `True`.
        if value == Value::Bool(true) {
            return Err(Error::invocation("must be a list, not a boolean"));
        }
        let parse = |item| {
            T::parse(item).map_err(|why| Error::invocation(format!("has an item that {}", why.message)))
        };
        items(value).into_iter().map(parse).collect()
    }

    fn normal(value: Value) -> Result<Value> {
        Self::parse(value.clone())?;
        Ok(Value::List(items(value)))
    }
}

/// A lone item is a list of one.
fn items(value: Value) -> Vec<Value> {
    match value {
        Value::List(items) => items,
        blank if is_blank(&blank) => Vec::new(),
        item => vec![item],
    }
}

/// Salt spells "not set" as an empty string, and sometimes as `False` or `[]`.
fn is_blank(value: &Value) -> bool {
    matches!(value, Value::Nil | Value::Bool(false))
        || value.as_list().is_some_and(<[Value]>::is_empty)
        || value.as_str().is_some_and(|text| text.trim().is_empty())
}

macro_rules! optional {
    ($($type:ty => $is_unset:expr),* $(,)?) => {$(
        impl Kind for Option<$type> {
            const NAME: &'static str = <$type>::NAME;

            fn parse(value: Value) -> Result<Self> {
                if $is_unset(&value) { Ok(None) } else { <$type>::parse(value).map(Some) }
            }

            fn normal(value: Value) -> Result<Value> {
                if $is_unset(&value) { Ok(value) } else { <$type>::normal(value) }
            }
        }
    )*};
}
optional! {
    String => is_blank,
    PathBuf => is_blank,
    Map => is_blank,
    bool => Value::is_nil,
    u64 => Value::is_nil,
    Duration => Value::is_nil,
    Vec<String> => Value::is_nil,
}
