//! Edits to lists that may be in use: access lists entry by entry, and lists of VLANs member by member.

use std::collections::{HashMap, HashSet};

use super::{Kind, Phase, Planner};
use crate::Rules;
use crate::numbers::{MemberLine, Vlans};
use crate::tree::Node;
use crate::words::{list_section, split_entry, starts};

/// With this many runs, a list of VLANs still fits on a line.
const RUNS_PER_LINE: usize = 16;

fn is_remark(entry: &Node) -> bool {
    entry.line.split(' ').take(3).any(|word| word == "remark")
}

fn does(entry: &Node, action: &str) -> bool {
    starts(split_entry(entry.text()).1, action)
}

/// The first number that is free, if no entry before it denies anything.
fn first_gap(list: &Node) -> Option<u64> {
    let mut next = 1;
    for entry in &list.children.0 {
        if split_entry(entry.text()).0? > next {
            break;
        }
        if does(entry, "deny") {
            return None;
        }
        next += 1;
    }
    Some(next)
}

/// An entry that does the same and is no duplicate, which a device would drop.
fn stand_in(entry: &str) -> String {
    entry.strip_suffix(" log").map_or_else(|| format!("{entry} log"), str::to_owned)
}

/// Whether an entry may be the guard or the stand-in of a plan that was cut off. `has` knows the other entries.
pub(crate) fn is_helper(list: &str, entry: &str, has: impl Fn(&str) -> bool, rules: &Rules) -> bool {
    let bare = bare_entry(list, entry);
    let section = list_section(list).unwrap_or_else(|| list.to_owned());
    let guard = rules.guards.find("", &section).map(|(_, guard)| split_entry(guard));
    let is_guard = guard.is_some_and(|(number, guard)| {
        split_entry(entry).0.is_none_or(|own| Some(own) == number)
            && (bare == guard || bare == stand_in(guard))
    });
    is_guard || (rules.access_lists.has("", &section) && has(&stand_in(bare)))
}

/// An entry without its number, or the name of its list.
pub(crate) fn bare_entry<'a>(list: &str, entry: &'a str) -> &'a str {
    split_entry(entry.strip_prefix(list).unwrap_or(entry).trim_ascii_start()).1
}

/// Entries that move to another number go first, each after the one whose place it takes.
pub(super) fn move_order(from: Option<u64>, to: Option<u64>) -> (u8, u64) {
    match from.zip(to) {
        Some((from, to)) if to > from => (0, u64::MAX - to),
        Some((_, to)) => (1, to),
        None => (2, 0),
    }
}

fn resequence(section: &str, gap: usize) -> String {
    let (family, name) = (section.split(' ').next(), section.rsplit(' ').next());
    format!("{} access-list resequence {} {gap} {gap}", family.unwrap_or_default(), name.unwrap_or_default())
}

