//! An element of either of XR's spellings. The XML agent has `RouterID` where YANG has `router-id`, and it keeps a
//! row's keys in `<Naming>` and the items of a list in `<Entry>`.

use proxyhost_sdk::xml::Element;
use proxyhost_sdk::{Error, Result};

use crate::{names, odd, scan};

/// A path is steps joined by `/`. A step is a name in YANG's spelling, several with `|` between, or `*` for any.
#[derive(Clone, Copy)]
pub struct Node<'a>(pub &'a Element);

/// Whether two names or values differ only in their case, dashes and underscores.
pub fn same(one: &str, other: &str) -> bool {
    fn letters(text: &str) -> impl Iterator<Item = u8> {
        text.bytes().filter(|byte| !matches!(byte, b'-' | b'_')).map(|byte| byte.to_ascii_lowercase())
    }
    letters(one).eq(letters(other))
}

/// What a table says of a value, in either spelling.
pub fn look_up<T: Copy>(table: &[(&str, T)], value: &str) -> Option<T> {
    table.iter().find(|(known, _)| same(known, value)).map(|(_, meaning)| *meaning)
}

impl<'a> Node<'a> {
    pub fn name(self) -> &'a str {
        &self.0.name
    }

    pub fn value(self) -> &'a str {
        self.0.text.trim()
    }

    /// The agent repeats a row that was asked for and is not there, with a mark.
    pub fn children(self) -> impl Iterator<Item = Self> {
        let unwrapped = |child: &'a Element| {
            if child.name == "Naming" { &child.children[..] } else { std::slice::from_ref(child) }
        };
        self.0.children.iter().flat_map(unwrapped).filter(|it| !it.attributes.contains("NotFound")).map(Self)
    }

    pub fn all(self, path: &str) -> Vec<Self> {
        let mut found = vec![self];
        for step in path.split('/') {
            let fits = |node: &Self| step == "*" || step.split('|').any(|name| same(name, node.name()));
            found = found.into_iter().flat_map(Self::children).filter(fits).collect();
        }
        found
    }

    pub fn one(self, path: &str) -> Option<Self> {
        self.all(path).first().copied()
    }

    pub fn required(self, path: &str) -> Result<Self> {
        self.one(path).ok_or_else(|| Error::execution(format!("expected {path} in <{}>", self.name())))
    }

    /// The items of a list that has no keys.
    pub fn items(self, path: &str) -> Vec<Self> {
        let mut items = Vec::new();
        for node in self.all(path) {
            if node.name().starts_with(char::is_uppercase) {
                items.extend(node.all("entry"));
            } else {
                items.push(node);
            }
        }
        items
    }

    /// Empty if there is none.
    pub fn text(self, path: &str) -> &'a str {
        self.one(path).map_or("", Self::value)
    }

    pub fn string(self, path: &str) -> String {
        self.text(path).to_owned()
    }

    /// A row's key, which cannot be empty.
    pub fn key(self, path: &str) -> Result<&'a str> {
        match self.text(path) {
            "" => Err(Error::execution(format!("expected {path} in <{}>", self.name()))),
            key => Ok(key),
        }
    }

    pub fn is(self, path: &str, value: &str) -> bool {
        same(self.text(path), value)
    }

    /// In a config, YANG gives most switches as an element without a value.
    pub fn flag(self, path: &str) -> bool {
        self.one(path).is_some_and(|flag| matches!(flag.value(), "true" | ""))
    }

    /// `absent` if there is none, and -1 if it cannot be read.
    pub fn number(self, path: &str, absent: i64) -> i64 {
        match self.text(path) {
            "" => absent,
            digits => scan::number_or_unknown(digits),
        }
    }

    /// `None` if there is none that can be read.
    pub fn float(self, path: &str) -> Option<f64> {
        let text = self.text(path);
        if text.is_empty() {
            return None;
        }
        odd::value(scan::float(text).map(Some), None)
    }

    /// An address that stands at the path, or below it under the name of its family. Empty if there is none.
    pub fn address(self, path: &str) -> String {
        let Some(node) = self.one(path) else { return String::new() };
        let by_family = node.all("ipv4-address|ipv6-address").into_iter().map(Self::value);
        let mut texts = by_family.chain([node.value()]).filter(|text| !text.is_empty());
        names::ip_or_text(texts.next().unwrap_or_default())
    }

    /// A card's place, such as `0/RP0/CPU0`. The agent gives it in three parts.
    pub fn place(self, path: &str) -> String {
        let parts = self.all(&format!("{path}/rack|slot|instance"));
        if parts.is_empty() {
            return self.string(path);
        }
        parts.into_iter().map(Self::value).collect::<Vec<_>>().join("/")
    }
}

/// XR leaves out all the leading zeros of each group, as in `a.b81a.4f81`. What is no address stays as it is.
pub fn mac(text: &str) -> String {
    let groups: Vec<_> = text.split('.').map(|group| format!("{group:0>4}")).collect();
    if groups.len() == 3 {
        return names::mac(&groups.join(".")).unwrap_or_else(|_| text.to_owned());
    }
    names::mac_or_text(text)
}
