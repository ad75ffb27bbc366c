//! A device's data as one plugin may see it. Each value is there as it is, or is withheld whole.
//!
//! Only a return or an event, which is a record and no input, is masked in place.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use proxyhost_types::withheld::placeholder;
use proxyhost_types::{Map, Value};

use super::secret::Secret;
use super::shown::Outlook;
use super::spelling::url_passwords;
use super::survey::Part;
use super::walk::{EachLeaf, Leaf, Spot, Visitor, rewrite};
use super::{MASK, Reader, Secrets, mask};

const PRIVATE_KEY: &str = "PRIVATE KEY-----";

pub(crate) struct View<'a> {
    secrets: &'a Secrets,
    reader: &'a Reader,
    /// For each credential that was met, whether the reader is given it somewhere. Its copies then give nothing away.
    known: RefCell<HashMap<&'a str, bool>>,
}

/// Ends the reason for a map whose keys are secret, so that Python can make it pass a test of its type.
const MAP_ENDING: &str = " (the whole map)";

/// Why a value is withheld.
enum Why<'a> {
    /// Its place says that it is a credential, or its shape does.
    Secret,
    /// It has in it the credential that is at this path.
    Holds(&'a str),
}

impl<'a> View<'a> {
    pub(super) fn new(secrets: &'a Secrets, reader: &'a Reader) -> Self {
        Self { secrets, reader, known: RefCell::default() }
    }

    /// Pillar or options.
    pub fn tree(&self, tree: &Map) -> Map {
        rewrite(tree, &self.secrets.names, &mut Withholder { view: self, logins: 0 })
    }

    /// The map that is under one key at the top of pillar or the options, such as `proxy`.
    pub fn section(&self, key: &str, section: &Map) -> Map {
        let mut shown = self.tree(&Map::from_iter([(key, section.clone())]));
        shown.remove(key).and_then(Value::into_map).unwrap_or_default()
    }

    pub(super) fn withheld_paths(&self, tree: &Map) -> Vec<String> {
        let mut paths = Vec::new();
        self.rewrite(tree, |leaf| {
            paths.extend(self.why(leaf).map(|_| leaf.path()));
            None
        });
        paths
    }

    /// What the operator wrote for this very plugin, as for a beacon. Only the device's credentials are withheld.
    pub fn own_settings(&self, settings: &Map) -> Map {
        self.rewrite(settings, |leaf| {
            let secret = self.held_by(leaf)?;
            let what = format!("its setting {}, which holds the secret {secret}", leaf.path());
            Some(placeholder(&self.denial(&what, secret)))
        })
    }

    pub(super) fn grains(&self, grains: &Map) -> Map {
        self.rewrite(grains, |leaf| {
            let (secret, path) = (self.held_by(leaf)?, leaf.path());
            Some(placeholder(&format!("the grain {path} is withheld, since it holds the secret {secret}")))
        })
    }

    /// A return or an event, which the plugin is there to pass on. So it has masks, and not placeholders.
    ///
    /// This also gives the remedy, if a value was masked that is more than a credential, such as a backup.
    pub fn conceal(&self, load: &Value) -> (Value, Option<String>) {
        let mut loss = None;
        // An event may be any value.
        let mut concealed = self.rewrite(&Map::from_iter([("", load)]), |leaf| {
            if self.reader.sees_all {
                return None;
            }
            let note = match self.why(leaf)? {
                Why::Secret if self.is_known(leaf.value) => return None,
                Why::Secret if leaf.is_secret => return Some(MASK.into()),
                Why::Secret => {
                    format!("it holds a secret; add '*' to plugin_grants:{}:pillar", self.reader.name)
                }
                Why::Holds(secret) => format!("it holds the secret {secret}; {}", self.reader.remedy(secret)),
            };
            let text = leaf.value.as_str().filter(|text| !text.contains(PRIVATE_KEY));
            let masked = text.map_or_else(|| MASK.to_owned(), |text| self.masked(text));
            if text == Some(&masked) {
                return None;
            }
            loss.get_or_insert(note);
            Some(masked.into())
        });
        (concealed.remove("").unwrap_or_default(), loss)
    }

