//! Evaluates XPath 1.0 on a reply as PyEZ sees it: without namespaces, and with trimmed text.

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::xml::Element;

use super::super::output::attributes;
use super::syntax::{Axis, Expression, Step, Test};

/// A node of a [`Document`], by its place in the document's order.
pub type Node = usize;
const ROOT: Node = 0;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Root,
    Element,
    Attribute,
    Text,
}

struct Entry<'a> {
    kind: Kind,
    name: &'a str,
    text: &'a str,
    parent: Node,
    /// The first node that is not inside this one.
    end: Node,
}

pub struct Document<'a>(Vec<Entry<'a>>);

pub enum Found {
    Nodes(Vec<Node>),
    Text(String),
    Number(f64),
    Flag(bool),
}

#[derive(Clone, Copy)]
struct Context {
    node: Node,
    position: usize,
    size: usize,
}

impl<'a> Document<'a> {
    pub fn new(reply: &'a Element) -> Self {
        let mut document = Self(vec![Entry { kind: Kind::Root, name: "", text: "", parent: ROOT, end: 0 }]);
        document.add(reply, ROOT);
        document.0[ROOT].end = document.0.len();
        document
    }

    fn add(&mut self, element: &'a Element, parent: Node) {
        let text = element.text.trim();
        let node = self.push(Kind::Element, &element.name, text, parent);
        for (name, value) in attributes(element) {
            self.push(Kind::Attribute, name, value, node);
        }
        if !text.is_empty() {
            self.push(Kind::Text, "", text, node);
        }
        for child in &element.children {
            self.add(child, node);
        }
        self.0[node].end = self.0.len();
    }

    fn push(&mut self, kind: Kind, name: &'a str, text: &'a str, parent: Node) -> Node {
        self.0.push(Entry { kind, name, text, parent, end: self.0.len() + 1 });
        self.0.len() - 1
    }

    /// The data of the `<rpc-reply>`, which is where a table's paths start.
    pub fn body(&self) -> Option<Node> {
        let is_data = |node: &Node| self.0[*node].kind == Kind::Element && self.name(*node) != "rpc-error";
        self.children(ROOT + 1).find(is_data)
    }

