//! A parsed YAML or JSON document, whose scalars are still the text that was typed.

use std::fmt;
use std::rc::Rc;

use proxyhost_types::Value;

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
}

/// Sees a map's key and node first, and may supply the value.
type Special<'a> = dyn Fn(&Value, &Node) -> Option<Result<Value, Error>> + 'a;

pub type Pair = (Rc<Node>, Rc<Node>);

#[derive(Debug)]
pub enum Kind {
    Text(String),
    /// Unquoted in YAML: its spelling decides its type.
    Plain(String),
    /// A tagged YAML scalar or a JSON literal, with its spelling.
    Typed(String, Value),
    List(Vec<Rc<Node>>),
    /// Merge keys are already applied; duplicate keys are still there.
    Map(Vec<Pair>),
}

impl Node {
    /// The spelling of a scalar.
    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Text(text) | Kind::Plain(text) | Kind::Typed(text, _) => Some(text),
            Kind::List(_) | Kind::Map(_) => None,
        }
    }

    pub fn build(&self, special: &Special) -> Result<Value, Error> {
        Ok(match &self.kind {
            Kind::Text(text) => text.as_str().into(),
            Kind::Plain(text) => crate::yaml::scalar::resolve(text).map_err(|why| self.place.error(why))?,
            Kind::Typed(_, value) => value.clone(),
            Kind::List(items) => {
                Value::List(items.iter().map(|item| item.build(special)).collect::<Result<_, _>>()?)
            }
            Kind::Map(pairs) => {
                let mut map = proxyhost_types::Map::new();
                for (name, node) in pairs {
                    let key = match name.text() {
                        None => return Err(name.place.error("found unacceptable key: a list or a mapping")),
                        Some("=") => "=".into(),
                        Some(_) => name.value()?,
                    };
                    if map.get_key(&key).is_some() {
                        return Err(name.place.error(format!("found conflicting ID '{key}'")));
                    }
                    let value = special(&key, node).unwrap_or_else(|| node.build(special))?;
                    map.insert(key, value);
                }
                Value::Map(map)
            }
        })
    }

    pub fn value(&self) -> Result<Value, Error> {
        self.build(&|_, _| None)
    }
}