    /// The text, with a mask for each credential that it gives away.
    fn masked(&self, text: &str) -> String {
        let mut found = self.secrets.occurrences(text);
        found.retain(|(secret, _)| !self.knows(secret));
        let is_shown = |(secret, range): &(&Secret, Range<usize>)| {
            secret.is_shown_by(text, range)
                && (is_whole_word(text, range) || !secret.may_be_part_of_a_token())
        };
        let shown: HashSet<_> =
            found.iter().filter(|it| is_shown(it)).map(|(secret, _)| &secret.text).collect();
        let mut ranges: Vec<_> = self.unknown_url_passwords(text).collect();
        for place in &found {
            // A config that has `community private` may also have `host 10.0.0.9 version 2c private`.
            if is_shown(place) || (shown.contains(&place.0.text) && is_whole_word(text, &place.1)) {
                ranges.push(place.1.clone());
            }
        }
        mask(text, ranges)
    }

    fn unknown_url_passwords(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        url_passwords(text).filter(move |range| !self.is_known(&text[range.clone()].into()))
    }

    fn rewrite(&self, tree: &Map, visit: impl FnMut(&Leaf) -> Option<Value>) -> Map {
        rewrite(tree, &self.secrets.names, &mut EachLeaf(visit))
    }

    fn denial(&self, what: &str, path: &str) -> String {
        format!("plugin {} may not use {what}; {}", self.reader.name, self.reader.remedy(path))
    }

    fn why(&self, leaf: &Leaf) -> Option<Why<'a>> {
        let text = leaf.value.as_str().unwrap_or_default();
        if leaf.is_secret || text.contains(PRIVATE_KEY) {
            return Some(Why::Secret);
        }
        if self.unknown_url_passwords(text).next().is_some() {
            return Some(Why::Secret);
        }
        self.held_by(leaf).map(Why::Holds)
    }

    fn is_known(&self, value: &Value) -> bool {
        self.secrets.get(&value.to_string()).is_some_and(|secret| self.knows(secret))
    }

    fn knows(&self, secret: &'a Secret) -> bool {
        let is_given = || secret.paths.iter().any(|path| self.reader.is_given(path));
        *self.known.borrow_mut().entry(&secret.text).or_insert_with(is_given)
    }

    /// The path of a credential that the leaf would give away.
    fn held_by(&self, leaf: &Leaf) -> Option<&'a str> {
        if leaf.is_identity() {
            return None;
        }
        let text = leaf.text()?;
        let mut found = self.secrets.occurrences(&text).into_iter();
        let (secret, _) =
            found.find(|(secret, range)| !self.knows(secret) && secret.is_shown_by(&text, range))?;
        secret.paths.first().map(String::as_str)
    }

    /// All that decides what is withheld from a part.
    fn outlook_on(&self, part: &Part) -> Outlook {
        let mut met = HashSet::new();
        part.each_text(&mut |texts| self.secrets.own.note_those_in(texts, &mut met));
        let mut own: Vec<_> =
            met.into_iter().filter_map(|text| self.secrets.own.get(text)).cloned().collect();
        own.sort_by(|one, other| one.text.cmp(&other.text));
        let common = self.secrets.common.as_ref().map(|common| common.number);
        Outlook { reader: self.reader.standing(), common, own }
    }
}

/// Puts a placeholder for each value that the reader may not use.
struct Withholder<'v, 'a> {
    view: &'v View<'a>,
    /// How many leaves have been judged by the device's own settings.
    logins: usize,
}

impl Visitor for Withholder<'_, '_> {
    fn leaf(&mut self, leaf: &Leaf) -> Option<Value> {
        let (why, path) = (self.view.why(leaf)?, leaf.path());
        if self.view.reader.is_given(&path) {
            let key = path.strip_prefix("proxy:")?;
            self.logins += 1;
            return self.view.reader.check_login(key).err().map(|error| placeholder(&error.message));
        }
        let what = match why {
            Why::Secret => format!("the secret {path}"),
            Why::Holds(secret) => format!("{path}, which holds the secret {secret}"),
        };
        let ending = if leaf.value.as_map().is_some() { MAP_ENDING } else { "" };
        Some(placeholder(&(self.view.denial(&what, &path) + ending)))
    }

    fn common(&mut self, spot: Spot, walk: impl FnOnce(&mut Self) -> Map) -> Map {
        let Some(part) = Part::at(&spot) else { return walk(self) };
        let (outlook, logins) = (self.view.outlook_on(&part), self.logins);
        part.shown.get_or_make(outlook, || {
            let changes = walk(self);
            (changes, self.logins == logins)
        })
    }
}

fn is_whole_word(text: &str, range: &Range<usize>) -> bool {
    let is_in_word = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_');
    let before = &text[..range.start];
    // As in `\nWORD` and `%20WORD`.
    let follows_escape = matches!(before.as_bytes(), [.., b'\\', _] | [.., b'%', _, _]);
    (follows_escape || !before.ends_with(is_in_word)) && !text[range.end..].starts_with(is_in_word)
}
