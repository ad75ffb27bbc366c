//! Jinja2's helpers for web pages, which reports use.

use std::sync::LazyLock;

use proxyhost_matcher::Regex;
use rand::seq::IndexedRandom;

use super::{Table, on_text};
use crate::fault::{Outcome, bail};
use crate::jinja::Vm;
use crate::python::budget::Out;
use crate::python::strings::{capitalize, is_space};
use crate::python::{Call, Val};
use crate::reuse::trace::note_difference;

pub const FILTERS: Table = &[
    ("striptags", |_, val, call| on_text(&val, call, strip_tags)),
    ("urlize", urlize),
    ("xmlattr", attributes),
];

pub fn escape(text: &str) -> String {
    let entities = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("'", "&#39;"), ("\"", "&#34;")];
    entities.iter().fold(text.to_owned(), |text, (plain, entity)| text.replace(plain, entity))
}

fn strip_tags(mut rest: &str) -> String {
    let mut kept = String::new();
    while let Some((before, tag)) = rest.split_once('<') {
        let closed = match tag.strip_prefix("!--") {
            Some(comment) => comment.split_once("-->"),
            None => tag.split_once('>'),
        };
        let Some((_, after)) = closed else { break };
        kept += before;
        rest = after;
    }
    kept += rest;
    let words: Vec<_> = kept.split(is_space).filter(|word| !word.is_empty()).collect();
    html_escape::decode_html_entities(&words.join(" ")).into_owned()
}

fn attributes(_: &Vm, val: Val, call: Call) -> Outcome {
    let mut needs_space = call.bind(["autospace"])?[0].flag(true)?;
    let mut out = Out::default();
    for (name, value) in val.mapping()?.entries() {
        if value.is_none() || value.is_undefined() {
            continue;
        }
        let name = name.val();
        if name.text()?.contains(|c| is_space(c) || "/>=".contains(c)) {
            bail!("Invalid character in attribute name: {}", name.repr()?);
        }
        out.push(if needs_space { " " } else { "" })?;
        out.show(format_args!("{}=\"{}\"", escape(name.text()?), escape(&value.string()?)))?;
        needs_space = true;
    }
    Ok(out.into())
}

/// How `urlize` writes a link.
struct Links {
    attributes: String,
    longest_label: usize,
    schemes: Vec<Val>,
}

impl Links {
    /// The word as a link, or else as it is.
    fn mark_up(&self, word: &str) -> String {
        static WEB: LazyLock<Option<Regex>> = LazyLock::new(|| {
            let named = r"(https?://|www\.)([\w%-]+\.)*([a-z]{2,63}|xn--[\w%]{2,59})";
            let bare = r"([\w%-]{2,63}\.)+(com|net|int|edu|gov|org|info|mil)";
            let numeric = r"https?://(\d{1,3}(\.\d{1,3}){3}|\[[\da-f]*:[\da-f]*:[\da-f:]*\])";
            // Repeated classes of all Unicode's letters would make the pattern too large to compile.
            let hosts = format!("{named}|{bare}|{numeric}").replace(r"\w", r"0-9a-z_\xc0-\U0010ffff");
            Regex::new(&format!(r"(?i)({hosts})(:\d{{1,5}})?([/?#]\S*)?$")).ok()
        });
        static MAIL: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\S+@\w[\w.-]*\.\w+$").ok());
        let fits = |pattern: &Option<Regex>, text| pattern.as_ref().is_some_and(|it| it.matches(text));
        let attributes = &self.attributes;
        if fits(&WEB, word) {
            let has_scheme = word.starts_with("http://") || word.starts_with("https://");
            let scheme = if has_scheme { "" } else { "https://" };
            let label: String = word.chars().take(self.longest_label).collect();
            let cut = if label.len() < word.len() { "..." } else { "" };
            return format!("<a href=\"{scheme}{word}\"{attributes}>{label}{cut}</a>");
        }
        let is_bare = !word.starts_with("www.") && !word.starts_with('@') && !word.contains(':');
        let address = word.strip_prefix("mailto:").or(is_bare.then_some(word));
        if let Some(address) = address.filter(|address| fits(&MAIL, address)) {
            return format!("<a href=\"mailto:{address}\">{address}</a>");
        }
        if self
            .schemes
            .iter()
            .filter_map(Val::as_str)
            .any(|scheme| word != scheme && word.starts_with(scheme))
        {
            return format!("<a href=\"{word}\"{attributes}>{word}</a>");
        }
        word.to_owned()
    }
}

