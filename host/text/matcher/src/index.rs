//! Finds, among many targets, the few that a device may match.

use std::collections::{BTreeSet, HashMap};

use crate::clue::{Clue, Source};
use crate::{Subject, Target};

/// So few targets are tried sooner than a device's data is searched for their clues.
const FEW: usize = 8;

/// Targets by their clues. A top file with an entry for each device then costs each device about one entry.
#[derive(Default)]
pub struct Index {
    by_source: HashMap<Source, Shelf>,
    /// The targets that have no clues.
    always: Vec<usize>,
    /// Those that may be left open by what a device lacks, whatever their clues say.
    while_starting: Vec<usize>,
}

#[derive(Default)]
struct Shelf {
    by_text: HashMap<Vec<u8>, Vec<usize>>,
    lengths: BTreeSet<usize>,
    all: Vec<usize>,
}

impl Index {
    pub fn new(targets: &[Target]) -> Self {
        let mut counts: HashMap<Clue, usize> = HashMap::new();
        let mut count = |clue: &Clue| {
            *counts.entry(clue.clone()).or_default() += 1;
            1
        };
        for target in targets {
            target.test.clues(&mut count);
        }
        let mut index = Self::default();
        index.while_starting.extend(targets.iter().position(Target::reads_pillar));
        for (number, target) in targets.iter().enumerate() {
            // Of `site1-*-r17`, the end is the better clue, since fewer targets have it.
            let Some(clues) = target.test.clues(&mut |clue| counts.get(clue).copied().unwrap_or(1)) else {
                index.always.push(number);
                continue;
            };
            if target.negates_grains() && clues.iter().any(|clue| clue.source != Source::Id) {
                index.while_starting.push(number);
            }
            for Clue { source, text } in clues {
                let shelf = index.by_source.entry(source).or_default();
                shelf.lengths.insert(text.len());
                shelf.by_text.entry(text.into()).or_default().push(number);
                shelf.all.push(number);
            }
        }
        index
    }

    /// The positions of the targets that are worth trying, in order. The verdict of any other is `Some(false)`.
    pub fn candidates(&self, subject: &Subject) -> Vec<usize> {
        let mut found = BTreeSet::from_iter(&self.always);
        for (source, shelf) in &self.by_source {
            let is_worth_searching = *source == Source::Id || shelf.all.len() > FEW;
            match if is_worth_searching { source.texts(subject) } else { None } {
                Some(texts) => found.extend(shelf.named_by(&texts)),
                None => found.extend(&shelf.all),
            }
        }
        found.into_iter().copied().collect()
    }

    /// Further targets to try for a device that may lack grains or pillar. Of those that read pillar, one stands for all.
    pub fn while_starting(&self) -> &[usize] {
        &self.while_starting
    }
}

impl Shelf {
    fn named_by(&self, texts: &[String]) -> impl Iterator<Item = &usize> {
        let mut found = HashMap::new();
        for text in texts {
            let pieces =
                self.lengths.range(..=text.len()).flat_map(|length| text.as_bytes().windows(*length));
            found.extend(pieces.filter_map(|piece| self.by_text.get_key_value(piece)));
        }
        found.into_values().flatten()
    }
}

#[cfg(test)]
mod tests {
    use proxyhost_types::{Map, Value, list, map, withheld};
    use rand::prelude::*;

    use super::*;

    fn compile(text: &str) -> Option<Target> {
        Target::compile(&text.into(), "compound", ":", &Map::new()).ok()
    }

    #[test]
    fn a_device_tries_only_a_few_of_the_targets_that_each_name_one() {
        let grains =
            map! { "serial" => "SN0170", "loc" => map! { "rack" => 170 }, "ipv4" => list!["10.0.170.9"] };
        let subject = Subject { id: "lon-170-r", grains: &grains, pillar: &map! { "n" => list!["x170"] } };
        for form in [
            "lon-N-r",
            "lon-N*",
            "*-N-r",
            "lon-*N-?",
            "L@a,lon-N-r",
            "E@^lon-N-r$",
            r"E@\w+-N-r",
            "G@serial:sn0N",
            "G@loc:rack:N",
            "I@n:xN",
            "S@10.0.N.0/24",
            "lon-* and G@serial:SN0N and not G@os:eos",
            "parN or lon-N-*",
        ] {
            let text = |number: usize| form.replace("SN0N", "sn0N").replace('N', &number.to_string());
            let targets: Vec<_> = (0..250).map(|number| compile(&text(number)).unwrap()).collect();
            let found = Index::new(&targets).candidates(&subject);
            assert!(found.contains(&170) && found.len() <= 3, "{form}: {found:?}");
        }
    }

    fn join(random: &mut StdRng, pieces: &[&str], most: usize) -> String {
        (0..random.random_range(1..=most)).map(|_| *pieces.choose(random).unwrap()).collect()
    }

    fn data(random: &mut StdRng, depth: usize) -> Value {
        let text = |random: &mut StdRng| join(random, &["a", "B", "1", ":", "\n"], 2);
        match random.random_range(0..if depth == 0 { 20 } else { 40 }) {
            0 => withheld::placeholder("no"),
            1..3 => 1.into(),
            3..20 => text(random).into(),
            20..28 => (0..2).map(|_| data(random, depth - 1)).collect(),
            _ => Value::Map((0..2).map(|_| (text(random), data(random, depth - 1))).collect()),
        }
    }

    fn word(random: &mut StdRng) -> String {
        match random.random_range(0..5) {
            0 => join(random, &["a", "b", "1", "*", "?", "[ab]"], 4),
            1 => {
                "E@".to_owned()
                    + &join(
                        random,
                        &["a", "b", "1", "*", "?", "+", ".", "^", "$", "|", "(a)", r"\d", "{0}", r"\x61"],
                        4,
                    )
            }
            2 => "L@".to_owned() + &join(random, &["a", "b", ","], 4),
            _ => {
                join(random, &["G@a:", "I@a:", "G@1:", "P@a:"], 1)
                    + &join(random, &["a", "b", "1", "n", "*", ":", "?", "'", "[a:]"], 4)
            }
        }
    }

    #[test]
    fn no_target_that_could_match_is_left_out() {
        let mut random = StdRng::seed_from_u64(14);
        let mut targets = Vec::new();
        for _ in 0..500 {
            let mut text = word(&mut random);
            if random.random_bool(0.3) {
                text += &(join(&mut random, &[" and ", " or ", " and not "], 1) + &word(&mut random));
            }
            targets.extend(compile(&text).map(|target| (text, target)));
        }
        let (texts, targets): (Vec<_>, Vec<_>) = targets.into_iter().unzip();
        let index = Index::new(&targets);
        for _ in 0..150 {
            let (id, facts) = (
                join(&mut random, &["a", "b", "1"], 3),
                map! { "a" => data(&mut random, 3), 1 => data(&mut random, 1) },
            );
            let subject = Subject { id: &id, grains: &facts, pillar: &facts };
            let found = index.candidates(&subject);
            for (number, target) in
                targets.iter().enumerate().filter(|(number, _)| found.binary_search(number).is_err())
            {
                assert_eq!(target.verdict(&subject), Some(false), "{} on {id} with {facts:?}", texts[number]);
            }
        }
    }
}
