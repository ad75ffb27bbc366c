//! The arguments of the calls that YAML describes: in `module.run`, a schedule or a mine.

use proxyhost_format::yaml;
use proxyhost_render::UNKNOWN;
use proxyhost_types::{Args, Map, Value};

use crate::sketch::Node;

pub fn value(node: &Node) -> Value {
    if node.children.is_empty() {
        return match yaml::load(&node.value) {
            Ok(plain @ (Value::Nil | Value::Bool(_) | Value::Int(_))) => plain,
            _ => node.value.as_str().into(),
        };
    }
    if node.children.iter().any(|child| child.listed && child.key.is_some()) {
        // The sketch has lost which keys share an item.
        return UNKNOWN.into();
    }
    if node.children.iter().any(|child| child.key.is_none()) {
        return node.children.iter().map(value).collect();
    }
    keywords(&node.children).into()
}

pub fn keywords<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> Map {
    nodes.into_iter().filter(|node| node.key.is_some()).map(|node| (node.key(), value(node))).collect()
}

/// What stands under a function's name: items are placed arguments, and keys are keywords.
pub fn listed(function: &Node) -> Args {
    let positional = function.children.iter().filter(|child| child.key.is_none()).map(value).collect();
    Args { positional, keywords: keywords(&function.children) }
}

/// An entry of a schedule.
pub fn scheduled(entry: &Node, args: &str, kwargs: &str) -> Args {
    Args {
        positional: entry.all(args).flat_map(|args| &args.children).map(value).collect(),
        keywords: keywords(entry.all(kwargs).flat_map(|kwargs| &kwargs.children)),
    }
}

fn is_computed(value: &Value) -> bool {
    value.to_string().contains(UNKNOWN)
}

/// Leaves out what only a render could tell.
pub fn written_out(mut given: Args) -> Args {
    given.positional.truncate(given.positional.iter().take_while(|value| !is_computed(value)).count());
    given.keywords.retain(|key, value| !is_computed(key) && !is_computed(value));
    given
}

/// A device's settings for its driver to judge. That a key is there is known even if its value is not.
pub fn settings(node: &Node) -> Map {
    let mut all = Map::new();
    for child in node.children.iter().filter(|child| child.key.is_some()) {
        let is_mapping = !child.children.is_empty() && child.children.iter().all(|it| !it.listed);
        let given = if is_mapping { settings(child).into() } else { value(child) };
        let is_certain = node.all(child.key()).count() == 1 && (is_mapping || !is_computed(&given));
        let is_secret = proxyhost_format::credential::is_credential(child.key());
        all.insert(child.key(), if is_certain && !is_secret { given } else { Value::Nil });
    }
    all
}
