//! A reply as a tree that borrows its text: a guest's heap never shrinks, and replies run to megabytes.

use proxyhost_sdk::{Error, Result};
use xmlparser::{ElementEnd, Token, Tokenizer};

use crate::Device;
use crate::ask::Reply;
use crate::scan::{self, expected};

const MAX_DEPTH: usize = 100;

/// Names have no namespace prefix. A path is names joined by `/`.
#[derive(Default)]
pub struct Element<'a> {
    name: &'a str,
    /// Still escaped.
    text: &'a str,
    /// The attribute `junos:seconds`, which goes with each time and age.
    pub seconds: Option<u32>,
    children: Vec<Element<'a>>,
}

pub struct Answer(Reply<String>);

/// Runs an operation. An `<rpc-error>` is an error, unless it is a warning.
pub fn rpc(device: &mut dyn Device, operation: &str, arguments: &str) -> Result<Answer> {
    let name = scan::first_word(operation);
    let reply = device.rpc(&format!("<{operation}>{arguments}</{name}>")).and_then(|xml| {
        if xml.contains("rpc-error") {
            let reply = parse(&xml)?;
            let errors = reply.find_all("rpc-error");
            if let Some(error) = errors.iter().find(|error| error.text("error-severity") != "warning") {
                return Err(Error::execution(error.text("error-message")));
            }
        }
        Ok(xml)
    });
    Reply::new(name, reply).map(Answer)
}

impl Answer {
    pub fn read<R>(&self, read: impl FnOnce(&Element) -> Result<R>) -> Result<R> {
        self.0.read(|xml| read(&parse(xml)?))
    }
}

fn parse(xml: &str) -> Result<Element<'_>> {
    let mut open = Vec::new();
    let mut current = Element::default();
    for token in Tokenizer::from(xml.trim_start()) {
        match token.map_err(|error| Error::execution(format!("not valid XML: {error}")))? {
            Token::ElementStart { .. } if open.len() == MAX_DEPTH => {
                return Err(Error::execution(format!("XML is nested more than {MAX_DEPTH} deep")));
            }
            Token::ElementStart { local, .. } => {
                open.push(std::mem::replace(
                    &mut current,
                    Element { name: local.as_str(), ..Element::default() },
                ));
            }
            Token::Attribute { local, value, .. } if local == "seconds" => {
                current.seconds = value.parse().ok()
            }
            Token::Text { text } if current.text.trim().is_empty() => current.text = text.as_str(),
            Token::Cdata { span, .. } => current.text = span.as_str(),
            Token::ElementEnd { end: ElementEnd::Close(_, name), span } if name != current.name => {
                return Err(expected(&format!("</{}>", current.name), &span));
            }
            Token::ElementEnd { end: ElementEnd::Close(..) | ElementEnd::Empty, .. } => {
                let closed = std::mem::replace(&mut current, open.pop().unwrap_or_default());
                current.children.push(closed);
            }
            _ => {}
        }
    }
    if !open.is_empty() || current.children.is_empty() {
        return Err(Error::execution("the XML is cut short"));
    }
    Ok(current)
}

impl Element<'_> {
    pub fn children(&self, name: &str) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    pub fn child(&self, path: &str) -> Option<&Self> {
        path.split('/').try_fold(self, |parent, name| parent.children(name).next())
    }

    /// The outermost elements of this name. A cluster wraps each member's answer in further ones.
    pub fn find_all(&self, name: &str) -> Vec<&Self> {
        let children = self.children.iter();
        children
            .flat_map(|child| if child.name == name { vec![child] } else { child.find_all(name) })
            .collect()
    }

    /// The first element of this name, at any depth.
    pub fn find(&self, name: &str) -> Result<&Self> {
        self.find_all(name).first().copied().ok_or_else(|| Error::execution(format!("expected <{name}>")))
    }

    /// The rows named `name`, of a reply that must be a `table`. Junos gives a remark or nothing for none.
    pub fn rows(&self, table: &str, name: &str) -> Result<Vec<&Self>> {
        let reply = self.child("rpc-reply").unwrap_or(self);
        if !reply.children.iter().all(|child| ["output", "ok", "rpc-error", "cli"].contains(&child.name)) {
            self.find(table)?;
        }
        Ok(self.find_all(name))
    }

    /// This element's text, with the white space around it.
    pub fn content(&self) -> String {
        if let Some(literal) = self.text.strip_prefix("<![CDATA[") {
            return literal.strip_suffix("]]>").unwrap_or(literal).to_owned();
        }
        let mut parts = self.text.split('&');
        let mut text = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let known = part.split_once(';').and_then(|(name, rest)| Some((entity(name)?, rest)));
            let (character, rest) = known.unwrap_or(('&', part));
            text.push(character);
            text.push_str(rest);
        }
        text
    }

    /// Empty if there is no such element.
    pub fn text(&self, path: &str) -> String {
        self.child(path).map(|child| child.content().trim().to_owned()).unwrap_or_default()
    }

    /// The text at the first of `paths` that has any.
    pub fn first_text(&self, paths: &[&str]) -> String {
        paths.iter().map(|path| self.text(path)).find(|text| !text.is_empty()).unwrap_or_default()
    }

    pub fn required(&self, path: &str) -> Result<String> {
        let text = Some(self.text(path)).filter(|text| !text.is_empty());
        text.ok_or_else(|| Error::execution(format!("expected <{path}> in <{}>", self.name)))
    }

    pub fn number_or(&self, path: &str, default: i64) -> Result<i64> {
        self.child(path).map_or(Ok(default), |child| scan::number(child.text))
    }
}

/// For a name that came from the device, and goes back to it.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn entity(name: &str) -> Option<char> {
    match name {
        "lt" => Some('<'),
        "gt" => Some('>'),
        "amp" => Some('&'),
        "quot" => Some('"'),
        "apos" => Some('\''),
        _ => char::from_u32(match name.strip_prefix("#x") {
            Some(hex) => u32::from_str_radix(hex, 16).ok()?,
            None => name.strip_prefix('#')?.parse().ok()?,
        }),
    }
}
