//! Asking Junos, and reading its replies. A path is names joined by `/`.

use proxyhost_sdk::xml::{self, Element};
use proxyhost_sdk::{Error, Result};

use crate::ask::Reply;
use crate::{Device, scan};

pub struct Answer(Reply<String>);

/// Runs an operation. An `<rpc-error>` is an error, unless it is a warning.
pub fn rpc(device: &mut dyn Device, operation: &str, arguments: &str) -> Result<Answer> {
    let name = scan::first_word(operation);
    let reply = device.rpc(&format!("<{operation}>{arguments}</{name}>")).and_then(|text| {
        if text.contains("rpc-error") {
            let reply = document(&text)?;
            let errors = reply.outermost("rpc-error");
            if let Some(error) = errors.iter().find(|error| error.field("error-severity") != "warning") {
                return Err(Error::execution(error.field("error-message")));
            }
        }
        Ok(text)
    });
    Reply::new(name, reply).map(Answer)
}

impl Answer {
    pub fn read<R>(&self, read: impl FnOnce(&Element) -> Result<R>) -> Result<R> {
        self.0.read(|text| read(&document(text)?))
    }
}

/// A nameless element around the root, so that a search finds the root too.
fn document(text: &str) -> Result<Element> {
    Ok(Element { children: vec![xml::parse_lenient(text)?], ..Element::default() })
}

/// What Junos's conventions add to an element.
pub trait JunosElement {
    /// The outermost elements of this name. A cluster wraps each member's answer in further ones.
    fn outermost(&self, name: &str) -> Vec<&Element>;
    /// The first element of this name, at any depth.
    fn first(&self, name: &str) -> Result<&Element>;
    /// The rows named `name`, of a reply that must be a `table`. Junos gives a remark or nothing for none.
    fn rows(&self, table: &str, name: &str) -> Result<Vec<&Element>>;
    /// The attribute `junos:seconds`, which goes with each time and age.
    fn seconds(&self) -> Option<u32>;
    /// The trimmed text at a path. It is empty if there is no such element.
    fn field(&self, path: &str) -> String;
    /// The text at the first of `paths` that has any.
    fn first_field(&self, paths: &[&str]) -> String;
    fn required(&self, path: &str) -> Result<String>;
    fn number_or(&self, path: &str, default: i64) -> Result<i64>;
}

impl JunosElement for Element {
    fn outermost(&self, name: &str) -> Vec<&Element> {
        let mut found = Vec::new();
        for child in &self.children {
            if child.name == name {
                found.push(child);
            } else {
                found.extend(child.outermost(name));
            }
        }
        found
    }

    fn first(&self, name: &str) -> Result<&Element> {
        self.outermost(name).first().copied().ok_or_else(|| Error::execution(format!("expected <{name}>")))
    }

    fn rows(&self, table: &str, name: &str) -> Result<Vec<&Element>> {
        let reply = self.child("rpc-reply").unwrap_or(self);
        let is_remark = |child: &Element| ["output", "ok", "rpc-error", "cli"].contains(&child.name.as_str());
        if !reply.children.iter().all(is_remark) {
            self.first(table)?;
        }
        Ok(self.outermost(name))
    }

    fn seconds(&self) -> Option<u32> {
        self.attribute("seconds")?.parse().ok()
    }

    fn field(&self, path: &str) -> String {
        self.text_at(path).unwrap_or_default().to_owned()
    }

    fn first_field(&self, paths: &[&str]) -> String {
        paths.iter().map(|path| self.field(path)).find(|text| !text.is_empty()).unwrap_or_default()
    }

    fn required(&self, path: &str) -> Result<String> {
        let text = self.field(path);
        if text.is_empty() {
            return Err(Error::execution(format!("expected <{path}> in <{}>", self.name)));
        }
        Ok(text)
    }

    fn number_or(&self, path: &str, default: i64) -> Result<i64> {
        self.text_at(path).map_or(Ok(default), scan::number)
    }
}
