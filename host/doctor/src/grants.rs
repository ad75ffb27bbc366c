//! The secrets that a site's Python reads, and the grants that it needs for them.

use std::collections::{BTreeSet, HashSet};

use proxyhost_core::{glob_for, withheld_paths};
use proxyhost_format::credential::is_credential;
use proxyhost_format::yaml;
use proxyhost_matcher::glob;
use proxyhost_options as opt;
use proxyhost_render::UNKNOWN;
use proxyhost_types::{FromValue, Map, Value, map};
use proxyhost_wasm::ALL_PYTHON;

use crate::report::{Level, Place, Report};
use crate::sketch::Node;

/// Stands for any item of a list, and for a key that a template computes.
const ANY: &str = "*";
/// Stands for a value that cannot be read. It is no flag, and too short to be looked for in other values.
const SOME_TEXT: &str = "?";

/// Whether the config grants a Python module something under `key` that `fits`.
pub fn is_granted(tree: &Map, plugin: &str, key: &str, fits: impl Fn(&str) -> bool) -> bool {
    let grants = opt::PLUGIN_GRANTS.get(tree);
    let listed = [plugin, ALL_PYTHON].into_iter().filter_map(|name| grants.get(name)?.get(key));
    let mut patterns =
        listed.flat_map(|listed| Vec::<String>::from_value(listed.clone()).unwrap_or_default());
    patterns.any(|pattern| fits(&pattern))
}

/// What a pillar file may give, with the maps in each list merged into one.
pub fn outline(node: &Node) -> Value {
    if node.children.is_empty() {
        return scalar(&node.value);
    }
    if node.children.iter().all(|child| child.key.is_none()) {
        return node.children.iter().map(outline).collect();
    }
    let mut entries = Map::new();
    for child in node.children.iter().filter(|child| child.key.is_some()) {
        let key = if child.key().contains(UNKNOWN) { ANY } else { child.key() };
        entries.merge(map! { key => outline(child) }, false);
    }
    let is_list = node.children.iter().any(|child| child.listed);
    if is_list {
        map! { ANY => entries }
    } else {
        entries
    }
    .into()
}

fn scalar(text: &str) -> Value {
    match yaml::load(text) {
        _ if text.contains(UNKNOWN) => SOME_TEXT.into(),
        Ok(typed @ (Value::Nil | Value::Bool(_) | Value::Int(_))) => typed,
        _ => text.into(),
    }
}

/// The secrets in a site's pillar and config.
pub struct Secrets<'a> {
    opts: &'a Map,
    pillar: &'a Map,
    /// The steps of each.
    paths: Vec<Vec<String>>,
}

/// A place where a module reads a path.
pub struct Read<'a> {
    pub place: Place,
    pub plugin: &'a str,
    pub steps: &'a [String],
    /// The strings in its file, which show the keys that it may go on to read.
    pub texts: &'a HashSet<String>,
    /// Otherwise it is in a template that the module may never render.
    pub is_sure: bool,
}

impl<'a> Secrets<'a> {
    pub fn new(opts: &'a Map, pillar: &'a Map) -> Self {
        let step = |step: &str| if step.parse::<usize>().is_ok() { ANY.to_owned() } else { step.to_owned() };
        let found =
            [pillar, opts].into_iter().flat_map(|tree| withheld_paths(tree, opt::SECRET_KEYS.get(opts)));
        let mut paths: Vec<Vec<_>> = found.map(|path| path.split(':').map(step).collect()).collect();
        paths.retain(|path| path[0] != opt::PLUGIN_GRANTS.key());
        paths.sort();
        paths.dedup();
        Self { opts, pillar, paths }
    }

    pub fn check(&self, read: &Read, report: &mut Report) {
        let agrees = |path: &&Vec<String>| path.iter().zip(read.steps).all(|(a, b)| a == b || a == ANY);
        let mut reached = BTreeSet::new();
        for path in self.paths.iter().filter(agrees) {
            if read.steps.len() >= path.len() {
                let level = if read.is_sure { Level::Blocker } else { Level::Warning };
                self.require(read, path, level, report);
            } else if may_reach(read, path) && !self.is_given(read.plugin, path) {
                reached.insert(for_every_item(read, path));
            }
        }
        for path in reached {
            self.require(read, &path, Level::Warning, report);
        }
        // It may come from an inventory, or from the master's external pillar.
        let is_in = |tree: &&Map| tree.lookup(&read.steps.join(":"), ":").is_some();
        let is_seen =
            self.paths.iter().any(|path| agrees(&path)) || [self.pillar, self.opts].iter().any(is_in);
        if !is_seen && self.is_secret_by_name(read.steps) {
            self.require(read, read.steps, Level::Warning, report);
        }
    }

    fn is_secret_by_name(&self, steps: &[String]) -> bool {
        let tree =
            steps.iter().rev().fold(Value::from(SOME_TEXT), |inner, step| map! { step => inner }.into());
        tree.as_map().is_some_and(|tree| !withheld_paths(tree, opt::SECRET_KEYS.get(self.opts)).is_empty())
    }

    fn require(&self, read: &Read, steps: &[String], level: Level, report: &mut Report) {
        let (plugin, path) = (read.plugin, steps.join(":"));
        if self.is_given(plugin, steps) {
            return;
        }
        let (key, steps) = match steps {
            [first, rest @ ..] if first == "proxy" && !rest.is_empty() => ("secrets", rest),
            _ => ("pillar", steps),
        };
        let spelled: Vec<_> =
            steps.iter().map(|step| if step == ANY { ANY.into() } else { glob_for(step) }).collect();
        let wanted = spelled.join(":");
        let verb = if level == Level::Blocker { "reads" } else { "may use" };
        let problem = format!("It {verb} the secret {path}, which is withheld from it");
        let remedy = format!("Add {wanted} to plugin_grants:{plugin}:{key}.");
        report.add(level, &read.place, ("grant", &path), problem, remedy);
        report.needs_grant(plugin, key, &wanted);
    }

    /// A path is given with all that is under it.
    fn is_given(&self, plugin: &str, steps: &[String]) -> bool {
        let fits = |pattern: &str| (1..=steps.len()).any(|length| glob(pattern, &steps[..length].join(":")));
        [self.opts, self.pillar].into_iter().any(|tree| {
            is_granted(tree, plugin, "pillar", fits)
                || is_granted(tree, plugin, "secrets", |name| fits(&format!("proxy:{name}")))
        })
    }
}

/// Whether a module that reads a map above a secret seems to go on to it, and not only to carry it.
fn may_reach(read: &Read, path: &[String]) -> bool {
    let is_named = |step: &String| read.texts.contains(step) || read.steps.contains(step);
    let leaf = path.iter().rev().find(|step| *step != ANY);
    leaf.is_some_and(is_named) || path.iter().any(|step| is_credential(step) && is_named(step))
}

/// A module that walks a map of peers or ports needs one grant for them all, and for those that are added later.
fn for_every_item(read: &Read, path: &[String]) -> Vec<String> {
    let mut steps = path.to_vec();
    for step in steps.iter_mut().take(path.len().saturating_sub(1)).skip(read.steps.len().max(1)) {
        if step.contains(|c: char| c.is_ascii_digit()) && !read.texts.contains(step) {
            *step = ANY.to_owned();
        }
    }
    steps
}
