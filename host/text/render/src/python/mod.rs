//! Python's values, as far as a template can see them. Lists and dicts are shared, and change in place.

pub mod budget;
mod call;
pub mod compare;
pub mod containers;
mod convert;
pub mod format;
pub mod ops;
pub mod print;
pub mod strings;
pub mod wrap;

use std::cell::{Cell, Ref, RefCell};
use std::ops::Deref;
use std::rc::Rc;

use indexmap::IndexMap;
use proxyhost_types::{Error, withheld};

use crate::fault::{Fault, Outcome, bail};
use crate::jinja::Object;
use budget::{Account, Container};
pub use call::{Arg, Call};
pub use compare::Key;
pub use convert::Sort;

#[derive(Clone)]
pub enum Val {
    Undefined(Rc<Undefined>),
    None,
    Bool(bool),
    Int(i128),
    Float(f64),
    Str(Text),
    Bytes(Counted<[u8]>),
    Seq(Rc<Seq>),
    Dict(Rc<Dict>),
    Object(Rc<Object>),
}

pub struct Undefined {
    pub message: Text,
    /// If false it prints as nothing, is false and is empty. If true, all of these fail.
    pub strict: bool,
}

/// Shared and unchanging, and within the budget.
pub struct Counted<T: ?Sized>(Rc<(Box<T>, Account)>);
pub type Text = Counted<str>;

impl<T: ?Sized> Counted<T> {
    pub fn new(contents: impl Into<Box<T>>) -> Self {
        let contents = contents.into();
        let account = Account::new(size_of_val(&*contents));
        Self(Rc::new((contents, account)))
    }
}

impl<T: ?Sized> Clone for Counted<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: ?Sized> Deref for Counted<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.0
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    List,
    Tuple,
    Set,
    /// Such as `dict_keys`.
    View(&'static str),
    /// Start, stop and step.
    Range(i64, i64, i64),
    /// A tuple from `groupby`, whose members have names.
    Group,
}

/// What a list or a dict holds.
pub struct Shared<K, T: Contents> {
    pub kind: K,
    contents: RefCell<T>,
    account: Account,
    watched: Cell<bool>,
}

pub type Seq = Shared<Kind, Vec<Val>>;
pub type Dict = Shared<Order, IndexMap<Key, Val>>;

/// Both keep their order, but YAML is written with the keys of a plain dict sorted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Plain,
    Ordered,
}

pub trait Contents: Default + 'static {
    fn bytes(&self) -> usize;
    fn into_values(self) -> impl Iterator<Item = Val>;
}

impl Contents for Vec<Val> {
    fn bytes(&self) -> usize {
        self.capacity() * size_of::<Val>()
    }

    fn into_values(self) -> impl Iterator<Item = Val> {
        self.into_iter()
    }
}

impl Contents for IndexMap<Key, Val> {
    fn bytes(&self) -> usize {
        self.capacity() * 3 * size_of::<Val>()
    }

    fn into_values(self) -> impl Iterator<Item = Val> {
        self.into_iter().map(|(_, val)| val)
    }
}

impl<K: 'static, T: Contents> Shared<K, T> {
    pub fn new(kind: K, contents: T) -> Rc<Self> {
        let account = Account::new(contents.bytes());
        Rc::new(Self { kind, contents: RefCell::new(contents), account, watched: Cell::new(false) })
    }

    pub fn read(&self) -> Ref<'_, T> {
        self.contents.borrow()
    }

    /// `change` must not look into other values: they may contain this one.
    pub fn edit<R>(self: &Rc<Self>, change: impl FnOnce(&mut T) -> R) -> R {
        if !self.watched.replace(true) {
            budget::watch(Rc::<Self>::downgrade(self));
        }
        let mut contents = self.contents.borrow_mut();
        let result = change(&mut contents);
        self.account.set(contents.bytes());
        result
    }
}

impl<K, T: Contents> Container for Shared<K, T> {
    fn empty(&self) {
        budget::free(self.contents.take().into_values());
    }
}

impl<K, T: Contents> Drop for Shared<K, T> {
    fn drop(&mut self) {
        self.empty();
    }
}

impl Dict {
    pub fn blank() -> Rc<Self> {
        Self::new(Order::Plain, IndexMap::new())
    }

    pub fn get(&self, name: &str) -> Option<Val> {
        self.read().get(name).cloned()
    }

    pub fn lookup(&self, key: &Val) -> Outcome<Option<Val>> {
        Ok(self.read().get(&Key::new(key.clone())?).cloned())
    }

    pub fn set(self: &Rc<Self>, key: impl Into<Key>, val: Val) {
        self.edit(|entries| entries.insert(key.into(), val));
    }

    pub fn entries(&self) -> Vec<(Key, Val)> {
        self.read().iter().map(|(key, val)| (key.clone(), val.clone())).collect()
    }
}

impl Val {
    pub fn seq(kind: Kind, items: Vec<Val>) -> Self {
        Self::Seq(Seq::new(kind, items))
    }

    pub fn tuple(items: impl Into<Vec<Val>>) -> Self {
        Self::seq(Kind::Tuple, items.into())
    }

    pub fn dict<K: Into<Key>>(entries: impl IntoIterator<Item = (K, Val)>) -> Self {
        Self::Dict(Dict::new(Order::Plain, entries.into_iter().map(|(key, val)| (key.into(), val)).collect()))
    }

    /// A list of any length, as far as the budget goes.
    pub fn gather<T: Into<Val>>(items: impl IntoIterator<Item = T>) -> Outcome {
        gather(items.into_iter().map(|item| Ok(item.into()))).map(Self::from)
    }

