//! Finds a device's credentials, and keeps them from guests, logs, grains and errors.
//!
//! The data is withheld, not each function that reads it, so a new function cannot forget to.

mod guard;
mod reader;
mod secret;
mod view;
mod walk;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use proxyhost_format::credential::MASK;
use proxyhost_types::{Map, Value};

pub(crate) use self::guard::{each_text, refuse_mask};
pub use self::guard::{refuse_unless_carried, refuse_withheld};
pub use self::reader::glob_for;
pub(crate) use self::reader::{Reader, check_granted};
use self::secret::Secret;
pub(crate) use self::view::View;
use self::walk::rewrite;

/// A shorter credential is not looked for under other keys at all.
const SHORTEST: usize = 4;
/// The search is for this much of a credential, so that a private key does not cost each device a large automaton.
const SEARCHED_BYTES: usize = 48;
/// Nothing longer is put in a URL.
const LONGEST_IN_URL: usize = 256;
const ESCAPED_IN_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// One device's credentials.
#[derive(Default)]
pub(crate) struct Secrets {
    all: Box<[Secret]>,
    /// Its patterns are in the order of `all`.
    finder: OnceLock<Option<AhoCorasick>>,
    /// The operator's further key names, from `secret_keys`.
    names: Vec<String>,
}

impl Secrets {
    pub fn find<'a>(trees: impl IntoIterator<Item = &'a Map>, names: Vec<String>) -> Self {
        // The paths of each text, and whether it is surely a credential at any of them.
        let mut found: BTreeMap<String, (Vec<String>, bool)> = BTreeMap::new();
        for tree in trees {
            rewrite(tree, &names, &mut |leaf| {
                for text in credentials_in(leaf.value, leaf.is_secret).into_iter().flat_map(spellings) {
                    let ((paths, is_sure), path) = (found.entry(text).or_default(), leaf.path());
                    *is_sure |= !leaf.is_doubtful;
                    // The `proxy` settings are usually in pillar too.
                    if paths.first() != Some(&path) {
                        paths.push(path);
                    }
                }
                None
            });
        }
        let secret = |(text, (paths, is_sure)): (String, (Vec<String>, bool))| Secret {
            text: text.into(),
            paths: paths.into(),
            is_sure,
        };
        Self { all: found.into_iter().map(secret).collect(), finder: OnceLock::new(), names }
    }

    /// Each place where a credential is in the text, with its index, in one pass.
    fn occurrences<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (usize, Range<usize>)> {
        let finder = self.finder.get_or_init(|| self.build_finder()).as_ref();
        let starts = finder.into_iter().flat_map(move |finder| finder.find_overlapping_iter(text));
        starts.filter_map(move |found| {
            let (index, start) = (found.pattern().as_usize(), found.start());
            let secret = &*self.all[index].text;
            text[start..].starts_with(secret).then_some((index, start..start + secret.len()))
        })
    }

    fn build_finder(&self) -> Option<AhoCorasick> {
        if self.all.is_empty() {
            return None;
        }
        let starts = self.all.iter().map(|secret| secret.text.as_bytes());
        let starts = starts.map(|bytes| &bytes[..bytes.len().min(SEARCHED_BYTES)]);
        // Each device has one, so it is the smallest kind. Building fails only past billions of states.
        let mut builder = AhoCorasick::builder();
        builder.kind(Some(AhoCorasickKind::ContiguousNFA)).dense_depth(1).prefilter(false).build(starts).ok()
    }

    /// A log line or an error, with every credential masked.
    pub fn scrub(&self, text: &str) -> String {
        let masked = self.occurrences(text).filter(|(index, _)| self.all[*index].is_masked());
        mask(text, masked.map(|(_, range)| range).collect())
    }

    pub fn view<'a>(&'a self, reader: &'a Reader) -> View<'a> {
        View::new(self, reader)
    }

    /// Grains, without those that give a credential away. No grant applies: every plugin and the master see grains.
    pub fn withhold_from_grains(&self, grains: &Map) -> Map {
        self.view(&Reader::default()).grains(grains)
    }
}

/// A tree as a plugin with no grants would see it, where there is no device to know its credentials.
pub fn withhold(plugin: &str, tree: &Map) -> Map {
    Secrets::find([tree], Vec::new()).view(&Reader::named(plugin)).tree(tree)
}

/// The paths in a tree that a plugin needs a grant for.
pub fn withheld_paths(tree: &Map, names: Vec<String>) -> Vec<String> {
    Secrets::find([tree], names).view(&Reader::default()).withheld_paths(tree)
}

fn mask(text: &str, mut ranges: Vec<Range<usize>>) -> String {
    ranges.sort_by_key(|range| range.start);
    let (mut masked, mut done) = (String::new(), 0);
    for range in ranges {
        // Those that overlap share a mask.
        if range.start >= done {
            masked.extend([&text[done..range.start], MASK]);
        }
        done = done.max(range.end);
    }
    masked + &text[done..]
}

fn credentials_in(value: &Value, is_secret: bool) -> Vec<String> {
    match value {
        // Its keys are SNMP communities.
        Value::Map(map) => map.keys().map(Value::to_string).collect(),
        Value::Str(_) | Value::Int(_) | Value::Float(_) if is_secret => vec![value.to_string()],
        Value::Str(text) => url_passwords(text).map(|range| text[range].to_owned()).collect(),
        _ => Vec::new(),
    }
}

/// The text, and what it becomes where an error quotes it.
fn spellings(text: String) -> Vec<String> {
    if text.len() < SHORTEST {
        return Vec::new();
    }
    let unquoted = |quoted: String| quoted[1..quoted.len() - 1].to_owned();
    let in_python = unquoted(Value::from(&text).repr());
    // JSON escapes what Rust does.
    let mut all = vec![unquoted(format!("{text:?}"))];
    if !text.contains('"') {
        // Python escapes an apostrophe only if the text around it has a double quote.
        all.push(in_python.replace('\'', "\\'"));
    }
    all.push(in_python);
    if text.len() <= LONGEST_IN_URL {
        let in_url = utf8_percent_encode(&text, ESCAPED_IN_URL).to_string();
        let in_xml = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        all.extend([in_url.replace("%20", "+"), in_url]);
        all.push(in_xml.replace('"', "&quot;").replace('\'', "&apos;"));
        all.push(in_xml.replace('"', "&#34;").replace('\'', "&#39;"));
        all.push(in_xml);
    }
    all.push(text);
    all.sort();
    all.dedup();
    all
}

/// Where the password of each `scheme://user:password@host` is.
fn url_passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices("://").filter_map(|(at, separator)| {
        let start = at + separator.len();
        let authority = text[start..].split(|c: char| c == '/' || c.is_whitespace()).next()?;
        let (login, _) = authority.rsplit_once('@')?;
        let (_, password) = login.split_once(':')?;
        let end = start + login.len();
        (!password.is_empty()).then_some(end - password.len()..end)
    })
}

#[cfg(test)]
mod tests;
