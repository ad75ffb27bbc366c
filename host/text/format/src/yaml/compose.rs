//! From libyaml's events to a tree, with aliases and merge keys applied.

use std::collections::{HashMap, HashSet};
use std::io::BufReader;
use std::rc::Rc;
use std::sync::LazyLock;

use libyaml_safer::{Encoding, Event, EventData, Mark, Parser, Scanner};
use proxyhost_types::MAX_DEPTH;
use regex::Regex;

use super::scalar;
use crate::node::{Error, Kind, Node, Place};
use crate::text::MAX_BYTES;

/// Of a document with its aliases written out. A value counts as one, and one more for each 64 bytes.
const MAX_SIZE: usize = 4_000_000;

/// The parser panics if a block scalar or an escape meets the end of its input, so it is always
/// given a last line break. This is one that it keeps as it is, and so can be taken off again.
const LAST_BREAK: char = '\u{2028}';

pub fn parse(text: &str) -> Result<Rc<Node>, Error> {
    compose(text).map(|(root, _)| root)
}

/// How many values a document has once its aliases are written out. One that is faulty has none.
pub fn size(text: &str) -> usize {
    compose(text).map_or(0, |(_, size)| size)
}

fn compose(text: &str) -> Result<(Rc<Node>, usize), Error> {
    if text.len() > MAX_BYTES {
        return Err(Place::START.error(format!("the document is larger than {} MiB", MAX_BYTES >> 20)));
    }
    let mut text = text.to_owned();
    if let Some(at) = text.find(is_forbidden) {
        return Err(Place::after(&text[..at]).error("control characters are not allowed"));
    }
    let last = Place::after(&text);
    let padded = !text.ends_with('\n');
    if padded {
        text.push(LAST_BREAK);
    }
    check_tags(&text)?;
    let mut parser = Parser::new();
    // In pieces, since the parser widens all that it is given to four bytes a character.
    parser.set_input(BufReader::new(text.as_bytes()));
    parser.set_encoding(Encoding::Utf8);
    let padded_length = padded.then_some(text.len() as u64);
    Composer { text: &text, parser, anchors: HashMap::new(), size: 0, padded_length, last }
        .document()
        .map_err(|error| explain(error, &text))
}

/// A no-break space, pasted from a web page, looks like a space and breaks its own line or the next.
fn explain(mut error: Error, text: &str) -> Error {
    let mut nearby = text.lines().zip(1..).take(error.line).skip(error.line.saturating_sub(2));
    if let Some((_, line)) = nearby.find(|(line, _)| line.contains('\u{a0}')) {
        error.message += &format!("; line {line} has a no-break space");
    }
    error
}

fn is_forbidden(c: char) -> bool {
    (c.is_control() && !matches!(c, '\t' | '\n' | '\r' | '\u{85}')) || matches!(c, '\u{fffe}' | '\u{ffff}')
}

/// The parser also panics on a tag that touches a comma, as in `[!a, b]`. A copy with a character put
/// between the two shows whether there is one: it is an error after a tag, and harmless in text.
fn check_tags(text: &str) -> Result<(), Error> {
    static BEFORE_COMMA: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(!<[!-;=?-~]*>|![!-+\--;=-~]*),").expect("the pattern is valid"));
    if !text.contains('!') || !BEFORE_COMMA.is_match(text) {
        return Ok(());
    }
    let copy = BEFORE_COMMA.replace_all(text, "$1^,");
    let mut scanner = Scanner::new();
    scanner.set_input(BufReader::new(copy.as_bytes()));
    scanner.set_encoding(Encoding::Utf8);
    let mut depth = 0usize;
    for token in scanner {
        use libyaml_safer::TokenData::{
            FlowMappingEnd, FlowMappingStart, FlowSequenceEnd, FlowSequenceStart,
        };
        match token.map(|token| token.data) {
            Ok(FlowSequenceStart | FlowMappingStart) => depth += 1,
            Ok(FlowSequenceEnd | FlowMappingEnd) => depth = depth.saturating_sub(1),
            Ok(_) => {}
            Err(error) => return Err(syntax(&error)),
        }
        if depth > MAX_DEPTH {
            return Err(too_deep(Place::START));
        }
    }
    Ok(())
}

