//! Which chunks each requisite stands for, and what their results mean for the chunk that has it.

use std::collections::HashMap;

use indexmap::IndexSet;
use proxyhost_matcher::Glob;
use proxyhost_types::{Map, Value};

use crate::compile::{Chunk, REQUISITES, targets, text};

pub struct Link {
    /// One of [`REQUISITES`].
    pub requisite: &'static str,
    pub targets: Vec<usize>,
    /// The kinds and names that stand for nothing.
    pub lost: Vec<(String, String)>,
}

pub struct Node {
    pub chunk: Chunk,
    pub links: Vec<Link>,
    pub result: Option<Map>,
    /// What it would do, as a `prereq` found out.
    pub forecast: Option<Map>,
}

/// What a chunk's requisites allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Some have not run yet, or do not exist.
    Unmet,
    Failed,
    NoChangeAhead,
    NothingFailed,
    NothingChanged,
    /// It runs, and reacts if it changes nothing itself.
    Watched,
    Met,
}

pub fn result_of(result: &Map) -> Option<bool> {
    result.get("result").and_then(Value::as_bool)
}

pub fn has_changes(result: &Map) -> bool {
    result.get("changes").is_some_and(Value::is_truthy)
}

/// Finds chunks by ID or name without a search, so that thousands of them link quickly.
pub struct Index<'a> {
    chunks: Vec<&'a Chunk>,
    by_name: HashMap<&'a str, IndexSet<usize>>,
}

impl<'a> Index<'a> {
    pub fn new(chunks: impl IntoIterator<Item = &'a Chunk>) -> Self {
        let mut index = Self { chunks: chunks.into_iter().collect(), by_name: HashMap::new() };
        for (at, chunk) in index.chunks.iter().enumerate() {
            for name in [&chunk.id, &chunk.name] {
                index.by_name.entry(name).or_default().insert(at);
            }
        }
        index
    }

    /// `kind` is `id`, `sls` or a module, and `name` may be a glob.
    pub fn find(&self, kind: &str, name: &str) -> Vec<usize> {
        let (glob, all) = (Glob::new(name), 0..self.chunks.len());
        if kind == "sls" {
            let parents = |at: usize| {
                self.chunks[at].low.get("__sls_included_from__").and_then(Value::as_list).unwrap_or_default()
            };
            let fits = |at: &usize| {
                glob.matches(text(Some(self.chunks[*at].sls())))
                    || parents(*at).iter().any(|sls| sls.as_str() == Some(name))
            };
            return all.filter(fits).collect();
        }
        let of_kind = |at: &usize| kind == "id" || self.chunks[*at].state == kind;
        let mut found = Vec::new();
        if !glob.is_literal() {
            found.extend(
                all.filter(of_kind)
                    .filter(|at| glob.matches(&self.chunks[*at].id) || glob.matches(&self.chunks[*at].name)),
            );
        }
        // A name such as `test [ -f x ]` is not meant as a glob.
        if found.is_empty() {
            found.extend(self.by_name.get(name).into_iter().flatten().copied().filter(of_kind));
        }
        found
    }
}

