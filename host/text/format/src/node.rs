//! A parsed YAML or JSON document, whose scalars are still the text that was typed.

use std::fmt;
use std::rc::Rc;

use proxyhost_types::{Map, Value};

/// Where a document is wrong, and how. It never quotes a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
    pub message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}: {}", self.line, self.column, self.message)
    }
}

impl std::error::Error for Error {}

#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub line: usize,
    pub column: usize,
}

impl Place {
    pub const START: Self = Self { line: 1, column: 1 };

    /// The place that follows `before`.
    pub fn after(before: &str) -> Self {
        let last = before.rsplit('\n').next().unwrap_or_default();
        Self { line: before.split('\n').count(), column: last.chars().count() + 1 }
    }

    pub fn error(self, message: impl Into<String>) -> Error {
        Error { line: self.line, column: self.column, message: message.into() }
    }
}

#[derive(Debug)]
pub struct Node {
    pub place: Place,
    pub kind: Kind,
    /// How many of a mapping's pairs `<<` brought from each other mapping. Those pairs come first, in this order.
    pub merged: Box<[usize]>,
}

/// Sees each scalar first, with the keys that lead to it, and may supply the value. A key itself has none.
pub type Scalar<'a> = dyn FnMut(&[&str], &Node) -> Option<Result<Value, Error>> + 'a;

pub type Pair = (Rc<Node>, Rc<Node>);

#[derive(Debug)]
pub enum Kind {
    Text(String),
    /// Unquoted in YAML: its spelling decides its type.
    Plain(String),
    /// Empty, because YAML takes the `#abc` of `password: #abc` for a comment, and `&abc` for an anchor.
    Swallowed,
    /// A YAML scalar with a tag, and its spelling.
    Tagged(String, Value),
    /// A number, flag or null of JSON, and its spelling.
    Literal(String, Value),
    List(Vec<Rc<Node>>),
    /// Merge keys are already applied; duplicate keys are still there.
    Map(Vec<Pair>),
}

impl Node {
    pub fn new(place: Place, kind: Kind) -> Rc<Self> {
        Rc::new(Self { place, kind, merged: Box::default() })
    }

    /// A mapping's pairs, by the mapping that they were written in. The weakest are first, and its own are last.
    pub fn layers(&self) -> Vec<&[Pair]> {
        let Kind::Map(pairs) = &self.kind else { return Vec::new() };
        let mut rest = pairs.as_slice();
        let mut layers: Vec<_> = self.merged.iter().filter_map(|count| rest.split_off(..*count)).collect();
        layers.push(rest);
        layers
    }

    /// The spelling of a scalar.
    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Text(text) | Kind::Plain(text) | Kind::Tagged(text, _) | Kind::Literal(text, _) => {
                Some(text)
            }
            Kind::Swallowed => Some(""),
            Kind::List(_) | Kind::Map(_) => None,
        }
    }

    pub fn is_null(&self) -> bool {
        self.text().is_some() && self.value() == Ok(Value::Nil)
    }

    /// The error for a [`Kind::Swallowed`] under `path`.
    pub fn swallowed(&self, path: &[&str]) -> Error {
        let key = path.last().unwrap_or(&"a key");
        self.place.error(format!("'{key}' starts with a character that YAML reserves; put it in quotes"))
    }

    /// Text pasted from a web page may have no-break spaces. To YAML they are letters, so one that indents a key or
    /// follows its colon silently gives another document.
    pub fn false_space(&self) -> Option<Error> {
        let Kind::Plain(text) = &self.kind else { return None };
        let (before, _) = text.split_once('\u{a0}')?;
        let is_misplaced = before.is_empty() || (before.ends_with(':') && !before.contains(' '));
        is_misplaced
            .then(|| self.place.error("found a no-break space; type a plain one, or put the text in quotes"))
    }

    /// The value as Salt reads it.
    pub fn value(&self) -> Result<Value, Error> {
        self.build(&mut |_, _| None)
    }

    pub fn build(&self, scalar: &mut Scalar) -> Result<Value, Error> {
        self.build_under(&mut Vec::new(), scalar)
    }

    pub fn build_under<'a>(&'a self, path: &mut Vec<&'a str>, scalar: &mut Scalar) -> Result<Value, Error> {
        self.build_with(path, scalar, false)
    }

    /// As [`Self::build`], but of two equal keys the last wins, as in Python's `json`.
    pub fn build_json(&self, scalar: &mut Scalar) -> Result<Value, Error> {
        self.build_with(&mut Vec::new(), scalar, true)
    }

    fn build_with<'a>(
        &'a self,
        path: &mut Vec<&'a str>,
        scalar: &mut Scalar,
        last_wins: bool,
    ) -> Result<Value, Error> {
        if self.text().is_some()
            && let Some(value) = scalar(path, self)
        {
            return value;
        }
        Ok(match &self.kind {
            Kind::Text(text) => text.as_str().into(),
            Kind::Plain(text) => crate::yaml::scalar::resolve(text).map_err(|why| self.place.error(why))?,
            Kind::Swallowed => Value::Nil,
            Kind::Tagged(_, value) | Kind::Literal(_, value) => value.clone(),
            Kind::List(items) => {
                items.iter().map(|item| item.build_with(path, scalar, last_wins)).collect::<Result<_, _>>()?
            }
            Kind::Map(pairs) => {
                let mut map = Map::new();
                for (name, node) in pairs {
                    let Some(spelling) = name.text() else {
                        return Err(name.place.error("found unacceptable key: a list or a mapping"));
                    };
                    let key = if spelling == "=" { spelling.into() } else { name.build(scalar)? };
                    if !last_wins && map.get_key(&key).is_some() {
                        return Err(name.place.error(format!("found conflicting ID '{key}'")));
                    }
                    path.push(spelling);
                    let value = node.build_with(path, scalar, last_wins);
                    path.pop();
                    map.insert(key, value?);
                }
                Value::Map(map)
            }
        })
    }
}