fn place(mark: Mark) -> Place {
    Place { line: mark.line as usize + 1, column: mark.column as usize + 1 }
}

fn syntax(error: &libyaml_safer::Error) -> Error {
    let at = error.problem_mark().map_or(Place::START, place);
    at.error(match (error.context(), error.context_mark().map(place)) {
        (Some(context), Some(from)) if from.line != at.line => {
            format!("{} ({context} that starts at line {})", error.problem(), from.line)
        }
        (Some("while scanning for the next token"), _) => {
            format!("{}; indent with spaces, and quote text that starts with @, ` or %", error.problem())
        }
        _ => error.problem().to_owned(),
    })
}

fn too_deep(place: Place) -> Error {
    place.error(format!("nested more than {MAX_DEPTH} levels deep"))
}

/// A node, with what an alias of it costs.
#[derive(Clone)]
struct Measured {
    node: Rc<Node>,
    size: usize,
    height: usize,
}

struct Composer<'a> {
    text: &'a str,
    parser: Parser<BufReader<&'a [u8]>>,
    /// `None` while the anchored node is still open.
    anchors: HashMap<String, Option<Measured>>,
    size: usize,
    padded_length: Option<u64>,
    last: Place,
}

impl Composer<'_> {
    fn next(&mut self) -> Result<Event, Error> {
        self.parser.parse().map_err(|error| match syntax(&error) {
            error if error.line > self.last.line => self.last.error(error.message),
            error => error,
        })
    }

    fn document(mut self) -> Result<(Rc<Node>, usize), Error> {
        let mut root = None;
        loop {
            let event = self.next()?;
            match event.data {
                EventData::StreamEnd => break,
                EventData::DocumentStart { .. } if root.is_some() => {
                    return Err(
                        place(event.start_mark).error("expected a single document, but found another")
                    );
                }
                EventData::DocumentStart { .. } => {
                    let first = self.next()?;
                    root = Some(self.node(first, 0)?.node);
                }
                _ => {}
            }
        }
        Ok((root.unwrap_or_else(|| Node::new(Place::START, Kind::Plain(String::new()))), self.size))
    }

    fn spend(&mut self, size: usize, place: Place) -> Result<(), Error> {
        self.size += size;
        if self.size > MAX_SIZE {
            return Err(place.error(format!("the document expands to more than {MAX_SIZE} values")));
        }
        Ok(())
    }

    fn node(&mut self, mut event: Event, depth: usize) -> Result<Measured, Error> {
        let (place, size_before) = (place(event.start_mark), self.size);
        let (anchor, tag) = match &mut event.data {
            EventData::Alias { anchor } => return self.alias(anchor, place, depth),
            EventData::Scalar { anchor, tag, .. }
            | EventData::SequenceStart { anchor, tag, .. }
            | EventData::MappingStart { anchor, tag, .. } => {
                (anchor.take(), tag.take().filter(|tag| tag != "!"))
            }
            _ => return Err(place.error("did not find expected node content")),
        };
        if anchor.as_ref().is_some_and(|name| self.anchors.insert(name.clone(), None).is_some()) {
            return Err(place.error("found duplicate anchor"));
        }
        let tag = tag.as_deref().map(|tag| tag.strip_prefix("tag:yaml.org,2002:").unwrap_or("unknown"));
        let (node, height) = match event.data {
            EventData::Scalar { mut value, plain_implicit, .. } => {
                if self.padded_length == Some(event.end_mark.index) && value.ends_with(LAST_BREAK) {
                    value.pop();
                }
                self.spend(value.len() / 64, place)?;
                let kind = match tag {
                    Some(tag) => {
                        let typed = scalar::tagged(tag, &value).map_err(|why| place.error(why))?;
                        Kind::Tagged(value, typed)
                    }
                    None if plain_implicit && value.is_empty() && self.swallows(event.start_mark) => {
                        Kind::Swallowed
                    }
                    None if plain_implicit => Kind::Plain(value),
                    None => Kind::Text(value),
                };
                (Node::new(place, kind), 0)
            }
            start => {
                let (children, height) = self.children(place, depth)?;
                let is_list = matches!(start, EventData::SequenceStart { .. });
                (collection(is_list, tag, children, place)?, height)
            }
        };
        self.spend(1, place)?;
        let measured = Measured { node, size: self.size - size_before, height };
        self.anchors.extend(anchor.map(|name| (name, Some(measured.clone()))));
        Ok(measured)
    }

    /// Whether an empty value has what looks like text in its place.
    fn swallows(&self, start: Mark) -> bool {
        let rest = self.text.get(start.index as usize..).unwrap_or_default().trim_start_matches([' ', '\t']);
        rest.strip_prefix(['#', '&']).is_some_and(|rest| rest.starts_with(|c: char| !c.is_whitespace()))
    }

    fn alias(&mut self, name: &str, place: Place, depth: usize) -> Result<Measured, Error> {
        let measured = match self.anchors.get(name) {
            Some(Some(measured)) => measured.clone(),
            Some(None) => return Err(place.error("found an alias inside its own anchor")),
            None => return Err(place.error("found undefined alias; text that starts with '*' needs quotes")),
        };
        self.spend(measured.size, place)?;
        if depth + measured.height > MAX_DEPTH { Err(too_deep(place)) } else { Ok(measured) }
    }

    fn children(&mut self, place: Place, depth: usize) -> Result<(Vec<Rc<Node>>, usize), Error> {
        if depth >= MAX_DEPTH {
            return Err(too_deep(place));
        }
        let (mut children, mut height) = (Vec::new(), 0);
        loop {
            let event = self.next()?;
            if matches!(event.data, EventData::SequenceEnd | EventData::MappingEnd) {
                return Ok((children, height + 1));
            }
            let child = self.node(event, depth + 1)?;
            height = height.max(child.height);
            children.push(child.node);
        }
    }
}