    pub fn name(&self, node: Node) -> &'a str {
        self.0[node].name
    }

    /// The text directly inside a node.
    pub fn text(&self, node: Node) -> &'a str {
        self.0[node].text
    }

    /// The nodes that a path selects, in the document's order.
    pub fn select(&self, path: &Expression, node: Node) -> Result<Vec<Node>> {
        self.nodes(path, Context { node, position: 1, size: 1 })
    }

    pub fn evaluate(&self, expression: &Expression, node: Node) -> Result<Found> {
        self.value(expression, Context { node, position: 1, size: 1 })
    }

    fn nodes(&self, expression: &Expression, context: Context) -> Result<Vec<Node>> {
        match self.value(expression, context)? {
            Found::Nodes(nodes) => Ok(nodes),
            _ => Err(Error::invocation("an XPath expression is not a path where one is needed")),
        }
    }

    fn value(&self, expression: &Expression, context: Context) -> Result<Found> {
        Ok(match expression {
            Expression::Text(text) => Found::Text(text.clone()),
            Expression::Number(number) => Found::Number(*number),
            Expression::Root => Found::Nodes(vec![ROOT]),
            Expression::Here => Found::Nodes(vec![context.node]),
            Expression::Filter(inner, predicates) => {
                Found::Nodes(self.filtered(self.nodes(inner, context)?, predicates)?)
            }
            Expression::Path(start, steps) => {
                let start = self.nodes(start, context)?;
                Found::Nodes(steps.iter().try_fold(start, |nodes, step| self.step(&nodes, step))?)
            }
            Expression::Operation("|", left, right) => {
                Found::Nodes(in_order([self.nodes(left, context)?, self.nodes(right, context)?].concat()))
            }
            Expression::Operation(operator, left, right) => {
                self.operate(operator, &self.value(left, context)?, &self.value(right, context)?)
            }
            Expression::Call(name, arguments) => {
                let values = arguments.iter().map(|argument| self.value(argument, context));
                self.call(name, &values.collect::<Result<Vec<_>>>()?, context)?
            }
        })
    }

    fn step(&self, from: &[Node], step: &Step) -> Result<Vec<Node>> {
        let principal = if step.axis == Axis::Attribute { Kind::Attribute } else { Kind::Element };
        let mut found = Vec::new();
        for node in from {
            let mut candidates = self.along(step.axis, *node);
            candidates.retain(|candidate| {
                let Entry { kind, name, .. } = &self.0[*candidate];
                match &step.test {
                    Test::Node => true,
                    Test::Text => *kind == Kind::Text,
                    Test::Any => *kind == principal,
                    Test::Name(wanted) => *kind == principal && name == wanted,
                }
            });
            found.extend(self.filtered(candidates, &step.predicates)?);
        }
        Ok(in_order(found))
    }

    fn filtered(&self, mut nodes: Vec<Node>, predicates: &[Expression]) -> Result<Vec<Node>> {
        for predicate in predicates {
            let (size, mut kept) = (nodes.len(), Vec::new());
            for (node, position) in nodes.into_iter().zip(1..) {
                let holds = match self.value(predicate, Context { node, position, size })? {
                    Found::Number(wanted) => wanted == position as f64,
                    other => truth(&other),
                };
                if holds {
                    kept.push(node);
                }
            }
            nodes = kept;
        }
        Ok(nodes)
    }

    /// The nodes from `first` on that have the same parent, attributes included.
    fn run_from(&self, first: Node, parent: Node) -> impl Iterator<Item = Node> {
        let inside = move |node: Node| (node < self.0[parent].end).then_some(node);
        std::iter::successors(inside(first), move |node| inside(self.0[*node].end))
    }

    fn children(&self, node: Node) -> impl Iterator<Item = Node> {
        self.run_from(node + 1, node).filter(|child| self.0[*child].kind != Kind::Attribute)
    }

    /// The nodes of an axis, nearest first.
    fn along(&self, axis: Axis, node: Node) -> Vec<Node> {
        let Entry { parent, end, .. } = self.0[node];
        let up = |node: &Node| (*node != ROOT).then(|| self.0[*node].parent);
        let is_attribute = |node: &Node| self.0[*node].kind == Kind::Attribute;
        let below = (node + 1..end).filter(|node| !is_attribute(node));
        match axis {
            Axis::Itself => vec![node],
            Axis::Child => self.children(node).collect(),
            Axis::Attribute => (node + 1..end).take_while(is_attribute).collect(),
            Axis::Descendant => below.collect(),
            Axis::DescendantOrSelf => std::iter::once(node).chain(below).collect(),
            Axis::Parent => up(&node).into_iter().collect(),
            Axis::Ancestor => std::iter::successors(up(&node), up).collect(),
            Axis::AncestorOrSelf => std::iter::successors(Some(node), up).collect(),
            Axis::FollowingSibling => self.run_from(end, parent).filter(|node| !is_attribute(node)).collect(),
            Axis::PrecedingSibling => {
                let mut before: Vec<_> = self.children(parent).take_while(|other| *other < node).collect();
                before.reverse();
                before
            }
        }
    }

    /// XPath's string-value.
    fn whole_text(&self, node: Node) -> String {
        if self.0[node].kind == Kind::Attribute {
            return self.text(node).to_owned();
        }
        let inside = self.0[node..self.0[node].end].iter();
        inside.filter(|entry| entry.kind == Kind::Text).map(|entry| entry.text).collect()
    }

    pub fn string(&self, found: &Found) -> String {
        match found {
            Found::Nodes(nodes) => nodes.first().map(|node| self.whole_text(*node)).unwrap_or_default(),
            Found::Text(text) => text.clone(),
            Found::Number(number) => number.to_string(),
            Found::Flag(flag) => flag.to_string(),
        }
    }

    fn number(&self, found: &Found) -> f64 {
        match found {
            Found::Number(number) => *number,
            Found::Flag(flag) => f64::from(*flag),
            other => self.string(other).trim().parse().unwrap_or(f64::NAN),
        }
    }

    fn operate(&self, operator: &str, left: &Found, right: &Found) -> Found {
        match operator {
            "or" => Found::Flag(truth(left) || truth(right)),
            "and" => Found::Flag(truth(left) && truth(right)),
            "+" => Found::Number(self.number(left) + self.number(right)),
            "-" => Found::Number(self.number(left) - self.number(right)),
            "*" => Found::Number(self.number(left) * self.number(right)),
            "div" => Found::Number(self.number(left) / self.number(right)),
            "mod" => Found::Number(self.number(left) % self.number(right)),
            _ => Found::Flag(self.compare(operator, left, right)),
        }
    }

    /// A comparison with nodes holds if it holds for any one of them.
    fn compare(&self, operator: &str, left: &Found, right: &Found) -> bool {
        let text = |node: &Node| Found::Text(self.whole_text(*node));
        let is_equality = matches!(operator, "=" | "!=");
        match (left, right) {
            (Found::Flag(_), _) | (_, Found::Flag(_)) if is_equality => {
                (truth(left) == truth(right)) == (operator == "=")
            }
            (Found::Nodes(nodes), _) => nodes.iter().any(|node| self.compare(operator, &text(node), right)),
            (_, Found::Nodes(nodes)) => nodes.iter().any(|node| self.compare(operator, left, &text(node))),
            (Found::Text(left), Found::Text(right)) if is_equality => (left == right) == (operator == "="),
            _ => {
                let (left, right) = (self.number(left), self.number(right));
                match operator {
                    "=" => left == right,
                    "!=" => left != right,
                    "<" => left < right,
                    "<=" => left <= right,
                    ">" => left > right,
                    _ => left >= right,
                }
            }
        }
    }

    fn call(&self, name: &str, arguments: &[Found], context: Context) -> Result<Found> {
        let here = [Found::Nodes(vec![context.node])];
        let arguments = if arguments.is_empty() { &here } else { arguments };
        let text = |found| self.string(found);
        Ok(match (name, arguments) {
            ("true" | "false", _) => Found::Flag(name == "true"),
            ("position", _) => Found::Number(context.position as f64),
            ("last", _) => Found::Number(context.size as f64),
            ("count", [Found::Nodes(nodes)]) => Found::Number(nodes.len() as f64),
            ("sum", [Found::Nodes(nodes)]) => {
                Found::Number(nodes.iter().map(|node| self.number(&Found::Nodes(vec![*node]))).sum())
            }
            ("name" | "local-name", [Found::Nodes(nodes)]) => {
                Found::Text(nodes.first().map_or("", |node| self.name(*node)).into())
            }
            ("boolean" | "not", [one]) => Found::Flag(truth(one) == (name == "boolean")),
            ("number", [one]) => Found::Number(self.number(one)),
            ("string", [one]) => Found::Text(text(one)),
            ("string-length", [one]) => Found::Number(text(one).chars().count() as f64),
            ("normalize-space", [one]) => {
                Found::Text(text(one).split_whitespace().collect::<Vec<_>>().join(" "))
            }
            ("concat", all) => Found::Text(all.iter().map(text).collect()),
            ("contains", [whole, part]) => Found::Flag(text(whole).contains(&text(part))),
            ("starts-with", [whole, part]) => Found::Flag(text(whole).starts_with(&text(part))),
            ("substring-before" | "substring-after", [whole, part]) => {
                let whole = text(whole);
                let (before, after) = whole.split_once(&text(part)).unwrap_or_default();
                Found::Text(if name == "substring-before" { before } else { after }.into())
            }
            ("substring", [whole, start, length @ ..]) => {
                let start = self.number(start).round();
                let end = length.first().map_or(f64::INFINITY, |length| start + self.number(length).round());
                let whole = text(whole);
                let kept =
                    whole.chars().zip(1..).filter(|(_, place)| (start..end).contains(&f64::from(*place)));
                Found::Text(kept.map(|(c, _)| c).collect())
            }
            _ => {
                return Err(Error::invocation(format!(
                    "XPath's {name}() is not supported with these arguments"
                )));
            }
        })
    }
}

