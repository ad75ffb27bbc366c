//! Asking a device in XML, and picking values out of its replies. A path is names joined by `/`.

use proxyhost_sdk::xml::{self, Element};
use proxyhost_sdk::{Error, Result};

use crate::ask::Reply;
use crate::{Device, odd, scan};

pub struct Answer(Reply<String>);

/// Runs an operation, which failures call `name`. An `<rpc-error>` is an error, unless it is a warning.
pub fn ask(device: &mut dyn Device, name: &str, operation: &str) -> Result<Answer> {
    let reply = device.rpc(operation).and_then(|text| {
        if text.contains("rpc-error")
            && let Some(message) = complaint(&document(&text)?)
        {
            return Err(Error::execution(message));
        }
        Ok(text)
    });
    Answer::new(name, reply)
}

/// The words of the first `<rpc-error>` that is not a warning.
pub fn complaint(reply: &Element) -> Option<String> {
    let errors = reply.outermost("rpc-error");
    let error = errors.iter().find(|error| error.field("error-severity") != "warning")?;
    Some(error.first_field(&["error-message", "error-tag"]))
}

impl Answer {
    /// Takes a reply whatever it says.
    pub fn new(name: &str, reply: Result<String>) -> Result<Self> {
        Reply::new(name, reply).map(Self)
    }

    pub fn read<R>(&self, read: impl FnOnce(&Element) -> Result<R>) -> Result<R> {
        self.0.read(|text| read(&document(text)?))
    }
}

/// A nameless element around the root, so that a search finds the root too.
fn document(text: &str) -> Result<Element> {
    Ok(Element { children: vec![xml::parse_lenient(text)?], ..Element::default() })
}

pub trait Elements {
    /// The outermost elements of this name, at any depth.
    fn outermost(&self, name: &str) -> Vec<&Element>;
    /// The first element of this name, at any depth.
    fn first(&self, name: &str) -> Result<&Element>;
    /// The trimmed text at a path. It is empty if there is no such element.
    fn field(&self, path: &str) -> String;
    /// The text at the first of `paths` that has any.
    fn first_field(&self, paths: &[&str]) -> String;
    /// The trimmed text of each element at a path.
    fn fields(&self, path: &str) -> Vec<String>;
    fn required(&self, path: &str) -> Result<String>;
    fn number_or(&self, path: &str, default: i64) -> Result<i64>;
    /// As `number_or`, but a text that is no number gives -1.
    fn count_or(&self, path: &str, default: i64) -> i64;
    /// `None` if there is no such element, or it holds no finite number.
    fn float(&self, path: &str) -> Option<f64>;
}

impl Elements for Element {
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

    fn field(&self, path: &str) -> String {
        self.text_at(path).unwrap_or_default().to_owned()
    }

    fn first_field(&self, paths: &[&str]) -> String {
        paths.iter().map(|path| self.field(path)).find(|text| !text.is_empty()).unwrap_or_default()
    }

    fn fields(&self, path: &str) -> Vec<String> {
        self.find_all(path).iter().map(|element| element.text.trim().to_owned()).collect()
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

    fn count_or(&self, path: &str, default: i64) -> i64 {
        odd::value(self.number_or(path, default), -1)
    }

    fn float(&self, path: &str) -> Option<f64> {
        scan::float(self.text_at(path)?).ok()
    }
}
