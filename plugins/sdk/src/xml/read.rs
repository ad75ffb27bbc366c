//! Builds the tree from text. Nothing is fetched, and no entity is defined beyond XML's own five.
//!
//! The host can parse XML too, but its answer is a tree of values, which takes several times the memory of
//! the elements. Replies run to megabytes, and a guest's heap never shrinks.

use std::collections::BTreeSet;

use proxyhost_types::{Error, Map, Result};
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use quick_xml::name::ResolveResult;
use quick_xml::reader::NsReader;

use super::{ArcStr, Element};

/// The methods of an element recurse, and a guest's stack is small.
const MAX_DEPTH: usize = 100;

/// The root element. A DOCTYPE is refused, and so is nesting more than 100 deep.
pub fn parse(text: &str) -> Result<Element> {
    build(text, Tree::default())
}

/// As [`parse`], for a device's reply. Some devices do not escape descriptions, so an `&` that begins no known
/// entity or legal character is text, and so is a `<` that cannot begin a tag, or whose tag is never closed in a value
/// such as `to <core1>`.
pub fn parse_lenient(text: &str) -> Result<Element> {
    let lenient = |text: &str| build(text, Tree { keeps_stray_ampersands: true, ..Tree::default() });
    lenient(text).or_else(|error| match escape_stray_brackets(text) {
        Some(mended) => lenient(&mended).map_err(|_| error),
        None => Err(error),
    })
}

/// `None` if there are none.
fn escape_stray_brackets(text: &str) -> Option<String> {
    let mut pieces = text.split('<');
    let mut mended = pieces.next()?.to_owned();
    let pieces: Vec<_> = pieces.collect();
    for (piece, is_stray) in pieces.iter().zip(strays(&pieces)) {
        mended.extend([if is_stray { "&lt;" } else { "<" }, piece]);
    }
    (mended.len() > text.len()).then_some(mended)
}

/// For the text after each `<`, whether that `<` is text too.
fn strays(pieces: &[&str]) -> Vec<bool> {
    let mut strays = vec![false; pieces.len()];
    // The tags that have begun since one last ended. The root is never among them, as it is no value.
    let mut begun: Vec<usize> = Vec::new();
    let (mut in_cdata, mut in_root) = (false, false);
    for (at, piece) in pieces.iter().enumerate() {
        if in_cdata || piece.starts_with(['!', '?']) {
            in_cdata = (in_cdata || piece.starts_with("![CDATA[")) && !piece.contains("]]>");
        } else if let Some(end) = piece.strip_prefix('/') {
            let name = tag_name(end);
            if let Some(own) = begun.iter().rposition(|start| tag_name(pieces[*start]) == name) {
                begun[own + 1..].iter().for_each(|inner| strays[*inner] = true);
            }
            begun.clear();
        } else if !piece.starts_with(|c: char| c.is_alphabetic() || c == '_') {
            strays[at] = true;
        } else if piece.split_once('>').is_some_and(|(tag, _)| tag.ends_with('/')) {
            begun.clear();
        } else if std::mem::replace(&mut in_root, true) {
            begun.push(at);
        }
    }
    strays
}

fn tag_name(piece: &str) -> &str {
    piece.split(|c: char| c == '>' || c.is_whitespace()).next().unwrap_or_default()
}

fn build(text: &str, tree: Tree) -> Result<Element> {
    let mut reader = NsReader::from_str(text);
    reader.config_mut().allow_dangling_amp = tree.keeps_stray_ampersands;
    reader.config_mut().expand_empty_elements = true;
    tree.read(&mut reader).map_err(|error| {
        let position = usize::try_from(reader.buffer_position()).unwrap_or(usize::MAX);
        let line = text.bytes().take(position).filter(|byte| *byte == b'\n').count() + 1;
        error.context(format!("line {line} of the XML"))
    })
}

#[derive(Default)]
struct Tree {
    keeps_stray_ampersands: bool,
    /// The elements that have begun and not ended, outermost first.
    open: Vec<Element>,
    root: Option<Element>,
    names: BTreeSet<ArcStr>,
    /// Most elements have no attributes, and so share this map.
    no_attributes: Map,
}

impl Tree {
    fn read(mut self, reader: &mut NsReader<&[u8]>) -> Result<Element> {
        loop {
            let (namespace, event) = reader.read_resolved_event().map_err(Error::execution)?;
            match event {
                Event::Start(tag) => self.begin(&tag, namespace)?,
                Event::End(_) => self.end(),
                Event::Text(text) => self.add_text(&text.replace("\r\n", "\n"))?,
                Event::CData(text) => self.add_text(&text)?,
                Event::GeneralRef(name) => self.add_text(&self.unescaped(&format!("&{};", &*name))?)?,
                Event::DocType(_) => return Err(Error::execution("a DOCTYPE is not accepted")),
                Event::Eof => {
                    return self.root.ok_or_else(|| Error::execution("it ends before its root element does"));
                }
                _ => {}
            }
        }
    }

