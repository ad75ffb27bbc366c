//! Goes through a device's data for its credentials. What many devices have in common is gone through once.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use proxyhost_types::sharing::WeakTable;
use proxyhost_types::{Map, Value};

use super::SHORTEST;
use super::set::{Finding, Set};
use super::shown::Shown;
use super::spelling::{credentials_in, spellings};
use super::walk::{Leaf, Spot, Visitor, rewrite};

/// Fewer findings in common data are counted among each device's own.
const MANY: usize = 32;

static PARTS: WeakTable<Spot, Part> = WeakTable::new();
/// By the numbers of their groups.
static COMMON_SETS: WeakTable<Vec<u64>, CommonSet> = WeakTable::new();

/// What is known of some common entries. It lasts as long as any device has them.
#[derive(Default)]
pub(super) struct Part {
    survey: OnceLock<Survey>,
    pub shown: Shown,
}

#[derive(Default)]
pub(super) struct Survey {
    /// Its findings are in these two, with those of its parts.
    pub loose: Vec<Finding>,
    groups: Vec<Arc<Group>>,
    pub parts: Vec<Arc<Part>>,
    /// Every text that could have a credential in it, but for those of its parts. Only a part keeps them.
    texts: Option<String>,
}

struct Group {
    number: u64,
    findings: Vec<Finding>,
}

/// The credentials of all the devices that have the same groups.
pub(super) struct CommonSet {
    /// No other ever has it.
    pub number: u64,
    groups: Vec<Arc<Group>>,
    set: OnceLock<Set>,
}

impl Survey {
    pub fn of<'a>(trees: impl IntoIterator<Item = &'a Map>, names: &[String]) -> Self {
        let mut survey = Self::default();
        for tree in trees {
            rewrite(tree, names, &mut survey);
        }
        survey
    }

    pub fn common_set(&self) -> Option<Arc<CommonSet>> {
        if self.groups.is_empty() {
            return None;
        }
        // A state run's pillar is surveyed with the device's own, and mostly has the same groups.
        let mut seen = HashSet::new();
        let groups: Vec<_> = self.groups.iter().filter(|group| seen.insert(group.number)).cloned().collect();
        let numbers = groups.iter().map(|group| group.number).collect();
        Some(COMMON_SETS.get_or_insert(numbers, || {
            Arc::new(CommonSet { number: next_number(), groups, set: OnceLock::new() })
        }))
    }

    fn of_part(walk: impl FnOnce(&mut Self) -> Map) -> Self {
        let mut survey = Self { texts: Some(String::new()), ..Self::default() };
        walk(&mut survey);
        if survey.loose.len() >= MANY {
            let findings = std::mem::take(&mut survey.loose);
            survey.groups.push(Arc::new(Group { number: next_number(), findings }));
        }
        survey.texts.iter_mut().for_each(String::shrink_to_fit);
        survey
    }
}

impl Visitor for Survey {
    fn leaf(&mut self, leaf: &Leaf) -> Option<Value> {
        for text in credentials_in(leaf.value, leaf.is_secret).into_iter().flat_map(spellings) {
            self.loose.push(Finding { text, path: leaf.path(), is_sure: !leaf.is_doubtful });
        }
        if let Some(texts) = &mut self.texts
            && let Some(text) = leaf.text().filter(|text| text.len() >= SHORTEST)
        {
            texts.extend([&text, "\0"]);
        }
        None
    }

    fn common(&mut self, spot: Spot, walk: impl FnOnce(&mut Self) -> Map) -> Map {
        let part = PARTS.get_or_insert(spot, Arc::default);
        let survey = part.survey.get_or_init(|| Self::of_part(walk));
        self.loose.extend_from_slice(&survey.loose);
        self.groups.extend_from_slice(&survey.groups);
        self.parts.push(part);
        Map::new()
    }
}

impl Part {
    /// `None` unless these entries have been surveyed, for a device that still has them.
    pub fn at(spot: &Spot) -> Option<Arc<Self>> {
        PARTS.get(spot).filter(|part| part.survey.get().is_some())
    }

    /// Hands over the texts of all its leaves, run together.
    pub fn each_text(&self, take: &mut impl FnMut(&str)) {
        let Some(survey) = self.survey.get() else { return };
        take(survey.texts.as_deref().unwrap_or_default());
        survey.parts.iter().for_each(|part| part.each_text(take));
    }
}

impl CommonSet {
    pub fn set(&self) -> &Set {
        self.set.get_or_init(|| Set::new(self.groups.iter().flat_map(|group| &group.findings)))
    }
}

fn next_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
