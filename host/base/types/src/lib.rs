//! Values, errors and signatures, shared by the host and its plugins.
//!
//! This crate does no I/O and also builds for `wasm32-unknown-unknown`.

mod convert;
mod error;
mod kind;
mod manifest;
mod map;
pub mod msgpack;
mod python;
#[cfg(feature = "serde")]
mod serialize;
pub mod setting;
pub mod sharing;
mod signature;
mod template;
mod value;
pub mod withheld;

pub use convert::{FromValue, Kwargs, Rest};
pub use error::{Code, Error, Result};
pub use kind::Kind;
pub use manifest::{Export, Manifest, Needs};
pub use map::Map;
pub use signature::{Args, Param, Signature};
pub use template::TemplateParams;
pub use value::Value;

/// The deepest nesting that any decoder accepts. Values are walked recursively, so this bounds the stack.
pub const MAX_DEPTH: usize = 100;

/// Builds a [`Map`]: `map! { "os" => "acme", "ports" => 48 }`.
#[macro_export]
macro_rules! map {
    () => { $crate::Map::new() };
    ($($key:expr => $value:expr),+ $(,)?) => {{
        let mut map = $crate::Map::new();
        $(map.insert($key, $value);)+
        map
    }};
}

/// Builds a [`Value::List`] from items of mixed types: `list!["up", 10]`.
#[macro_export]
macro_rules! list {
    ($($item:expr),* $(,)?) => { $crate::Value::List(vec![$($crate::Value::from($item)),*]) };
}
