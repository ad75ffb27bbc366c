//! Any Junos RPC, with arguments and replies in PyEZ's shapes. JSON needs `calls("slsutil.deserialize")`.

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::xml::Element;

use crate::job::pop;
use crate::junos::{Junos, output};
use crate::netconf::{element, fragment, name};

impl Junos {
    /// `format` is `xml`, `text` or `json`. The keywords of `get-config` are attributes, but for `filter`.
    pub fn call(&mut self, rpc: &str, format: &str, mut keywords: Map) -> Result<Value> {
        let (rpc, mut attributes) = (rpc.replace('_', "-"), format!("format=\"{}\"", checked(format)?));
        let request = if rpc == "get-config" {
            let filter = pop::<String>(&mut keywords, "filter")?.map(|text| fragment("configuration", &text));
            for (key, value) in keywords {
                attributes +=
                    &format!(" {}=\"{}\"", name(&key.to_string())?, xml::escape(&value.to_string())?);
            }
            let filter = filter.transpose()?.map(|filter| filter.to_xml()).unwrap_or_default();
            format!("<get-configuration {attributes}>{filter}</get-configuration>")
        } else {
            format!("<{} {attributes}>{}</{rpc}>", name(&rpc)?, arguments(keywords)?)
        };
        shaped(&self.netconf.rpc(&request)?, format)
    }

    /// As [`Junos::call`], for an operational command.
    pub fn show(&mut self, command: &str, format: &str) -> Result<Value> {
        shaped(&self.command(command, checked(format)?)?, format)
    }
}

fn shaped(reply: &Element, format: &str) -> Result<Value> {
    match (format, reply.children.iter().find(|child| child.name != "rpc-error")) {
        ("text", _) => Ok(output(reply).into()),
        ("json", _) => salt::call("slsutil.deserialize", Args::new(["json", &reply.text])),
        (_, Some(root)) => Ok(map! { &root.name => content(root) }.into()),
        (_, None) => Ok(Map::new().into()),
    }
}

fn checked(format: &str) -> Result<&str> {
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
    let mut map = Map::new();
    for child in &element.children {
        match map.slot(&child.name) {
            slot @ Value::Nil => *slot = content(child),
            Value::List(items) => items.push(content(child)),
            first => *first = list![std::mem::take(first), content(child)],
        }
    }
    map.into()
}
