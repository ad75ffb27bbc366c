//! What a device must have for a target to match it, as far as that can be looked up.

use std::net::IpAddr;

use proxyhost_types::{Map, Value, withheld};

use crate::{Subject, Test};

/// Stands before and after each text, so that a clue can tell where one starts or ends.
pub const EDGE: char = '\0';

/// Where in a device a clue is looked for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Source {
    Id,
    /// Anywhere under this key.
    Grain(String),
    Pillar(String),
    Address,
}

/// A piece of one of the texts that a source has.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Clue {
    pub source: Source,
    pub text: String,
}

impl Test {
    /// Clues of which a device has at least one, or else this test is surely false. `None` if there are no such.
    ///
    /// Where there is a choice, it is for those that `cost` least. `cost` is told of every clue that there is.
    pub(crate) fn clues(&self, cost: &mut dyn FnMut(&Clue) -> usize) -> Option<Vec<Clue>> {
        let any_one = |source: Source, texts: Vec<String>| {
            texts.into_iter().map(|text| vec![Clue { source: source.clone(), text }]).collect()
        };
        let choices: Vec<Vec<Clue>> = match self {
            Self::Glob(glob) => any_one(Source::Id, glob.pieces()),
            Self::Regex(regex) => any_one(Source::Id, regex.pieces().to_vec()),
            Self::List(ids) => {
                vec![ids.iter().map(|id| Clue { source: Source::Id, text: framed(id) }).collect()]
            }
            Self::Grain(subdict) => {
                let (key, pieces) = subdict.pieces()?;
                any_one(Source::Grain(key.to_owned()), pieces)
            }
            Self::Pillar(subdict) => {
                let (key, pieces) = subdict.pieces()?;
                any_one(Source::Pillar(key.to_owned()), pieces)
            }
            Self::Network(network) => {
                let mut text = bits(network.addr());
                text.truncate(1 + usize::from(network.prefix_len()));
                any_one(Source::Address, vec![text])
            }
            Self::Not(_) => Vec::new(),
            Self::All(tests) => tests.iter().filter_map(|test| test.clues(cost)).collect(),
            Self::Any(tests) => {
                let of_each: Option<Vec<_>> = tests.iter().map(|test| test.clues(cost)).collect();
                vec![of_each?.into_iter().flatten().collect()]
            }
        };
        choices.into_iter().min_by_key(|clues| clues.iter().map(&mut *cost).sum::<usize>())
    }
}

impl Source {
    /// `None` if a value is withheld, which any target that reads it has to report.
    pub fn texts(&self, subject: &Subject) -> Option<Vec<String>> {
        match self {
            Self::Id => Some(vec![framed(subject.id)]),
            Self::Grain(key) => texts_under(subject.grains, key),
            Self::Pillar(key) => texts_under(subject.pillar, key),
            Self::Address => {
                let grains = ["ipv4", "ipv6"].into_iter().filter_map(|key| subject.grains.get(key));
                let addresses =
                    grains.flat_map(|grain| grain.as_list().unwrap_or(std::slice::from_ref(grain)));
                Some(addresses.filter_map(|address| address.as_str()?.parse().ok()).map(bits).collect())
            }
        }
    }
}

fn framed(text: &str) -> String {
    format!("{EDGE}{text}{EDGE}")
}

/// A letter for the family, and then each bit, so that a network is the start of its addresses.
fn bits(address: IpAddr) -> String {
    match address {
        IpAddr::V4(address) => format!("a{:032b}", address.to_bits()),
        IpAddr::V6(address) => format!("b{:0128b}", address.to_bits()),
    }
}

fn texts_under(data: &Map, key: &str) -> Option<Vec<String>> {
    let mut texts = Vec::new();
    if let Some(value) = data.child(key) {
        withheld::refuse_within(value).ok()?;
        add_texts(value, &mut texts);
    }
    Some(texts)
}

/// All that a pattern may be compared with: each key, each scalar, and each item of a list as a whole.
fn add_texts(value: &Value, texts: &mut Vec<String>) {
    let as_text = |value: &Value| framed(&value.to_string().to_lowercase());
    match value {
        Value::Map(map) => {
            for (key, value) in map {
                texts.push(as_text(key));
                add_texts(value, texts);
            }
        }
        Value::List(items) => {
            for item in items {
                if matches!(item, Value::List(_) | Value::Map(_)) {
                    texts.push(as_text(item));
                }
                add_texts(item, texts);
            }
        }
        scalar => texts.push(as_text(scalar)),
    }
}
