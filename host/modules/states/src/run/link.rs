//! Works out which chunks each requisite stands for. What several chunks name is looked up once, and held once.

use std::collections::{HashMap, HashSet};

use proxyhost_matcher::Glob;
use proxyhost_types::Value;

use super::graph::{Gap, Graph, LOST, Link, NAMELESS, Node, traits};
use super::groups::{Group, Groups, Row};
use crate::compile::{Chunk, Entries, Names, REQUISITES, targets, text};

/// `reacts` says whether a module has a `mod_watch`. Without one, `watch` is `require`.
pub fn link(
    mut chunks: Vec<Chunk>,
    files: &[String],
    disabled: &[String],
    reacts: impl Fn(&str) -> bool,
) -> Graph {
    let mut tags = HashSet::new();
    chunks.retain(|chunk| tags.insert(chunk.tag()));
    let mut linker = Linker::new(&chunks, files);
    let mut linked = Vec::new();
    for chunk in &chunks {
        let (links, faults) = linker.links(chunk, disabled, &reacts);
        let listens = ["listen", "listen_in"].map(|requisite| {
            Some(Link { requisite, group: linker.entries(chunk.entries(requisite)?, Purpose::Listening) })
        });
        linked.push((links, listens.into_iter().flatten().collect(), faults));
    }
    let Linker { groups, gaps, .. } = linker;
    let node = |(mut chunk, (links, listens, faults)): (Chunk, (_, _, Vec<_>))| {
        faults.into_iter().for_each(|fault| chunk.blame(fault));
        Node { chunk, links, listens, result: None, forecast: None }
    };
    Graph::new(chunks.into_iter().zip(linked).map(node).collect(), groups, gaps)
}

/// Salt reads the entries of `listen` more strictly than those of the other requisites.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Purpose {
    Waiting,
    Listening,
}

struct Linker<'a> {
    chunks: &'a [Chunk],
    /// By ID and by name. These indexes are made when the first requisite needs them.
    by_name: Option<Index<'a>>,
    by_sls: Option<Index<'a>>,
    /// By each SLS file that has included theirs.
    by_parent: Option<Index<'a>>,
    files: Names<'a>,
    groups: Groups,
    gaps: HashMap<Group, Gap>,
    /// By kind and name.
    targets: HashMap<(String, String, Purpose), Group>,
    /// These two go by address, and the chunks keep the addresses in use.
    rows: HashMap<(usize, Purpose), Row>,
    requisites: HashMap<(usize, Purpose), Group>,
}

impl<'a> Linker<'a> {
    fn new(chunks: &'a [Chunk], files: &'a [String]) -> Self {
        let mut groups = Groups::default();
        // So each chunk's member has the chunk's own number.
        for _ in chunks {
            groups.add_member(traits(None, None));
        }
        let files = files.iter().map(String::as_str).collect();
        let (by_name, by_sls, by_parent, gaps, targets, rows, requisites) = Default::default();
        Self { chunks, by_name, by_sls, by_parent, files, groups, gaps, targets, rows, requisites }
    }

    /// What a chunk waits for, and what is wrong with that.
    fn links(
        &mut self,
        chunk: &Chunk,
        disabled: &[String],
        reacts: impl Fn(&str) -> bool,
    ) -> (Vec<Link>, Vec<String>) {
        let (mut links, mut faults) = (Vec::<Link>::new(), Vec::new());
        for requisite in REQUISITES {
            let Some(entries) = chunk.entries(requisite) else { continue };
            if requisite == "listen" || disabled.iter().any(|off| off == requisite) {
                continue;
            }
            let requisite = match requisite {
                "watch" if !reacts(&chunk.state) => "require",
                "watch_any" if !reacts(&chunk.state) => "require_any",
                other => other,
            };
            let group = self.entries(entries, Purpose::Waiting);
            for gap in self.groups.members(group, NAMELESS).filter_map(|member| self.gaps.get(&member)) {
                faults.push(format!("The {requisite} requisite '{}' has no name", gap.kind));
            }
            match links.iter_mut().find(|earlier| earlier.requisite == requisite) {
                Some(earlier) => earlier.group = self.groups.join(vec![earlier.group, group]),
                None => links.push(Link { requisite, group }),
            }
        }
        (links, faults)
    }

    fn entries(&mut self, entries: &Entries, purpose: Purpose) -> Group {
        let key = (entries.as_ptr().addr(), purpose);
        if let Some(group) = self.requisites.get(&key) {
            return *group;
        }
        let mut parts = Vec::new();
        for span in entries.iter() {
            let key = (span.list_address(), purpose);
            if !self.rows.contains_key(&key) {
                let each = span.list.iter().map(|entry| self.entry(entry, purpose)).collect();
                self.rows.insert(key, self.groups.row(each));
            }
            parts.extend(self.rows[&key].stretch(span.range.clone()));
        }
        let group = self.groups.join(parts);
        self.requisites.insert(key, group);
        group
    }

    fn entry(&mut self, entry: &Value, purpose: Purpose) -> Group {
        let mut parts = Vec::new();
        for (mut kind, name) in targets(entry) {
            if purpose == Purpose::Waiting {
                if name.is_nil() {
                    let member = self.groups.add_member(NAMELESS);
                    self.gaps.insert(member, Gap { kind, name: String::new() });
                    parts.push(member);
                    continue;
                }
                kind.truncate(kind.find('.').unwrap_or(kind.len()));
            }
            parts.push(self.target(kind, name.to_string(), purpose));
        }
        self.groups.join(parts)
    }