    pub fn undefined(message: String, strict: bool) -> Self {
        Self::Undefined(Rc::new(Undefined { message: Text::new(message), strict }))
    }

    /// Fails if it stands for a value that is withheld.
    pub fn given(&self) -> Outcome<&Self> {
        match self.as_str().and_then(withheld::reason) {
            Some(reason) => Err(Error::withheld(reason).into()),
            None => Ok(self),
        }
    }

    /// Fails for any undefined or withheld value.
    pub fn defined(&self) -> Outcome<&Self> {
        match self {
            Self::Undefined(undefined) => Err(Fault::undefined(&*undefined.message)),
            _ => self.given(),
        }
    }

    /// Fails for a strictly undefined value.
    pub fn usable(&self) -> Outcome<&Self> {
        match self {
            Self::Undefined(undefined) if !undefined.strict => Ok(self),
            _ => self.defined(),
        }
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    pub fn is_undefined(&self) -> bool {
        matches!(self, Self::Undefined(_))
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) = self { Some(text) } else { None }
    }

    /// Booleans count too.
    pub fn as_int(&self) -> Option<i128> {
        match self {
            Self::Bool(flag) => Some((*flag).into()),
            Self::Int(number) => Some(*number),
            _ => None,
        }
    }

    pub fn as_float(&self) -> Option<f64> {
        if let Self::Float(number) = self { Some(*number) } else { self.as_int().map(|number| number as f64) }
    }

    pub fn kind(&self) -> Option<Kind> {
        let Self::Seq(seq) = self else { return None };
        Some(if seq.kind == Kind::Group { Kind::Tuple } else { seq.kind })
    }

    pub fn is_list_or_tuple(&self) -> bool {
        matches!(self.kind(), Some(Kind::List | Kind::Tuple))
    }

    /// Text, and nothing else.
    pub fn text(&self) -> Outcome<&str> {
        let Some(text) = self.defined()?.as_str() else { bail!("expected str, not {}", self.type_name()) };
        Ok(text)
    }

    pub fn bytes(&self) -> Outcome<&[u8]> {
        if let Self::Bytes(bytes) = self { Ok(bytes) } else { self.text().map(str::as_bytes) }
    }

    pub fn int(&self) -> Outcome<i128> {
        let Some(number) = self.defined()?.as_int() else {
            bail!("'{}' object cannot be interpreted as an integer", self.type_name())
        };
        Ok(number)
    }

    pub fn float(&self) -> Outcome<f64> {
        let Some(number) = self.defined()?.as_float() else {
            bail!("must be real number, not {}", self.type_name())
        };
        Ok(number)
    }

    pub fn mapping(&self) -> Outcome<&Rc<Dict>> {
        let Self::Dict(dict) = self.defined()? else {
            bail!("'{}' object is not a mapping", self.type_name())
        };
        Ok(dict)
    }

    /// `bool()`.
    pub fn truth(&self) -> Outcome<bool> {
        Ok(match self.usable()? {
            Self::Undefined(_) | Self::None => false,
            Self::Bool(_) | Self::Int(_) | Self::Float(_) => self.as_float() != Some(0.0),
            Self::Str(text) => !text.is_empty(),
            Self::Bytes(_) | Self::Seq(_) | Self::Dict(_) => self.len()? > 0,
            Self::Object(_) => true,
        })
    }

    pub fn len(&self) -> Outcome<usize> {
        Ok(match self.usable()? {
            Self::Undefined(_) => 0,
            Self::Str(text) => text.chars().count(),
            Self::Bytes(bytes) => bytes.len(),
            Self::Seq(seq) => seq.read().len(),
            Self::Dict(dict) => dict.read().len(),
            _ => bail!("object of type '{}' has no len()", self.type_name()),
        })
    }

    pub fn is_iterable(&self) -> bool {
        matches!(self, Self::Str(_) | Self::Bytes(_) | Self::Seq(_) | Self::Dict(_))
    }

    /// `list()`.
    pub fn items(&self) -> Outcome<Vec<Val>> {
        match self.usable()? {
            Self::Undefined(_) => Ok(Vec::new()),
            Self::Str(text) => gather(text.chars().map(|c| Ok(c.to_string().into()))),
            Self::Bytes(bytes) => gather(bytes.iter().map(|byte| Ok(usize::from(*byte).into()))),
            Self::Seq(seq) => Ok(seq.read().clone()),
            Self::Dict(dict) => Ok(dict.read().keys().map(Key::val).collect()),
            _ => bail!("'{}' object is not iterable", self.type_name()),
        }
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Undefined(_) => "StrictUndefined",
            Self::None => "NoneType",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Float(_) => "float",
            Self::Str(_) => "str",
            Self::Bytes(_) => "bytes",
            Self::Seq(seq) => match seq.kind {
                Kind::List => "list",
                Kind::Tuple | Kind::Group => "tuple",
                Kind::Set => "set",
                Kind::View(name) => name,
                Kind::Range(..) => "range",
            },
            Self::Dict(_) => "dict",
            Self::Object(object) => object.type_name(),
        }
    }
}

/// Collects values as far as the budget goes.
pub fn gather(items: impl IntoIterator<Item = Outcome>) -> Outcome<Vec<Val>> {
    let (mut all, account) = (Vec::new(), Account::default());
    for item in items {
        all.push(item?);
        account.set(all.len() * size_of::<Val>());
        budget::tick()?;
    }
    Ok(all)
}
