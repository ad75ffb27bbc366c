//! What typing a script would do to a config.

mod level;

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use proxyhost_types::{Error, Result};

use self::level::Level;
use crate::bytes::readable;
use crate::rules::positive;
use crate::script::Line;
use crate::tree::Tree;
use crate::words::{is_number, split_entry, starts};
use crate::{Blame, Rules, Script};

pub struct Forecast {
    pub after: Tree,
    /// Whether the device can be relied on to do no more than that, given the `defaults`.
    pub is_sure: bool,
    /// The lines that restate a default. A device does not show them, so only typing them makes sure.
    pub defaults: Script,
    /// Whether a line is taken away, if only to be typed again.
    pub disturbs: bool,
}

impl Forecast {
    pub fn new(before: &Tree, script: &Script, rules: &Rules) -> Self {
        let mut model = Model::new(before, false, rules);
        model.run(script, before);
        let Model { top, is_sure, defaults, disturbs, .. } = model;
        Self { after: top.finish(), is_sure, defaults, disturbs }
    }

    /// Holds the forecast against what the device did. A line that plainly had no effect is an error. It gives those
    /// that the config does not show, which may be defaults.
    pub fn check(&self, evidence: &Blame, rules: &Rules) -> Result<Vec<String>> {
        let failure = |what: &str, line: &str| {
            Err(Error::execution(format!(
                "The device did not complain, but its config {what} '{}'",
                readable(line)
            )))
        };
        if let Some(line) = evidence.stuck.first() {
            return failure("still has", line);
        } else if evidence.unshown.is_empty() {
            return Ok(Vec::new());
        }
        // A line that a later one overwrites is not expected.
        let expected: HashSet<_> =
            self.after.lines().into_iter().flat_map(|line| [line, split_entry(line).1]).collect();
        let unshown = evidence.unshown.iter().filter(|(_, line)| expected.contains(line.as_str()));
        match unshown.clone().find(|(parent, line)| rules.always_shown.has(parent, line)) {
            Some((_, line)) => failure("lacks", line),
            None => Ok(unshown
                .filter(|(parent, line)| !rules.hidden.has(parent, line))
                .map(|(_, line)| line.clone())
                .collect()),
        }
    }

    /// As [`Forecast::irreversible`], for the steps from one config to another.
    pub fn irreversible_in(before: &Tree, after: &Tree, rules: &Rules) -> Vec<String> {
        let mut script = Script::default();
        for step in crate::plan::plan(before, after, &|_| false, rules) {
            step.spellings
                .first()
                .into_iter()
                .for_each(|line| script.add(&step.sections, line.as_str().into()));
        }
        Self::irreversible(before, &script, rules)
    }

    /// The commands of a script that no undo can take back, each without its values, which may be secret.
    pub fn irreversible(before: &Tree, script: &Script, rules: &Rules) -> Vec<String> {
        let mut masked = HashSet::new();
        before.visit(&mut |parent, node| {
            if rules.masked.has(parent, &node.line) {
                masked.insert((parent, name_of(parent, &node.line, rules)));
            }
        });
        let mut seen = HashSet::new();
        let name = |line: &Line| {
            let hidden = rules.hidden.key(line.parent(), positive(&line.text));
            let name = || name_of(line.parent(), &line.text, rules);
            let overwrites = || !masked.is_empty() && masked.contains(&(line.parent(), name()));
            let name = match hidden {
                // A device that shows the very line does not hide it.
                Some(hidden) if !before.has(&line.text) => hidden,
                _ if overwrites() => name(),
                _ => return None,
            };
            Some(if line.text.starts_with("no ") { format!("no {name}") } else { name })
        };
        script.lines.iter().filter_map(name).filter(|name| seen.insert(name.clone())).collect()
    }
}

fn name_of(parent: &str, line: &str, rules: &Rules) -> String {
    let start = || positive(line).split_ascii_whitespace().take(2).collect::<Vec<_>>().join(" ");
    rules.setting(parent, line).unwrap_or_else(start)
}

/// The config that a script describes by itself. `like` is the device's, which shows where its lines belong.
pub(crate) fn describe(script: &Script, like: &Tree, rules: &Rules) -> Tree {
    let mut model = Model::new(&Tree::default(), true, rules);
    model.run(script, like);
    model.top.finish()
}

struct Model<'r> {
    top: Level<'r>,
    /// Whether defaults and `no` lines are kept as lines.
    is_literal: bool,
    is_sure: bool,
    defaults: Script,
    disturbs: bool,
}

struct Mode<'a> {
    is_literal: bool,
    /// Whether the device shows `access-list 10` as a section, and the entries of such sections with numbers.
    opens_lists: bool,
    numbers_entries: bool,
    /// The device's config.
    config: &'a Tree,
    /// The answers of `is_hidden` so far, by the rule's rank.
    varies: RefCell<HashMap<usize, bool>>,
}

impl Mode<'_> {
    /// Whether a line restates a default, and this device has no reason to have another.
    fn is_hidden(&self, parent: &str, line: &str, rules: &Rules) -> bool {
        let Some((found, causes)) = rules.varying.find(parent, line) else {
            return rules.defaults.has(parent, line);
        };
        let has_cause = || self.config.lines().iter().any(|line| causes.has("", line));
        !*self.varies.borrow_mut().entry(found.rank).or_insert_with(has_cause)
    }
}

/// What one line did.
#[derive(Clone, Copy, Default)]
struct Effect {
    is_unsure: bool,
    is_default: bool,
    removed: bool,
}

impl<'r> Model<'r> {
    fn new(before: &Tree, is_literal: bool, rules: &'r Rules) -> Self {
        let top = Level::new("".into(), before.clone(), rules);
        Self { top, is_literal, is_sure: true, defaults: Script::default(), disturbs: false }
    }

    fn run(&mut self, script: &Script, like: &Tree) {
        let start = |line: &str| line.split_ascii_whitespace().take(2).collect::<Vec<_>>().join(" ");
        let lists = || like.0.iter().filter(|node| self.top.rules.access_lists.has("", &node.line));
        let mode = Mode {
            is_literal: self.is_literal,
            opens_lists: lists().any(|list| list.line.rsplit(' ').next().is_some_and(is_number)),
            numbers_entries: lists()
                .filter(|list| starts(&list.line, "ip"))
                .any(|list| list.children.numbers_entries() == Some(true)),
            config: like,
            varies: RefCell::default(),
        };
        let mut known_at_top: Option<HashSet<String>> = None;
        for line in &script.lines {
            // A device tries a line that its section does not know at the top level.
            let is_for_top = line.guessed && {
                let known =
                    known_at_top.get_or_insert_with(|| like.0.iter().map(|node| start(&node.line)).collect());
                known.contains(&start(positive(&line.text)))
            };
            let mut effect = Effect { is_unsure: is_for_top, ..Effect::default() };
            let parents = if is_for_top { &[] } else { &*line.parents };
            self.top.apply_in(parents, &line.text, &mode, &mut effect);
            self.is_sure &= !effect.is_unsure;
            self.disturbs |= effect.removed;
            if effect.is_default {
                self.defaults.add(parents, line.text.clone());
            }
        }
    }
}

/// What a `no` or `default` line names.
pub(crate) fn removed_words(text: &str) -> Option<&str> {
    text.strip_prefix("no ").or(text.strip_prefix("default "))
}
