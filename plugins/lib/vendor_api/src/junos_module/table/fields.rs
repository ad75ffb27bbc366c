//! How a table finds its items in XML, and how its view reads each.

use proxyhost_sdk::prelude::*;

use super::eval::evaluate;
use super::syntax::Expression;
use super::xpath::{Document, Found, Node, truth};
use super::{Catalog, deeper, part, tuple};

pub struct Table {
    item: Expression,
    /// With none, the fields of the only item stand for the table.
    key: Vec<KeyPart>,
    is_composite: bool,
    fields: Vec<(Value, Field)>,
    evals: Map,
}

struct KeyPart {
    path: Expression,
    /// Whether it is left out where an item lacks it, which `| Null` asks for.
    is_optional: bool,
}

enum Field {
    Leaf { group: Option<Expression>, path: Expression, kind: Kind },
    Table(Table),
}

enum Kind {
    Text,
    Int,
    Float,
    Flag,
    /// This truth, if the text is that one.
    Equals(bool, String),
    /// This truth, if the text matches.
    Matches(bool, String),
    /// The first group of a pattern.
    Search(String),
}

impl Table {
    pub fn read(catalog: &Catalog, table: &Map, item: &str, depth: usize) -> Result<Self> {
        let key = table.get("key").cloned().unwrap_or("name".into());
        let is_composite = key.as_list().is_some();
        let mut layout = Self {
            item: Expression::parse(item)?,
            key: Vec::<String>::from_value(key)?
                .iter()
                .map(|path| KeyPart::read(path))
                .collect::<Result<_>>()?,
            is_composite,
            fields: Vec::new(),
            evals: Map::new(),
        };
        let view = catalog.view_of(table)?.ok_or_else(|| Error::invocation("a table needs a view"))?;
        layout.add_view(catalog, view, &mut Map::new(), depth)?;
        Ok(layout)
    }

    fn add_view(&mut self, catalog: &Catalog, view: &Map, groups: &mut Map, depth: usize) -> Result<()> {
        let depth = deeper(depth)?;
        if let Some(base) = view.read::<String>("extends")? {
            self.add_view(catalog, catalog.entry(&base)?, groups, depth)?;
        }
        groups.extend(part(view, "groups"));
        self.evals.extend(part(view, "eval"));
        for section in view.keys().filter_map(Value::as_str).filter(|key| key.starts_with("fields")) {
            let group = match section.split_once('_') {
                Some((_, name)) => Some(groups.read::<String>(name)?.ok_or_else(|| no_group(name))?),
                None => None,
            };
            for (name, written) in part(view, section) {
                let field = Field::read(catalog, name, written, group.as_deref(), depth);
                self.fields.push((name.clone(), field.map_err(|error| error.context(name))?));
            }
        }
        Ok(())
    }

    pub fn items(&self, document: &Document, within: Node) -> Result<Map> {
        let mut items = Map::new();
        for node in document.select(&self.item, within)? {
            let mut item = Map::new();
            for (name, field) in &self.fields {
                item.insert(name, field.value(document, node)?);
            }
            for (name, expression) in &self.evals {
                item.insert(name, evaluate(expression, &item)?);
            }
            match self.key_of(document, node)? {
                Some(key) => _ = items.insert(key, item),
                None => items.extend(item),
            }
        }
        Ok(items)
    }

    fn key_of(&self, document: &Document, item: Node) -> Result<Option<String>> {
        let mut parts = Vec::new();
        for KeyPart { path, is_optional } in &self.key {
            let text = document.select(path, item)?.first().map(|node| document.text(*node));
            if text.is_some() || !is_optional {
                parts.push(Value::from(text.filter(|text| !text.is_empty() || !self.is_composite)));
            }
        }
        Ok(parts.first().map(|only| if self.is_composite { tuple(&parts) } else { only.to_string() }))
    }
}

fn no_group(name: &str) -> Error {
    Error::invocation(format!("the view has no group called {name}"))
}