/// `reacts` says whether a module has a `mod_watch`. Without one, `watch` is `require`.
pub fn link(
    mut chunks: Vec<Chunk>,
    files: &[String],
    disabled: &[String],
    reacts: impl Fn(&str) -> bool,
) -> Vec<Node> {
    let mut tags = std::collections::HashSet::new();
    chunks.retain(|chunk| tags.insert(chunk.tag()));
    let index = Index::new(&chunks);
    let links_of = |chunk: &Chunk| {
        let (mut links, mut faults) = (Vec::<Link>::new(), Vec::new());
        for requisite in
            REQUISITES.into_iter().filter(|name| *name != "listen" && !disabled.iter().any(|off| off == name))
        {
            let Some(entries) = chunk.low.get(requisite) else { continue };
            let requisite = match requisite {
                "watch" if !reacts(&chunk.state) => "require",
                "watch_any" if !reacts(&chunk.state) => "require_any",
                other => other,
            };
            let mut link = Link { requisite, targets: Vec::new(), lost: Vec::new() };
            for (kind, name) in targets(entries) {
                if name.is_nil() {
                    faults.push(format!("The {requisite} requisite '{kind}' has no name"));
                    continue;
                }
                let (kind, name) = (kind.split('.').next().unwrap_or_default(), name.to_string());
                let found = index.find(kind, &name);
                if found.is_empty()
                    && !(kind == "sls" && files.iter().any(|file| proxyhost_matcher::glob(&name, file)))
                {
                    link.lost.push((kind.into(), name));
                }
                link.targets.extend(found);
            }
            match links.iter_mut().find(|earlier| earlier.requisite == requisite) {
                Some(earlier) => {
                    earlier.targets.append(&mut link.targets);
                    earlier.lost.append(&mut link.lost);
                }
                None => links.push(link),
            }
        }
        (links, faults)
    };
    let linked: Vec<_> = chunks.iter().map(links_of).collect();
    let node = |(mut chunk, (links, faults)): (Chunk, (_, Vec<_>))| {
        faults.into_iter().for_each(|fault| chunk.blame(fault));
        Node { chunk, links, result: None, forecast: None }
    };
    chunks.into_iter().zip(linked).map(node).collect()
}

impl Node {
    /// A forecast does not wait for the states that asked for it.
    pub fn links(&self, forecasting: bool) -> impl Iterator<Item = &Link> {
        self.links.iter().filter(move |link| !(forecasting && link.requisite == "prerequired"))
    }

    pub fn targets(&self, requisite: &str) -> impl Iterator<Item = usize> {
        self.links
            .iter()
            .filter(move |link| link.requisite == requisite)
            .flat_map(|link| link.targets.iter().copied())
    }
}

/// Salt's `check_requisite`.
pub fn status(nodes: &[Node], at: usize, forecasting: bool) -> Status {
    // Whether some requisite has said each of these.
    let [
        mut failed,
        mut quiet_ahead,
        mut change_ahead,
        mut no_failure,
        mut unchanged,
        mut changed,
        mut watched,
    ] = [false; 7];
    for Link { requisite, targets, lost } in nodes[at].links(forecasting) {
        let known = |target: &usize| {
            if *requisite == "prereq" { &nodes[*target].forecast } else { &nodes[*target].result }.as_ref()
        };
        if !lost.is_empty() {
            return Status::Unmet;
        }
        let Some(results) = targets.iter().map(known).collect::<Option<Vec<_>>>() else {
            return Status::Unmet;
        };
        let any = |test: &dyn Fn(&Map) -> bool| results.iter().any(|result| test(result));
        let fails = |result: &Map| result_of(result) == Some(false);
        let succeeds = |result: &Map| result_of(result) == Some(true);
        let changes = |result: &Map| !fails(result) && has_changes(result);
        match *requisite {
            "onfail" | "onfail_any" => no_failure |= any(&succeeds) && !any(&|result| !succeeds(result)),
            "onfail_all" => no_failure |= any(&succeeds),
            "onchanges" | "onchanges_any" => {
                changed |= any(&changes);
                unchanged |= any(&|result| !changes(result));
            }
            "require_any" | "watch_any" => {
                failed |= any(&fails) && !any(&|result| !fails(result) && !result.contains("__state_ran__"));
            }
            "prereq" => {
                failed |= any(&fails);
                change_ahead |= any(&|result| result_of(result).is_none());
                quiet_ahead |= any(&succeeds);
            }
            _ => failed |= any(&fails),
        }
        watched |= requisite.starts_with("watch") && any(&changes);
    }
    match () {
        () if failed => Status::Failed,
        () if quiet_ahead && change_ahead => Status::Met,
        () if quiet_ahead => Status::NoChangeAhead,
        () if no_failure && !changed => Status::NothingFailed,
        () if unchanged && !changed => Status::NothingChanged,
        () if watched => Status::Watched,
        () if no_failure => Status::NothingFailed,
        () => Status::Met,
    }
}
