//! XML as a tree. Elements are found by their local names, whatever their namespace.

mod read;

pub use arcstr::ArcStr;
use proxyhost_types::{Error, Map, Result, Value};
pub use read::{parse, parse_lenient};

/// Names and namespaces are shared, since a reply may have a few hundred thousand elements and few names.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Element {
    /// Without its prefix.
    pub name: ArcStr,
    pub prefix: ArcStr,
    pub namespace: ArcStr,
    /// As they were written, declarations of namespaces included.
    pub attributes: Map,
    /// All the text directly inside, untrimmed. Mere indentation between children is left out.
    pub text: String,
    pub children: Vec<Element>,
}

/// Makes any text fit for an element or a quoted attribute. It refuses characters that XML cannot hold.
pub fn escape(text: &str) -> Result<String> {
    match text.chars().find(|c| (*c < ' ' && !"\t\n\r".contains(*c)) || "\u{fffe}\u{ffff}".contains(*c)) {
        Some(c) => Err(Error::invocation(format!("XML cannot hold the character {:#04x}", u32::from(c)))),
        None => Ok(escaped(text).replace('"', "&quot;").replace('\'', "&apos;")),
    }
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\r', "&#13;")
}

impl Element {
    pub fn child(&self, name: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.name == name)
    }

    pub fn children<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    /// The first element at a path of names, such as `a/b`.
    pub fn find(&self, path: &str) -> Option<&Self> {
        self.find_all(path).first().copied()
    }

    /// Every element at a path. A step of `*` is any name.
    pub fn find_all(&self, path: &str) -> Vec<&Self> {
        path.split('/').filter(|step| !matches!(*step, "" | ".")).fold(vec![self], |found, step| {
            found.iter().flat_map(|it| &it.children).filter(|it| step == "*" || it.name == step).collect()
        })
    }

    /// Every element of this name below this one, in the document's order.
    pub fn descendants(&self, name: &str) -> Vec<&Self> {
        let mut found = Vec::new();
        for child in &self.children {
            if child.name == name {
                found.push(child);
            }
            found.extend(child.descendants(name));
        }
        found
    }

    /// The trimmed text at a path.
    pub fn text_at(&self, path: &str) -> Option<&str> {
        Some(self.find(path)?.text.trim())
    }

    /// An attribute, by its name with or without the prefix.
    pub fn attribute(&self, name: &str) -> Option<&str> {
        let local =
            |key: &Value| key.as_str().and_then(|key| key.split_once(':')).is_some_and(|it| it.1 == name);
        let prefixed = || self.attributes.iter().find(|(key, _)| local(key)).map(|(_, value)| value);
        self.attributes.get(name).or_else(prefixed)?.as_str()
    }

    fn written_name(&self) -> String {
        if self.prefix.is_empty() { self.name.to_string() } else { format!("{}:{}", self.prefix, self.name) }
    }

    /// The element as XML, declaring the namespaces of elements that it had from its ancestors.
    pub fn to_xml(&self) -> String {
        let mut out = String::new();
        self.write(&Map::new(), &mut out);
        out
    }

    fn write(&self, declared: &Map, out: &mut String) {
        let (name, mut attributes, mut declared) =
            (self.written_name(), self.attributes.clone(), declared.clone());
        let key = if self.prefix.is_empty() { "xmlns".into() } else { format!("xmlns:{}", self.prefix) };
        if !self.namespace.is_empty() && declared.get(&key).and_then(Value::as_str) != Some(&*self.namespace)
        {
            attributes.insert(key, &*self.namespace);
        }
        out.extend(["<", &name]);
        for (key, value) in attributes {
            *out += &format!(" {key}=\"{}\"", escaped(&value.to_string()).replace('"', "&quot;"));
            declared.insert(key, value);
        }
        out.extend([">", &escaped(&self.text)]);
        self.children.iter().for_each(|child| child.write(&declared, out));
        out.extend(["</", &name, ">"]);
    }

    /// The content in xmltodict's shape: `@attribute` and `#text` keys, and a list for a repeated name.
    pub fn to_value(&self) -> Value {
        let text = Some(self.text.trim()).filter(|text| !text.is_empty());
        if self.attributes.is_empty() && self.children.is_empty() {
            return text.into();
        }
        let mut map: Map = self.attributes.iter().map(|(key, value)| (format!("@{key}"), value)).collect();
        for child in &self.children {
            let (name, value) = (child.written_name(), child.to_value());
            match map.get_mut(&name) {
                Some(Value::List(items)) => items.push(value),
                Some(first) => *first = Value::List(vec![std::mem::take(first), value]),
                None => _ = map.insert(name, value),
            }
        }
        map.extend(text.map(|text| ("#text", text)));
        map.into()
    }
}