    fn begin(&mut self, tag: &BytesStart<'_>, namespace: ResolveResult<'_>) -> Result<()> {
        if self.root.is_some() {
            return Err(Error::execution("there is a second root"));
        }
        if self.open.len() == MAX_DEPTH {
            return Err(Error::execution(format!("elements are nested more than {MAX_DEPTH} deep")));
        }
        let written = tag.name().0;
        let (prefix, name) = written.split_once(':').unwrap_or(("", written));
        let mut element = Element {
            name: self.shared(name),
            prefix: self.shared(prefix),
            namespace: ArcStr::new(),
            attributes: self.no_attributes.clone(),
            text: String::new(),
            children: Vec::new(),
        };
        // Devices do use prefixes that they never declare.
        if let ResolveResult::Bound(found) = namespace {
            element.namespace = self.shared(found.0);
        }
        // The parser's own check for a repeated attribute takes quadratic time.
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.map_err(Error::execution)?;
            if element.attributes.insert(attribute.key.0, self.unescaped(&attribute.value)?).is_some() {
                return Err(Error::execution("an attribute is given twice"));
            }
        }
        self.open.push(element);
        Ok(())
    }

    fn end(&mut self) {
        let Some(mut element) = self.open.pop() else { return };
        if !element.children.is_empty() && element.text.trim().is_empty() {
            element.text = String::new();
        }
        element.children.shrink_to_fit();
        if !element.attributes.is_empty() {
            element.attributes.shrink_to_fit();
        }
        match self.open.last_mut() {
            Some(parent) => parent.children.push(element),
            None => self.root = Some(element),
        }
    }

    fn add_text(&mut self, text: &str) -> Result<()> {
        match self.open.last_mut() {
            Some(element) => element.text += text,
            None if text.trim().is_empty() => {}
            None => return Err(Error::execution("there is text outside the root element")),
        }
        Ok(())
    }

    fn shared(&mut self, name: &str) -> ArcStr {
        if let Some(known) = self.names.get(name) {
            return known.clone();
        }
        let new = ArcStr::from(name);
        self.names.insert(new.clone());
        new
    }

    fn unescaped(&self, text: &str) -> Result<String> {
        match unescape(text) {
            Ok(plain) => Ok(plain.into()),
            Err(_) if self.keeps_stray_ampersands => Ok(text.into()),
            Err(error) => Err(Error::execution(error)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_namespaces_and_text_are_read_and_written_back() -> Result<()> {
        let root = parse(
            "<?xml version='1.0'?>\n<a xmlns='urn:a'>\r\n <j:b j:s='1&lt;'>x &amp;\r\n<![CDATA[<y>]]></j:b><c/></a>",
        )?;
        let child = &root.children[0];
        assert_eq!((&*child.prefix, &*child.name, &*child.namespace), ("j", "b", ""));
        assert_eq!((&*root.text, &*child.text, child.attribute("s")), ("", "x &\n<y>", Some("1<")));
        assert_eq!(root.children[1].to_xml(), r#"<c xmlns="urn:a"></c>"#);
        assert_eq!(parse(&root.to_xml())?, root);
        Ok(())
    }

    #[test]
    fn a_stray_ampersand_is_text_only_when_asked() -> Result<()> {
        let text = "<a b='x&y'>AT&T &amp; a&nbsp;b &</a>";
        let root = parse_lenient(text)?;
        assert_eq!((&*root.text, root.attribute("b")), ("AT&T & a&nbsp;b &", Some("x&y")));
        assert!(parse(text).is_err());
        Ok(())
    }

    #[test]
    fn what_xml_cannot_hold_stays_in_its_own_text() -> Result<()> {
        for odd in
            ["\0", "\u{1b}[0m", "\u{ffff}", "&#0;", "&#xD800;", "&#x110000;", "&#;", "a <-> b", "1 << 2"]
                .into_iter()
                .chain(["to <core1> and <core2>", "a<b2", "<noc@example.net>"])
        {
            let root = parse_lenient(&format!("<a><b>{odd}</b><c><![CDATA[< x]]>&#27;</c></a>"))?;
            assert_eq!((&*root.children[0].text, &*root.children[1].text), (odd, "< x\u{1b}"));
        }
        for broken in ["<a>1 < 2", "<a><error></a>", "<a><b><c><d>1</d></b></a>"] {
            assert!(parse_lenient(broken).is_err(), "{broken}");
        }
        Ok(())
    }

    #[test]
    fn what_is_not_one_whole_document_is_refused() {
        let deep = "<a>".repeat(101) + &"</a>".repeat(101);
        let texts = [
            "",
            "<a>",
            "<a></b>",
            "</a>",
            "<a/><a/>",
            "x<a/>",
            "<a b='' b=''/>",
            "<a>&b;</a>",
            "<!DOCTYPE a><a/>",
        ];
        for text in texts.into_iter().chain([&*deep]) {
            assert!(parse(text).is_err(), "{text}");
        }
        assert!(parse(&deep[3..deep.len() - 4]).is_ok());
    }
}
