//! The condition of `loop.until`, which Salt gives to Python's `eval`.
//!
//! Jinja's expressions are nearly Python's, so the condition is rendered as one. It can call no Salt function.

use std::sync::Arc;

use async_trait::async_trait;
use proxyhost_types::{Args, Error, Kind, Map, Result, Value};

use crate::fault::{Outcome, bail};
use crate::filters::{self, Global};
use crate::jinja::{self, Vm};
use crate::python::{Call, Val, ops};
use crate::{Host, Lane, Template, pool};

/// Those of Python's built-in functions that a condition has use for.
const BUILTINS: &[(&str, Global)] = &[
    ("abs", |vm, call| as_filter(vm, "abs", call)),
    ("all", |_, call| Ok(truths(call)?.into_iter().all(|truth| truth).into())),
    ("any", |_, call| Ok(truths(call)?.contains(&true).into())),
    ("bool", |_, call| Ok(call.one("x")?.truth()?.into())),
    ("float", |_, call| Ok(number(&call.one("x")?, ops::parse_float)?.into())),
    ("int", |_, call| {
        let whole = |text: &str| ops::parse_int(text, 10).map(|number| number as f64);
        ops::truncate(number(&call.one("x")?, whole)?).map(Val::Int)
    }),
    ("len", |vm, call| as_filter(vm, "length", call)),
    ("list", |vm, call| as_filter(vm, "list", call)),
    ("max", |vm, call| as_filter(vm, "max", call)),
    ("min", |vm, call| as_filter(vm, "min", call)),
    ("str", |vm, call| as_filter(vm, "string", call)),
    ("sum", |vm, call| as_filter(vm, "sum", call)),
];

fn as_filter(vm: &Vm, name: &str, call: Call) -> Outcome {
    filters::filter(name)?(vm, call.one("x")?, Call::default())
}

fn truths(call: Call) -> Outcome<Vec<bool>> {
    call.one("iterable")?.items()?.iter().map(Val::truth).collect()
}

/// Unlike Jinja's filters, Python takes no bad text for 0.
fn number(val: &Val, parse: fn(&str) -> Option<f64>) -> Outcome<f64> {
    let Some(text) = val.as_str() else { return val.float() };
    let Some(number) = parse(text) else { bail!("{} is not such a number", val.repr()?) };
    Ok(number)
}

/// A Python expression whose syntax is sound.
pub struct Condition(Template);

impl Condition {
    pub fn new(expression: &str) -> Result<Self> {
        let text = format!("{{% if ({}) %}}true{{% endif %}}", in_jinja(expression));
        let template = Template { name: "the condition".into(), text, ..Template::default() };
        match crate::check(&Map::new(), &template).first() {
            Some(flaw) => Err(Error::invocation(&flaw.problem)),
            None => Ok(Self(template)),
        }
    }

    /// It is evaluated on the threads of `host`, and sees nothing but `variables`.
    pub async fn holds(&self, host: &dyn Host, variables: Map) -> Result<bool> {
        let closed = Closed { owner: host.owner().to_owned(), lane: host.lane() };
        let template = Template { context: variables, ..self.0.clone() };
        let render = move |link: &pool::Link| jinja::render_python(link, &template, BUILTINS);
        let rendered = pool::run(Arc::new(closed), render).await.map_err(crate::without_excerpt)?;
        Ok(!rendered.is_empty())
    }
}

/// Spells `None`, `True` and `False` in lower case outside quotes, since only so may they follow Jinja's `is`.
fn in_jinja(expression: &str) -> String {
    let (mut out, mut quote, mut is_escaped) = (String::new(), None, false);
    let is_edge = |c: char| !c.is_alphanumeric() && c != '_';
    for piece in expression.split_inclusive(is_edge) {
        let word = piece.trim_end_matches(is_edge);
        if quote.is_none() && matches!(word, "None" | "True" | "False") {
            out += &piece.to_ascii_lowercase();
        } else {
            out += piece;
        }
        let was_escaped = std::mem::take(&mut is_escaped) && word.is_empty();
        match piece.chars().next_back() {
            _ if was_escaped => {}
            Some('\\') => is_escaped = true,
            Some(mark @ ('\'' | '"')) if quote.is_none() => quote = Some(mark),
            mark if mark == quote => quote = None,
            _ => {}
        }
    }
    out
}

/// A world with nothing in it.
struct Closed {
    owner: String,
    lane: Lane,
}

#[async_trait]
impl Host for Closed {
    fn opts(&self) -> Map {
        Map::new()
    }

    fn has(&self, _kind: &Kind, _name: &str) -> bool {
        false
    }

    fn has_module(&self, _kind: &Kind, _module: &str) -> bool {
        false
    }

    async fn call(&self, _kind: &Kind, name: &str, _args: Args) -> Result<Value> {
        Err(Error::denied(format!("a condition cannot call {name}")))
    }

    async fn file(&self, _saltenv: &str, _path: &str) -> Result<Option<Arc<[u8]>>> {
        Ok(None)
    }

    fn owner(&self) -> &str {
        &self.owner
    }

    fn lane(&self) -> Lane {
        self.lane
    }
}
