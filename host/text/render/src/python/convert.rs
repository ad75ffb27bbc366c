//! Between a template's values and everyone else's.

use std::rc::Rc;

use proxyhost_types::{Map, Value};

use super::budget::{Account, Out, descend};
use super::{Counted, Key, Kind, Order, Text, Val};
use crate::fault::{Outcome, bail};
use crate::jinja::Object;

macro_rules! into_val {
    ($($from:ty => $make:expr),* $(,)?) => {$(
        impl From<$from> for Val {
            fn from(item: $from) -> Self {
                $make(item)
            }
        }
    )*};
}
into_val! {
    () => |()| Val::None,
    bool => Val::Bool,
    i128 => Val::Int,
    usize => |number| Val::Int(number as i128),
    f64 => Val::Float,
    String => |text| Val::Str(Text::new(text)),
    &str => |text| Val::Str(Text::new(text)),
    Out => |out: Out| Val::from(out.finish()),
    Vec<Val> => |items| Val::seq(Kind::List, items),
    Object => |object| Val::Object(Rc::new(object)),
}

impl<T: Into<Val>> From<Option<T>> for Val {
    fn from(item: Option<T>) -> Self {
        item.map_or(Self::None, Into::into)
    }
}

impl From<&Value> for Val {
    fn from(value: &Value) -> Self {
        match value {
            Value::Nil => Self::None,
            Value::Bool(flag) => Self::Bool(*flag),
            Value::Int(number) => Self::Int(*number),
            Value::Float(number) => Self::Float(*number),
            Value::Str(text) => text.as_str().into(),
            Value::Bytes(bytes) => Self::Bytes(Counted::new(&bytes[..])),
            Value::List(items) => items.iter().map(Self::from).collect::<Vec<_>>().into(),
            Value::Map(map) => Self::dict(map.iter().map(|(key, value)| (Key::from(key), value.into()))),
        }
    }
}

/// Which dicts have their keys sorted on the way out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sort {
    Never,
    /// As PyYAML does: plain dicts, if their keys can be compared.
    Plain,
    Always,
}

impl Val {
    /// A copy that shares nothing. Every kind of sequence becomes a list.
    pub fn export(&self) -> Outcome<Value> {
        self.export_sorted(Sort::Never)
    }

    pub fn export_sorted(&self, sort: Sort) -> Outcome<Value> {
        Export { sort, carries: false, bytes: 0, account: Account::default() }.value(self, 0)
    }

    /// As [`Val::export`], for a function's arguments. The host decides where a withheld value among them may go.
    pub fn export_arguments(&self) -> Outcome<Value> {
        Export { sort: Sort::Never, carries: true, bytes: 0, account: Account::default() }.value(self, 0)
    }
}

/// A value that is shared many times over is small here, and huge once copied.
struct Export {
    sort: Sort,
    /// Whether a withheld value is copied, and not refused.
    carries: bool,
    bytes: usize,
    account: Account,
}

impl Export {
    fn value(&mut self, val: &Val, depth: usize) -> Outcome<Value> {
        let depth = descend(depth)?;
        // The copy is often written out next, with indentation.
        self.bytes += size_of::<Value>() + 8 * depth;
        self.bytes += match val {
            Val::Str(text) => 2 * text.len(),
            Val::Bytes(bytes) => 2 * bytes.len(),
            _ => 0,
        };
        self.account.set(self.bytes);
        let is_carried = self.carries && val.as_str().is_some();
        Ok(match if is_carried { val } else { val.defined()? } {
            Val::Undefined(_) | Val::None => Value::Nil,
            Val::Bool(flag) => Value::Bool(*flag),
            Val::Int(number) => Value::Int(*number),
            Val::Float(number) => Value::Float(*number),
            Val::Str(text) => Value::from(&**text),
            Val::Bytes(bytes) => Value::Bytes(bytes.to_vec()),
            Val::Seq(seq) => seq.read().iter().map(|item| self.value(item, depth)).collect::<Outcome<_>>()?,
            Val::Dict(dict) => {
                let mut map = Map::new();
                let keys = match self.sort {
                    Sort::Always => super::compare::sorted_keys(dict)?,
                    Sort::Plain if dict.kind == Order::Plain => {
                        super::compare::sorted_keys(dict).or_else(|_| val.items())?
                    }
                    _ => val.items()?,
                };
                let _held = Account::new(size_of_val(&keys[..]));
                for key in keys {
                    let item = dict.lookup(&key)?.unwrap_or(Val::None);
                    map.insert(self.value(&key, depth)?, self.value(&item, depth)?);
                }
                map.into()
            }
            Val::Object(object) => bail!("a {} cannot be used as data", object.type_name()),
        })
    }
}
