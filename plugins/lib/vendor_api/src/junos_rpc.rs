//! Any Junos RPC, with arguments and replies in PyEZ's shapes. JSON needs `calls("slsutil.deserialize")`.

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::xml::Element;

use crate::job::{pop, refuse_sanitized};
use crate::junos::{Junos, output};
use crate::netconf::{element, fragment, name};

impl Junos {
    /// `format` is `xml`, `text` or `json`. The keywords of `get-config` are attributes, but for `filter`.
    pub fn call(&mut self, rpc: &str, format: &str, keywords: Map) -> Result<Value> {
        let request = request(rpc, format, keywords)?;
        shaped(&self.netconf.rpc(&request)?, format)
    }
}

/// The RPC of [`Junos::call`].
pub fn request(rpc: &str, format: &str, mut keywords: Map) -> Result<String> {
    refuse_sanitized(&keywords)?;
    let (rpc, mut attributes) = (rpc.replace('_', "-"), format!("format=\"{}\"", checked_format(format)?));
    let request = if rpc == "get-config" {
        let filter = pop::<String>(&mut keywords, "filter")?.map(|text| fragment("configuration", &text));
        for (key, value) in keywords {
            attributes += &format!(" {}=\"{}\"", name(&key.to_string())?, xml::escape(&value.to_string())?);
        }
        let filter = filter.transpose()?.map(|filter| filter.to_xml()).unwrap_or_default();
        format!("<get-configuration {attributes}>{filter}</get-configuration>")
    } else {
        format!("<{} {attributes}>{}</{rpc}>", name(&rpc)?, arguments(keywords)?)
    };
    Ok(request)
}

/// Whether an RPC is known to change nothing.
pub fn rpc_only_reads(rpc: &str) -> bool {
    let rpc = rpc.replace('_', "-");
    let others = ["ping", "traceroute", "file-list", "file-show", "file-compare", "file-get"];
    rpc.starts_with("get-") || others.contains(&rpc.as_str())
}

/// Whether an operational command is known to change nothing. Junos takes any unambiguous start of a word.
pub fn command_only_reads(command: &str) -> bool {
    const VERBS: [&str; 4] = ["show", "ping", "traceroute", "help"];
    const FILE_VERBS: [&str; 4] = ["list", "show", "compare", "checksum"];
    const WRITING_PIPES: [&str; 4] = ["save", "append", "tee", "request"];
    let stands_for = |word: Option<&str>, known: &[&str]| {
        word.is_some_and(|word| known.iter().any(|it| it.starts_with(word)))
    };
    if command.trim().contains(['\n', '\r', ';']) {
        return false;
    }
    let mut stages = command.split('|').map(str::split_whitespace);
    let Some(mut words) = stages.next() else { return false };
    let reads = match words.next() {
        Some("file") => stands_for(words.next(), &FILE_VERBS),
        verb => stands_for(verb, &VERBS),
    };
    reads && !stages.any(|mut pipe| stands_for(pipe.next(), &WRITING_PIPES))
}

/// A reply as [`Junos::call`] gives it.
pub fn shaped(reply: &Element, format: &str) -> Result<Value> {
    match (format, reply.children.iter().find(|child| child.name != "rpc-error")) {
        ("text", _) => Ok(output(reply).into()),
        ("json", _) => salt::call("slsutil.deserialize", Args::new(["json", &reply.text])),
        (_, Some(root)) => Ok(map! { root.name.as_str() => content(root) }.into()),
        (_, None) => Ok(Map::new().into()),
    }
}

/// Refuses any but the three formats of a reply.
pub fn checked_format(format: &str) -> Result<&str> {
    let known = ["text", "xml", "json"].into_iter().find(|known| *known == format);
    known.ok_or_else(|| Error::invocation("format must be text, xml or json"))
}

/// True is an empty element, and a list repeats one.
fn arguments(keywords: Map) -> Result<String> {
    let mut out = String::new();
    for (key, values) in keywords {
        let tag = key.to_string().replace('_', "-");
        for value in Vec::<Value>::from_value(values)? {
            match value {
                Value::Bool(false) => {}
                Value::Bool(true) => out += &element(&tag, "")?,
                value => {
                    out += &element(&tag, &String::from_value(value).map_err(|error| error.context(&key))?)?
                }
            }
        }
    }
    Ok(out)
}

/// As jxmlease gives it: no attributes, and empty text for an empty element.
fn content(element: &Element) -> Value {
    if element.children.is_empty() {
        return element.text.trim().into();
    }
    children(element, content).into()
}

/// An element's children by their names, with a list for a name that is repeated.
pub(crate) fn children(element: &Element, content: fn(&Element) -> Value) -> Map {
    let mut map = Map::new();
    for child in &element.children {
        match map.slot(child.name.as_str()) {
            slot @ Value::Nil => *slot = content(child),
            Value::List(items) => items.push(content(child)),
            first => *first = list![std::mem::take(first), content(child)],
        }
    }
    map
}