/// Parts an escaped word from the brackets and stops around it. A bracket that it opens itself stays in it.
fn without_punctuation(word: &str) -> [&str; 3] {
    let mut rest = word;
    while let Some(shorter) = ["(", "&lt;"].iter().find_map(|mark| rest.strip_prefix(mark)) {
        rest = shorter;
    }
    let mut core = rest;
    while let Some(shorter) = [")", "&gt;", ".", ","].iter().find_map(|mark| core.strip_suffix(mark)) {
        core = shorter;
    }
    for (open, close) in [("(", ")"), ("&lt;", "&gt;")] {
        let opened = core.matches(open).count();
        if opened > core.matches(close).count()
            && let Some((at, _)) = rest[core.len()..].match_indices(close).take(opened).last()
        {
            core = &rest[..core.len() + at + close.len()];
        }
    }
    [&word[..word.len() - rest.len()], core, &rest[core.len()..]]
}

fn urlize(_: &Vm, val: Val, call: Call) -> Outcome {
    let [limit, no_follow, target, rel, schemes] =
        call.bind(["trim_url_limit", "nofollow", "target", "rel", "extra_schemes"])?;
    let mut relations: Vec<_> = rel.text_or("")?.split_whitespace().chain(["noopener"]).collect();
    if no_follow.flag(false)? {
        relations.push("nofollow");
    }
    relations.sort_unstable();
    relations.dedup();
    let mut attributes = format!(" rel=\"{}\"", escape(&relations.join(" ")));
    if !target.text_or("")?.is_empty() {
        attributes += &format!(" target=\"{}\"", escape(target.text()?));
    }
    let schemes = schemes.some().map_or(Ok(Vec::new()), Val::items)?;
    let links = Links { attributes, longest_label: limit.size_or(usize::MAX)?, schemes };
    let mut out = Out::default();
    for piece in escape(&val.string()?).split_inclusive(is_space) {
        let word = piece.trim_end_matches(is_space);
        let [head, core, tail] = without_punctuation(word);
        out.show(format_args!("{head}{}{tail}{}", links.mark_up(core), &piece[word.len()..]))?;
    }
    Ok(out.into())
}

/// `lipsum`: paragraphs of filler.
pub fn lorem_ipsum(call: Call) -> Outcome {
    const WORDS: [&str; 12] =
        ["lorem", "ipsum", "dolor", "sit", "amet", "elit", "sed", "tempor", "ut", "labore", "et", "magna"];
    let [count, html, least, most] = call.bind(["n", "html", "min", "max"])?;
    let lengths = least.size_or(20)?..most.size_or(100)?;
    if lengths.is_empty() {
        bail!("'min' must be less than 'max'");
    }
    note_difference();
    let [open, close, gap] = if html.flag(true)? { ["<p>", "</p>", "\n"] } else { ["", "", "\n\n"] };
    let (mut out, mut random) = (Out::default(), rand::rng());
    for paragraph in 0..count.size_or(5)? {
        out.push(if paragraph == 0 { "" } else { gap })?;
        out.push(open)?;
        for index in 0..rand::random_range(lengths.clone()) {
            let word = WORDS.choose(&mut random).copied().unwrap_or_default();
            out.push(&if index == 0 { capitalize(word) } else { format!(" {word}") })?;
        }
        out.show(format_args!(".{close}"))?;
    }
    Ok(out.into())
}