impl KeyPart {
    fn read(path: &str) -> Result<Self> {
        let is_optional = path.split('|').any(|choice| choice.trim() == "Null");
        Ok(Self { path: Expression::parse(path)?, is_optional })
    }
}

impl Field {
    fn read(
        catalog: &Catalog,
        name: &Value,
        written: &Value,
        group: Option<&str>,
        depth: usize,
    ) -> Result<Self> {
        if let Some(table) = catalog.0.get_key(written).and_then(Value::as_map) {
            let item: String =
                table.read("item")?.ok_or_else(|| Error::invocation("the table has no item"))?;
            return Table::read(catalog, table, &item, depth).map(Self::Table);
        }
        let typed = written.as_map().and_then(|typed| typed.iter().next());
        let (path, kind) = match typed {
            None if *written == Value::Bool(true) => (name.to_string(), Kind::Text),
            None => (written.to_string(), Kind::Text),
            Some((path, kind)) if kind.as_str() == Some("group") => (format!("./{path}/@group"), Kind::Text),
            // The options of a table for writing say nothing about reading.
            Some((path, Value::Map(_))) => (path.to_string(), Kind::Text),
            Some((path, kind)) => (path.to_string(), Kind::read(&kind.to_string())?),
        };
        Ok(Self::Leaf {
            group: group.map(Expression::parse).transpose()?,
            path: Expression::parse(&path)?,
            kind,
        })
    }

    fn value(&self, document: &Document, mut node: Node) -> Result<Value> {
        let (group, path, kind) = match self {
            Self::Table(table) => return table.items(document, node).map(Into::into),
            Self::Leaf { group, path, kind } => (group, path, kind),
        };
        if let Some(group) = group {
            let Some(first) = document.select(group, node)?.into_iter().next() else { return Ok(Value::Nil) };
            node = first;
        }
        let found = document.evaluate(path, node)?;
        if matches!(kind, Kind::Flag) {
            return Ok(truth(&found).into());
        }
        let Found::Nodes(nodes) = found else { return kind.convert(&document.string(&found)) };
        let mut values = Vec::new();
        for node in nodes {
            // An empty element stands for its own name.
            let text = Some(document.text(node)).filter(|text| !text.is_empty());
            values.push(kind.convert(text.unwrap_or(document.name(node)))?);
        }
        Ok(if values.len() > 1 { values.into() } else { values.pop().into() })
    }
}

impl Kind {
    fn read(written: &str) -> Result<Self> {
        Ok(match written.split_once('=').unwrap_or((written, "")) {
            ("str" | "unicode", "") => Self::Text,
            ("int", "") => Self::Int,
            ("float", "") => Self::Float,
            ("flag" | "bool", "") => Self::Flag,
            ("Search", pattern) => Self::Search(pattern.to_owned()),
            (truth @ ("True" | "False"), wanted) => {
                match wanted.strip_prefix("regex(").and_then(|rest| rest.strip_suffix(')')) {
                    Some(pattern) => Self::Matches(truth == "True", pattern.to_owned()),
                    None => Self::Equals(truth == "True", wanted.to_owned()),
                }
            }
            _ => return Err(Error::invocation(format!("'{written}' is not a type of field"))),
        })
    }

    /// Text that is no number stays text, as the `Unlimited` of an MTU does.
    fn convert(&self, text: &str) -> Result<Value> {
        Ok(match self {
            Self::Text | Self::Flag => text.into(),
            Self::Int => text
                .parse::<u64>()
                .map(Value::from)
                .or(text.parse::<i64>().map(Value::from))
                .unwrap_or(text.into()),
            Self::Float => text.parse::<f64>().map_or(text.into(), Value::from),
            Self::Equals(truth, wanted) => ((text == wanted) == *truth).into(),
            Self::Matches(truth, pattern) => (text::is_match(pattern, text)? == *truth).into(),
            Self::Search(pattern) => {
                text::search(pattern, text)?.as_ref().and_then(|found| found.get(1)).into()
            }
        })
    }
}