    /// `kind` is `id`, `sls` or a module, and `name` may be a glob.
    fn target(&mut self, kind: String, name: String, purpose: Purpose) -> Group {
        let key = (kind, name, purpose);
        if let Some(group) = self.targets.get(&key) {
            return *group;
        }
        let (kind, name, _) = &key;
        let mut found = if kind == "sls" { self.in_sls(name) } else { self.named(kind, name) };
        found.sort_unstable();
        found.dedup();
        let may_be_empty = kind == "sls" && purpose == Purpose::Waiting;
        let group = if !found.is_empty() || (may_be_empty && !self.files.matching(name).is_empty()) {
            self.groups.join(found.into_iter().map(Group).collect())
        } else {
            let member = self.groups.add_member(LOST);
            self.gaps.insert(member, Gap { kind: kind.clone(), name: name.clone() });
            member
        };
        self.targets.insert(key, group);
        group
    }

    fn in_sls(&mut self, name: &str) -> Vec<usize> {
        let chunks = self.chunks;
        let parents = |chunk: &'a Chunk| {
            let listed = chunk.low.get("__sls_included_from__").and_then(Value::as_list);
            listed.unwrap_or_default().iter().filter_map(Value::as_str)
        };
        let by_sls = self.by_sls.get_or_insert_with(|| Index::new(chunks, |chunk| [text(Some(chunk.sls()))]));
        let mut found = by_sls.matching(name);
        found.extend(self.by_parent.get_or_insert_with(|| Index::new(chunks, parents)).exactly(name));
        found
    }

    fn named(&mut self, kind: &str, name: &str) -> Vec<usize> {
        let chunks = self.chunks;
        let index =
            self.by_name.get_or_insert_with(|| Index::new(chunks, |chunk| [&*chunk.id, &*chunk.name]));
        let is_of_kind = |at: &usize| kind == "id" || chunks[*at].state == kind;
        let mut found = Vec::new();
        if !Glob::new(name).is_literal() {
            found.extend(index.matching(name).into_iter().filter(is_of_kind));
        }
        // A name such as `test [ -f x ]` is not meant as a glob.
        if found.is_empty() {
            found.extend(index.exactly(name).filter(is_of_kind));
        }
        found
    }
}

/// The numbers of chunks, by some names that each has.
struct Index<'a> {
    chunks: HashMap<&'a str, Vec<usize>>,
    names: Option<Names<'a>>,
}

impl<'a> Index<'a> {
    fn new<N: IntoIterator<Item = &'a str>>(all: &'a [Chunk], names_of: impl Fn(&'a Chunk) -> N) -> Self {
        let mut chunks = HashMap::<_, Vec<_>>::new();
        for (at, chunk) in all.iter().enumerate() {
            for name in names_of(chunk) {
                chunks.entry(name).or_default().push(at);
            }
        }
        Self { chunks, names: None }
    }

    fn exactly(&self, name: &str) -> impl Iterator<Item = usize> {
        self.chunks.get(name).into_iter().flatten().copied()
    }

    fn matching(&mut self, pattern: &str) -> Vec<usize> {
        let names = self.names.get_or_insert_with(|| self.chunks.keys().copied().collect()).matching(pattern);
        names.into_iter().flat_map(|name| self.exactly(name)).collect()
    }
}

#[cfg(test)]
mod tests {
    use proxyhost_types::{Map, list, map};

    use super::*;
    use crate::compile::{self, High};

    /// How large the groups are, when each of `count` states has these arguments, and the file `b` has as many.
    fn size(count: usize, arguments: impl Fn(usize) -> Map) -> usize {
        let state = |sls: &str, arguments: Map| map! { "test" => list!["nop", arguments], "__sls__" => sls };
        let mut states = Map::new();
        for number in 0..count {
            states.insert(format!("a{number}"), state("a", Map::new()));
            if let Value::Map(body) = states.slot(format!("a{number}"))
                && let Value::List(listed) = body.slot("test")
            {
                listed.extend(arguments(number).into_iter().map(|pair| Map::from_iter([pair]).into()));
            }
            states.insert(format!("b{number}"), state("b", map! { "name" => format!("n{number}") }));
        }
        let names = Value::from_iter((0..count).map(|number| format!("m{number}")));
        states.insert("many", state("c", map! { "names" => names }));
        let chunks = compile::chunks(High { states, ..High::default() }, &Map::new()).unwrap();
        link(chunks, &[], &[], |_| true).groups().size()
    }

    #[test]
    fn requisites_between_many_states_take_room_for_their_sum() {
        let inverse = ["require_in", "watch_in", "onfail_in", "onchanges_in", "prereq_in", "listen_in"];
        for requisite in REQUISITES.into_iter().chain(inverse) {
            for target in [map! { "sls" => "b" }, map! { "test" => "many" }] {
                let arguments = |number| {
                    map! { requisite => list![target.clone(), map! { "test" => format!("n{number}") }] }
                };
                assert!(size(200, arguments) < 200 * 60, "{requisite} {target:?}");
            }
        }
        assert!(size(200, |_| map! { "require" => list!["b*"] }) < 200 * 10);
    }
}
