//! XML as a tree of values. Nothing is fetched, and no entity is defined beyond XML's own five.

use proxyhost_types::{Error, Map, Result, Value, list};
use quick_xml::escape::{EscapeError, unescape};
use quick_xml::events::{BytesStart, Event};
use quick_xml::name::ResolveResult;
use quick_xml::reader::NsReader;

use crate::Budget;

/// Each element is two levels of a value, and those nest 100 deep.
const MAX_DEPTH: usize = 48;

struct Element {
    name: String,
    namespace: String,
    attributes: Map,
    text: String,
    children: Vec<Value>,
}

/// The root element, as `[name, namespace, attributes, text, children]`. A name keeps its prefix.
pub fn parse(text: &str, budget: &mut Budget) -> Result<Value> {
    let mut reader = NsReader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    read(&mut reader, budget).map_err(|error| {
        let position = usize::try_from(reader.buffer_position()).unwrap_or(usize::MAX);
        let line = text.bytes().take(position).filter(|byte| *byte == b'\n').count() + 1;
        error.context(format!("line {line} of the XML"))
    })
}

fn read(reader: &mut NsReader<&[u8]>, budget: &mut Budget) -> Result<Value> {
    let (mut open, mut root) = (Vec::<Element>::new(), None);
    loop {
        budget.check_time()?;
        let (namespace, event) = reader.read_resolved_event().map_err(Error::execution)?;
        let text = match event {
            Event::Start(_) if root.is_some() => return Err(Error::execution("there is a second root")),
            Event::Start(_) if open.len() == MAX_DEPTH => {
                return Err(Error::execution(format!("elements are nested more than {MAX_DEPTH} deep")));
            }
            Event::Start(tag) => {
                open.push(Element::new(&tag, namespace, budget)?);
                continue;
            }
            Event::End(_) => {
                let done = open.pop().map(Element::into_value);
                match open.last_mut() {
                    Some(parent) => parent.children.extend(done),
                    None => root = done,
                }
                continue;
            }
            Event::Text(text) => lossy(&*text).replace("\r\n", "\n"),
            Event::CData(text) => lossy(&*text),
            Event::GeneralRef(name) => resolved(&format!("&{};", lossy(&*name)))?,
            Event::DocType(_) => return Err(Error::execution("a DOCTYPE is not accepted")),
            Event::Eof => {
                return root.ok_or_else(|| Error::execution("it ends before its root element does"));
            }
            _ => continue,
        };
        match open.last_mut() {
            Some(element) => element.text += &text,
            None if text.trim().is_empty() => {}
            None => return Err(Error::execution("there is text outside the root element")),
        }
    }
}

fn lossy(bytes: impl AsRef<[u8]>) -> String {
    String::from_utf8_lossy(bytes.as_ref()).into_owned()
}

/// A reference to a character that XML cannot hold, such as `&#0;`, stays as it is written.
fn resolved(text: &str) -> Result<String> {
    match unescape(text) {
        Ok(plain) => Ok(plain.into()),
        Err(EscapeError::InvalidCharRef(_)) => Ok(text.into()),
        Err(error) => Err(Error::execution(error)),
    }
}

impl Element {
    fn new(tag: &BytesStart<'_>, namespace: ResolveResult<'_>, budget: &mut Budget) -> Result<Self> {
        // Devices do use prefixes that they never declare.
        let namespace =
            if let ResolveResult::Bound(found) = namespace { lossy(found.0) } else { String::new() };
        budget.spend(namespace.len() + 16)?;
        let mut attributes = Map::new();
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.map_err(Error::execution)?;
            budget.spend(8)?;
            if attributes.insert(lossy(attribute.key.0), resolved(&lossy(&*attribute.value))?).is_some() {
                return Err(Error::execution("an attribute is given twice"));
            }
        }
        Ok(Self { name: lossy(tag.name().0), namespace, attributes, text: String::new(), children: vec![] })
    }

    fn into_value(self) -> Value {
        let indentation = !self.children.is_empty() && self.text.trim().is_empty();
        let text = if indentation { String::new() } else { self.text };
        list![self.name, self.namespace, self.attributes, text, self.children]
    }
}
