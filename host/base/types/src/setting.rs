//! The settings of a driver or a transport. Each is declared once, and is read through its constant.

use std::marker::PhantomData;
use std::time::Duration;

use crate::{Error, FromValue, Map, Result, Value, map};

/// Salt's napalm proxy keeps most settings in this map. Any setting may be there, and then wins.
pub const OPTIONAL_ARGS: &str = "optional_args";

/// A setting as a manifest lists it.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    /// Never empty. Of those that have a value, the first counts.
    pub names: Vec<String>,
    pub kind: Kind,
    /// Nil if there is none.
    pub default: Value,
    pub doc: String,
}

macro_rules! kinds {
    ($($(#[$doc:meta])* $case:ident $name:literal,)*) => {
        /// What a setting's value may be.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            $($(#[$doc])* $case,)*
        }

        impl Kind {
            /// The name in a manifest and in the reference.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$case => $name,)*
                }
            }

            /// A name from a later release allows any value.
            fn from_name(name: &str) -> Self {
                match name {
                    $($name => Self::$case,)*
                    _ => Self::Any,
                }
            }
        }
    };
}

kinds! {
    Any "any",
    Flag "flag",
    Integer "integer",
    Number "number",
    Seconds "seconds",
    Text "text",
    /// Text that a login sends.
    Secret "secret",
    List "list",
    Mapping "mapping",
    /// See [`NoEffect`].
    NoEffect "no effect",
    /// See [`Refused`].
    Refused "refused",
}

/// A Rust type that a setting can have.
pub trait Typed {
    const KIND: Kind;
}

/// The type of another tool's settings that are safe to pass over. Declaring them keeps them from counting as misspelt.
pub struct NoEffect;

/// The type of another tool's settings that are not safe to pass over. The host refuses a device that turns one on.
pub struct Refused;

macro_rules! typed {
    ($($kind:ident: $($type:ty),+;)*) => {$($(
        impl Typed for $type {
            const KIND: Kind = Kind::$kind;
        }
    )+)*};
}
typed! {
    Any: Value;
    Flag: bool;
    Integer: u16, i32, u32, i64, u64, usize;
    Number: f64;
    Seconds: Duration;
    Text: String;
    Mapping: Map;
    NoEffect: NoEffect;
    Refused: Refused;
}

impl<T: Typed> Typed for Option<T> {
    const KIND: Kind = T::KIND;
}

impl<T> Typed for Vec<T> {
    const KIND: Kind = Kind::List;
}

/// The constant that [`settings!`](crate::settings) makes for a setting whose value is a `T`.
pub struct Key<T> {
    names: &'static [&'static str],
    default: fn() -> Value,
    kind: PhantomData<fn() -> T>,
}

impl<T> Key<T> {
    #[doc(hidden)]
    pub const fn new(names: &'static [&'static str], default: fn() -> Value) -> Self {
        Self { names, default, kind: PhantomData }
    }

    /// The first of its names.
    pub const fn name(&self) -> &'static str {
        self.names[0]
    }

    pub const fn names(&self) -> &'static [&'static str] {
        self.names
    }

    /// The name that it is set under, and its value as it was written.
    pub fn given<'a>(&self, settings: &'a Map) -> Option<(&'static str, &'a Value)> {
        self.names.iter().find_map(|name| Some((*name, value_of(settings, name)?)))
    }

    #[doc(hidden)]
    pub fn declare(&self, doc: &str) -> Setting
    where
        T: Typed,
    {
        let names = self.names.iter().map(|name| (*name).to_owned()).collect();
        Setting { names, kind: T::KIND, default: (self.default)(), doc: doc.trim().to_owned() }
    }

    /// Its value among a device's settings, or else its default. The error names the key, never the value.
    pub fn read(&self, settings: &Map) -> Result<T>
    where
        T: FromValue,
    {
        let (name, value) = match self.given(settings) {
            Some((name, value)) => (name, value.clone()),
            None => (self.name(), (self.default)()),
        };
        let is_missing = value.is_nil();
        T::from_value(value).map_err(|why| {
            let why = if is_missing { "is not set" } else { &why.message };
            Error::invocation(format!("'{name}' {why}"))
        })
    }
}

/// What one name is set to. An empty text, such as a blank cell of an inventory, is no value.
pub fn value_of<'a>(settings: &'a Map, name: &str) -> Option<&'a Value> {
    let is_filled = |value: &&Value| !value.is_nil() && value.as_str() != Some("");
    let optional = settings.get(OPTIONAL_ARGS).and_then(|optional| optional.get(name));
    optional.filter(is_filled).or_else(|| settings.get(name).filter(is_filled))
}

impl Setting {
    pub(crate) fn into_map(self) -> Map {
        map! { "names" => self.names, "type" => self.kind.as_str(), "default" => self.default, "doc" => self.doc }
    }

    pub(crate) fn from_map(mut map: Map) -> Result<Self> {
        let names: Vec<String> = map.take("names")?;
        if names.is_empty() {
            return Err(Error::invocation("a setting has no names"));
        }
        let kind = Kind::from_name(&map.read::<String>("type")?.unwrap_or_default());
        Ok(Self { names, kind, default: map.take("default")?, doc: map.read("doc")?.unwrap_or_default() })
    }
}

/// Declares settings: a [`Key`] for each, and `declared()` for them all. A module has one such block.
///
/// ```
/// proxyhost_types::settings! {
///     /// The VRF that commands run in.
///     VRF("vrf", "routing_instance"): String = "default";
///     /// The unit to manage, in a stack.
///     UNIT("unit"): Option<u32>;
/// }
///
/// let settings = proxyhost_types::map! { "unit" => "2" };
/// assert_eq!(VRF.read(&settings), Ok("default".to_owned()));
/// assert_eq!(UNIT.read(&settings), Ok(Some(2)));
/// assert_eq!(declared().len(), 2);
/// ```
#[macro_export]
macro_rules! settings {
    ($($(#[doc = $doc:literal])+ $constant:ident($($name:literal),+ $(,)?): $type:ty $(= $default:expr)?;)*) => {
        $(
            $(#[doc = $doc])+
            pub const $constant: $crate::setting::Key<$type> =
                $crate::setting::Key::new(&[$($name),+], || $crate::settings!(@default $($default)?));
        )*

        /// Every setting of this module.
        pub fn declared() -> ::std::vec::Vec<$crate::setting::Setting> {
            ::std::vec![$($constant.declare(concat!($($doc),+))),*]
        }
    };
    (@default) => { $crate::Value::Nil };
    (@default $default:expr) => { $crate::Value::from($default) };
}
