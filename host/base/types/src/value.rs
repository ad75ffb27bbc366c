//! The one dynamic value, from the wire to the guest.

use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::sync::LazyLock;

use crate::Map;

/// A pillar, a grain, an argument or a return. `Display` is Python's `str()`.
#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Nil,
    Bool(bool),
    /// Wide enough for both of MessagePack's 64-bit ranges.
    Int(i128),
    Float(f64),
    Str(String),
    Bytes(Vec<u8>),
    List(Vec<Value>),
    Map(Map),
}

impl Value {
    pub fn is_nil(&self) -> bool {
        matches!(self, Self::Nil)
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(flag) = self { Some(*flag) } else { None }
    }

    pub fn as_i64(&self) -> Option<i64> {
        if let Self::Int(number) = self { i64::try_from(*number).ok() } else { None }
    }

    /// Integers count too.
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Int(number) => Some(*number as f64),
            Self::Float(number) => Some(*number),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) = self { Some(text) } else { None }
    }

    /// Text counts too: Salt does not keep the two apart on the wire.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Str(text) => Some(text.as_bytes()),
            Self::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }

    pub fn into_map(self) -> Option<Map> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }

    /// Text if the bytes are UTF-8, else the bytes.
    pub fn from_utf8_or_bytes(bytes: Vec<u8>) -> Self {
        String::from_utf8(bytes).map_or_else(|error| Self::Bytes(error.into_bytes()), Self::Str)
    }

    /// The entry under `key`, if this is a map.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    /// Python's `bool()`.
    pub fn is_truthy(&self) -> bool {
        match self {
            Self::Nil => false,
            Self::Bool(flag) => *flag,
            Self::Int(number) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Str(text) => !text.is_empty(),
            Self::Bytes(bytes) => !bytes.is_empty(),
            Self::List(items) => !items.is_empty(),
            Self::Map(map) => !map.is_empty(),
        }
    }

    /// The name of the Python type that Salt would hold this in.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Nil => "NoneType",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Float(_) => "float",
            Self::Str(_) => "str",
            Self::Bytes(_) => "bytes",
            Self::List(_) => "list",
            Self::Map(_) => "dict",
        }
    }

    /// One step of Salt's `traverse_dict_and_list`: a key, a list index, or a key of a map in a list.
    pub fn child(&self, step: &str) -> Option<&Value> {
        match self {
            Self::Map(map) => map.child(step),
            Self::List(items) => {
                let maps = || items.iter().filter_map(Value::as_map);
                let Ok(index) = step.parse::<isize>() else { return maps().find_map(|map| map.get(step)) };
                let key = Value::Int(index as i128);
                maps().find_map(|map| map.get_key(&key)).or_else(|| {
                    items.get(if index < 0 { items.len().checked_add_signed(index)? } else { index as usize })
                })
            }
            // What lies inside a withheld value is withheld, and not absent.
            _ if self.is_withheld() => Some(self),
            _ => None,
        }
    }

    /// Follows each step in turn; see [`Value::child`].
    pub fn descend<'s>(&self, steps: impl IntoIterator<Item = &'s str>) -> Option<&Value> {
        steps.into_iter().try_fold(self, Value::child)
    }
}

/// Floats compare by their bits, so that any value can be a key.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Nil, Self::Nil) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::Str(a), Self::Str(b)) => a == b,
            (Self::Bytes(a), Self::Bytes(b)) => a == b,
            (Self::List(a), Self::List(b)) => a == b,
            (Self::Map(a), Self::Map(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Value {}

/// A peer chooses the keys of a map. If it could make many with one hash, reading them would take quadratic time.
impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        static ENTRIES: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        if !matches!(self, Self::Str(_)) {
            std::mem::discriminant(self).hash(state);
        }
        match self {
            Self::Nil => {}
            Self::Bool(flag) => flag.hash(state),
            Self::Int(number) => number.hash(state),
            Self::Float(number) => number.to_bits().hash(state),
            // Exactly as `str` does, which lets a map be searched by `&str`.
            Self::Str(text) => text.hash(state),
            Self::Bytes(bytes) => bytes.hash(state),
            Self::List(items) => items.hash(state),
            // A sum, because maps are equal in any order.
            Self::Map(map) => {
                map.iter().map(|entry| ENTRIES.hash_one(entry)).fold(0, u64::wrapping_add).hash(state)
            }
        }
    }
}

impl indexmap::Equivalent<Value> for str {
    fn equivalent(&self, key: &Value) -> bool {
        key.as_str() == Some(self)
    }
}