pub fn truth(found: &Found) -> bool {
    match found {
        Found::Nodes(nodes) => !nodes.is_empty(),
        Found::Text(text) => !text.is_empty(),
        Found::Number(number) => *number != 0.0 && !number.is_nan(),
        Found::Flag(flag) => *flag,
    }
}

fn in_order(mut nodes: Vec<Node>) -> Vec<Node> {
    nodes.sort_unstable();
    nodes.dedup();
    nodes
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPLY: &str = r#"<rpc-reply xmlns:j="urn:j"><ports>
        <port j:style="up"><name> a </name><mtu>1500</mtu><unit><name>a.0</name></unit></port>
        <port><name>b</name><mtu>9000</mtu><down/></port></ports></rpc-reply>"#;

    fn found(path: &str) -> Result<String> {
        let reply = xml::parse(REPLY)?;
        let document = Document::new(&reply);
        let body = document.body().unwrap();
        Ok(match document.evaluate(&Expression::parse(path)?, body)? {
            Found::Nodes(nodes) => {
                nodes.iter().map(|node| document.text(*node)).collect::<Vec<_>>().join(",")
            }
            other => document.string(&other),
        })
    }

    #[test]
    fn paths_select_what_xpath_says() {
        for (path, expected) in [
            ("port/name", "a,b"),
            (".//name", "a,a.0,b"),
            ("port/mtu | //unit/name", "1500,a.0,9000"),
            ("/rpc-reply/ports/*[last()]/name/text()", "b"),
            ("port[@style='up']/name", "a"),
            ("port[mtu > 2000 and not(unit)]/name", "b"),
            ("port[2]/preceding-sibling::port[1]/name", "a"),
            ("port/name[.='a']/following-sibling::mtu", "1500"),
            ("//name[starts-with(., \"a.\")]/ancestor::port/mtu", "1500"),
            ("(//name)[2]/../../@style", "up"),
            ("count(port) * 2 - 1", "3"),
            ("substring-after(//unit/name, '.')", "0"),
            ("substring(port/mtu, 2, 2)", "50"),
        ] {
            assert_eq!(found(path).as_deref(), Ok(expected), "{path}");
        }
    }

    #[test]
    fn no_expression_makes_it_panic() {
        const PIECES: [&str; 20] = [
            "port", "/", "//", "..", ".", "@", "*", "[", "]", "(", ")", "'", "|", " or ", "=", "-", "1",
            "count(", "parent::", "é",
        ];
        let mut seed = 7_u32;
        let mut piece = || {
            seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            PIECES[(seed >> 16) as usize % PIECES.len()]
        };
        let paths = (0..5000).map(|round| (0..=round % 7).map(|_| piece()).collect::<String>());
        assert!(paths.filter(|path| found(path).is_ok()).count() > 100);
        assert!(found(&"(".repeat(100_000)).is_err());
    }
}