/// A mapping's `children` are its keys and values in turn.
fn collection(
    is_list: bool,
    tag: Option<&str>,
    children: Vec<Rc<Node>>,
    place: Place,
) -> Result<Rc<Node>, Error> {
    let as_pair = |item: &Rc<Node>| match &item.kind {
        Kind::Map(pairs) if pairs.len() == 1 => {
            let kind = Kind::List(vec![pairs[0].0.clone(), pairs[0].1.clone()]);
            Ok(Node::new(item.place, kind))
        }
        _ => Err(item.place.error("expected a mapping of length 1")),
    };
    let kind = match (is_list, tag) {
        (true, None | Some("seq")) => Kind::List(children),
        (true, Some("omap" | "pairs")) => Kind::List(children.iter().map(as_pair).collect::<Result<_, _>>()?),
        (false, Some("set")) => Kind::List(children.into_iter().step_by(2).collect()),
        (false, None | Some("map" | "omap")) => return merge(&children, place),
        _ => return Err(place.error(scalar::UNKNOWN_TAG)),
    };
    Ok(Node::new(place, kind))
}

/// Applies `<<`. Merged entries come first, a mapping's own keys win, and then the earliest source.
fn merge(children: &[Rc<Node>], place: Place) -> Result<Rc<Node>, Error> {
    let (mut own, mut sources) = (Vec::new(), Vec::new());
    for [key, value] in children.as_chunks().0 {
        match (&key.kind, &value.kind) {
            (Kind::Plain(name), Kind::List(items)) if name == "<<" => sources.extend(items.iter().rev()),
            (Kind::Plain(name), _) if name == "<<" => sources.push(value),
            _ => own.push((key.clone(), value.clone())),
        }
    }
    if sources.is_empty() {
        return Ok(Node::new(place, Kind::Map(own)));
    }
    let mut taken: HashSet<_> = own.iter().map(|(key, _)| key.text()).collect();
    let (mut all, mut merged) = (Vec::new(), Vec::new());
    for source in sources.into_iter().rev() {
        let Kind::Map(pairs) = &source.kind else {
            return Err(source.place.error("expected a mapping or list of mappings for merging"));
        };
        for layer in source.layers().into_iter().rev() {
            let before = all.len();
            all.extend(layer.iter().rev().filter(|(key, _)| !taken.contains(&key.text())).cloned());
            merged.push(all.len() - before);
        }
        taken.extend(pairs.iter().map(|(key, _)| key.text()));
    }
    all.reverse();
    let merged = merged.into_iter().rev().filter(|count| *count > 0).collect();
    all.append(&mut own);
    Ok(Rc::new(Node { place, kind: Kind::Map(all), merged }))
}
