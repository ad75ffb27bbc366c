//! Finds a device's credentials, and keeps them from guests, logs, grains and errors.
//!
//! The data is withheld, not each function that reads it, so a new function cannot forget to.

mod guard;
mod reader;
mod secret;
mod set;
mod shown;
mod spelling;
mod survey;
mod view;
mod walk;

use std::ops::Range;
use std::sync::Arc;

use proxyhost_format::credential::MASK;
use proxyhost_types::Map;

pub(crate) use self::guard::{each_text, refuse_mask};
pub use self::guard::{refuse_unless_carried, refuse_withheld};
pub use self::reader::glob_for;
pub(crate) use self::reader::{Reader, check_granted};
use self::secret::Secret;
use self::set::Set;
use self::survey::{CommonSet, Part, Survey};
pub(crate) use self::view::View;

/// A shorter credential is not looked for under other keys at all.
const SHORTEST: usize = 4;

/// One device's credentials.
#[derive(Default)]
pub(crate) struct Secrets {
    /// A text that `common` has too counts as it is here, where it has the paths of both.
    own: Set,
    /// Those of large data that other devices may have too.
    common: Option<Arc<CommonSet>>,
    /// Keeps what is known of the common data for the next device.
    _parts: Box<[Arc<Part>]>,
    /// The operator's further key names, from `secret_keys`.
    names: Vec<String>,
}

impl Secrets {
    pub fn find<'a>(trees: impl IntoIterator<Item = &'a Map>, names: Vec<String>) -> Self {
        let survey = Survey::of(trees, &names);
        let (mut own, common) = (Set::new(&survey.loose), survey.common_set());
        for secret in own.iter_mut() {
            if let Some(twin) = common.as_ref().and_then(|common| common.set().get(&secret.text)) {
                secret.paths = [&secret.paths[..], &twin.paths].concat().into();
                secret.is_sure |= twin.is_sure;
            }
        }
        Self { own, common, _parts: survey.parts.into(), names }
    }

    /// Does now what the first search would have to.
    pub fn prepare(&self) {
        self.own.prepare();
        self.common.iter().for_each(|common| common.set().prepare());
    }

    fn get(&self, text: &str) -> Option<&Secret> {
        self.own.get(text).or_else(|| self.common.as_ref()?.set().get(text))
    }

    /// Each place where a credential is in the text.
    fn occurrences(&self, text: &str) -> Vec<(&Secret, Range<usize>)> {
        let mut found = self.own.occurrences(text);
        if let Some(common) = &self.common {
            let others = common.set().occurrences(text).into_iter();
            found.extend(others.filter(|(secret, _)| self.own.get(&secret.text).is_none()));
        }
        found
    }

    /// A log line or an error, with every credential masked.
    pub fn scrub(&self, text: &str) -> String {
        let masked = self.occurrences(text).into_iter().filter(|(secret, _)| secret.is_masked());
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

#[cfg(test)]
mod tests;