impl Planner<'_> {
    /// Types a list that is absent or empty. Applied so, it lets everything pass, and from its first entry on it
    /// would drop all that is still to be permitted. A guard at its top keeps it open until it is whole.
    pub(super) fn whole_list(&mut self, list: &Node) {
        let section = section_of(list).unwrap_or_default();
        let has = |wanted: &dyn Fn(&str) -> bool| list.children.0.iter().any(|entry| wanted(entry.text()));
        // The guard borrows number 1. An entry that owns it comes last, and one that permits has a stand-in meanwhile.
        let first = list.children.0.iter().find(|entry| split_entry(entry.text()).0 == Some(1));
        let must_bridge = first.is_some_and(|entry| does(entry, "permit"));
        let spare = if must_bridge { first_gap(list) } else { None };
        let is_needed =
            || list.children.0.len() > 1 && self.is_in_use(list) && must_bridge == spare.is_some();
        let guard = match self.rules.guards.find("", &section) {
            Some((_, guard)) if is_needed() => Some(guard),
            _ => None,
        };
        let opens = |guard: &String| {
            first.is_some_and(|it| split_entry(it.text()).1.starts_with(split_entry(guard).1))
        };
        let guard = guard.filter(|guard| !opens(guard)).map(|guard| {
            let is_duplicate = has(&|entry| entry.ends_with(split_entry(guard).1));
            if is_duplicate { stand_in(guard) } else { guard.clone() }
        });
        let last = if guard.is_some() { first } else { None };
        let entries: Vec<_> = list.children.0.iter().filter(|entry| last != Some(entry)).cloned().collect();
        if let Some(guard) = &guard {
            self.inside(&section, |planner| planner.push(Phase::Add, Kind::Prepare, guard.clone()));
        }
        if list.implied {
            self.type_all(&entries);
        } else {
            self.inside(&list.line, |planner| planner.type_all(&entries));
        }
        if let Some(guard) = &guard {
            let number = guard[..guard.len() - split_entry(guard).1.len()].trim_ascii_end();
            self.inside(&section, |planner| {
                let bridge = last.zip(spare).map(|(entry, spare)| planner.stand_in_at(spare, entry));
                planner.push(Phase::Add, Kind::Prepare, format!("no {number}"));
                last.into_iter()
                    .for_each(|entry| planner.push(Phase::Add, Kind::Set, entry.text().to_owned()));
                bridge.into_iter().for_each(|removal| planner.push(Phase::Add, Kind::Prepare, removal));
            });
            if list.is_ordered(self.rules) {
                self.push(Phase::Add, Kind::Prepare, resequence(&section, 10));
            }
        }
    }

    pub(super) fn members(&mut self, old: Option<&Node>, new: &Node) {
        let (rules, parent) = (self.rules, self.parent());
        let key = rules.members.key(&parent, &new.line).unwrap_or_default();
        let [from, to] =
            [old, Some(new)].map(|node| MemberLine::allowed(&parent, node.map(Node::text), rules));
        // From all, or to or from none, the plain line passes through nothing else.
        let is_plain = old.is_none() || to == Vlans::NONE || from == Vlans::NONE;
        if is_plain && to.runs().len() <= RUNS_PER_LINE {
            return self.push(Phase::Add, Kind::Set, new.text().to_owned());
        }
        for (verb, phase, vlans) in
            [("add", Phase::Add, to.without(from)), ("remove", Phase::Remove, from.without(to))]
        {
            for runs in vlans.runs().chunks(RUNS_PER_LINE) {
                self.push(phase, Kind::Set, format!("{key} {verb} {}", runs.join(",")));
            }
        }
    }

    /// An access list whose entries show their numbers.
    pub(super) fn numbered_list(&mut self, old: &Node, new: &Node) {
        let (olds, news) = (old.children.index(), new.children.index());
        let is_in_use = self.is_in_use(old);
        let mut leaving: Vec<_> =
            old.children.0.iter().filter(|entry| !news.contains_key(&*entry.line)).map(Some).collect();
        let number = |entry: &Node| split_entry(&entry.line).0;
        let mut taken: HashSet<_> = old.children.0.iter().chain(&new.children.0).filter_map(number).collect();
        let mut places = HashMap::new();
        for (at, entry) in leaving.iter().flatten().enumerate() {
            let (number, rest) = split_entry(&entry.line);
            places.extend(number.map(|number| (number.to_string(), at)));
            places.insert(rest.to_owned(), at);
        }
        let mut coming: Vec<_> =
            new.children.0.iter().filter(|entry| !olds.contains_key(&*entry.line)).collect();
        let former = |entry: &Node| number(leaving[*places.get(split_entry(&entry.line).1)?]?);
        coming.sort_by_cached_key(|entry| move_order(former(entry), number(entry)));
        let wanted: HashSet<_> = coming.iter().map(|entry| split_entry(&entry.line).1).collect();
        self.inside(&new.line, |planner| {
            let mut parked = Vec::new();
            for entry in &coming {
                // A list takes neither a number nor an entry twice.
                let (number, rest) = split_entry(&entry.line);
                let clashes = [number.unwrap_or_default().to_string(), rest.to_owned()];
                let in_the_way: Vec<_> =
                    clashes.iter().filter_map(|it| leaving[*places.get(it)?].take()).collect();
                let near = number.into_iter().flat_map(|number| [number + 1, number.saturating_sub(1)]);
                let mut spares = near.filter(|it| is_in_use && *it > 0 && !taken.contains(it));
                let bridge = spares.next().filter(|_| !in_the_way.is_empty() && !is_remark(entry));
                // Where entries trade places, a stand-in waits for the turn of the one that has to give way.
                let gives_way = |old: &&&Node| {
                    let (_, own) = split_entry(&old.line);
                    own != rest && wanted.contains(own) && !is_remark(old)
                };
                if let Some((old, spare)) = in_the_way.iter().find(gives_way).zip(spares.next()) {
                    parked.push(planner.stand_in_at(spare, old));
                    taken.insert(spare);
                }
                planner.bridged(entry, bridge, &in_the_way);
            }
            parked.into_iter().for_each(|removal| planner.push(Phase::Add, Kind::Prepare, removal));
            leaving.into_iter().flatten().for_each(|entry| planner.remove_entry(Phase::Remove, entry));
        });
    }

    /// Types an entry in the place of others. Meanwhile a copy at the `spare` number does its work.
    fn bridged(&mut self, entry: &Node, spare: Option<u64>, in_the_way: &[&Node]) {
        let removal = spare.map(|spare| self.stand_in_at(spare, entry));
        in_the_way.iter().for_each(|old| self.remove_entry(Phase::Add, old));
        self.push(Phase::Add, Kind::Set, entry.text().to_owned());
        removal.into_iter().for_each(|removal| self.push(Phase::Add, Kind::Prepare, removal));
    }

    /// Gives the command that removes it again.
    fn stand_in_at(&mut self, number: u64, entry: &Node) -> String {
        let word = if starts(&entry.line, "sequence") { "sequence " } else { "" };
        self.push(
            Phase::Add,
            Kind::Prepare,
            format!("{word}{number} {}", stand_in(split_entry(entry.text()).1)),
        );
        format!("no {word}{number}")
    }

    fn remove_entry(&mut self, phase: Phase, entry: &Node) {
        let line = entry.text();
        let by_number = match split_entry(line) {
            (Some(_), rest) => Some(format!("no {}", line[..line.len() - rest.len()].trim_ascii_end())),
            (None, _) => None,
        };
        let spellings = by_number.into_iter().chain([format!("no {line}")]).collect();
        self.steps.push(self.step(phase, Kind::Unset(entry.clone()), spellings));
    }

    /// A list in which only their order places the entries.
    pub(super) fn ordered_list(&mut self, old: &Node, new: &Node) {
        let news = new.children.index();
        let kept = kept_in_order(old, new);
        let first_new = new.children.0.iter().position(|entry| !kept.contains(&*entry.line));
        let tail = &new.children.0[first_new.unwrap_or(new.children.0.len())..];
        let leaving: Vec<_> = old.children.0.iter().filter(|entry| !kept.contains(&*entry.line)).collect();
        let only_grows_at_its_end = !tail.iter().any(|entry| kept.contains(&*entry.line))
            && !leaving.iter().any(|entry| news.contains_key(&*entry.line));
        let section = section_of(old);
        if only_grows_at_its_end && (leaving.is_empty() || !old.implied) {
            let edit = |planner: &mut Self| {
                planner.type_all(tail);
                leaving.iter().for_each(|entry| planner.remove_entry(Phase::Remove, entry));
            };
            return if old.implied { edit(self) } else { self.inside(&old.line, edit) };
        }
        match section {
            Some(section) if self.is_in_use(old) => self.edit_by_number(&section, old, new, &kept),
            // Either nothing uses it, or the device removes its entries only all at once.
            _ => {
                self.push(Phase::Add, Kind::Unset(old.clone()), format!("no {}", old.line));
                if old.implied {
                    self.type_all(&new.children.0);
                } else {
                    self.inside(&new.line, |planner| planner.type_all(&new.children.0));
                }
            }
        }
    }

    /// Gives the entries numbers with room between them, and puts each new one in its place by its number.
    fn edit_by_number(&mut self, section: &str, old: &Node, new: &Node, kept: &HashSet<&str>) {
        let bare = |entry: &Node| {
            let mut text = entry.text();
            if old.implied {
                text = text.strip_prefix(&*old.line).unwrap_or(text);
            }
            text.trim_ascii_start().to_owned()
        };
        let coming = new.children.0.iter().filter(|entry| !kept.contains(&*entry.line)).count();
        let gap = (2 * coming + 1).next_multiple_of(10);
        let entries = old.children.0.iter().filter(|entry| !is_remark(entry));
        let numbers: HashMap<_, _> = entries.zip(1..).map(|(entry, at)| (&*entry.line, at * gap)).collect();
        if coming > 0 {
            self.push(Phase::Add, Kind::Set, resequence(section, gap));
        }
        let (olds, news) = (old.children.index(), new.children.index());
        self.inside(section, |planner| {
            let mut number = 0;
            for (at, entry) in new.children.0.iter().enumerate() {
                if kept.contains(&*entry.line) {
                    number = numbers.get(&*entry.line).copied().unwrap_or(number);
                } else if is_remark(entry) {
                    // A remark takes its place from the entry that is typed after it.
                    let next = new.children.0[at..].iter().find(|entry| !is_remark(entry));
                    if next.is_none_or(|next| !kept.contains(&*next.line)) {
                        planner.push(Phase::Add, Kind::Set, bare(entry));
                    }
                } else if olds.contains_key(&*entry.line) {
                    number += 2;
                    let (old, moved) =
                        (Node::new(&bare(entry)), Node::new(&format!("{number} {}", bare(entry))));
                    planner.bridged(&moved, Some(number as u64 - 1), &[&old]);
                } else {
                    number += 1;
                    planner.push(Phase::Add, Kind::Set, format!("{number} {}", bare(entry)));
                }
            }
            for entry in old.children.0.iter().filter(|entry| !news.contains_key(&*entry.line)) {
                planner.push(Phase::Remove, Kind::Unset(entry.clone()), format!("no {}", bare(entry)));
            }
        });
    }
}

/// The section in which a list's entries can be edited one by one.
fn section_of(list: &Node) -> Option<String> {
    if list.implied { list_section(&list.line) } else { Some(list.line.to_string()) }
}

/// The most entries that both lists have in the same order.
fn kept_in_order<'a>(old: &'a Node, new: &'a Node) -> HashSet<&'a str> {
    let places: HashMap<_, _> =
        old.children.0.iter().zip(0..).map(|(entry, at)| (&*entry.line, at)).collect();
    let shared: Vec<usize> =
        new.children.0.iter().filter_map(|entry| places.get(&*entry.line).copied()).collect();
    // The longest rising run of old places: `ends[n]` is the lowest end of such a run of length n + 1.
    let (mut ends, mut previous) = (Vec::<usize>::new(), vec![None; old.children.0.len()]);
    for place in shared {
        let length = ends.partition_point(|end| *end < place);
        previous[place] = length.checked_sub(1).map(|shorter| ends[shorter]);
        match ends.get_mut(length) {
            Some(end) => *end = place,
            None => ends.push(place),
        }
    }
    std::iter::successors(ends.last().copied(), |place| previous[*place])
        .map(|place| &*old.children.0[place].line)
        .collect()
}
