//! Finds the SLS files that the top files give only to ordinary minions. What is wrong in those stops no proxy.

use std::collections::{BTreeSet, HashMap};

use proxyhost_matcher::glob;
use proxyhost_render::UNKNOWN;

use crate::files::File;
use crate::report::{Level, Report};
use crate::sketch::Node;

/// A target of a top file, with the names under it.
struct Entry {
    /// `None` unless it is a glob of ids.
    target: Option<String>,
    names: Vec<String>,
}

#[derive(Default)]
pub struct Audience {
    pillar_top: Vec<Entry>,
    state_top: Vec<Entry>,
    /// The names of the pillar files that describe a device.
    proxy_pillars: Vec<String>,
    /// What any pillar file includes.
    pillar_includes: Vec<String>,
    /// Each SLS file's name, with one that it includes.
    includes: Vec<(String, String)>,
}

fn entries(top: &Node) -> impl Iterator<Item = Entry> {
    top.children.iter().flat_map(|env| &env.children).map(|target| {
        let is_glob =
            target.all("match").all(|kind| kind.value == "glob") && !target.key().contains([' ', '@']);
        Entry {
            target: Some(target.key().to_owned()).filter(|target| is_glob && !target.contains(UNKNOWN)),
            names: target.scalars().map(|name| name.value.clone()).collect(),
        }
    })
}

fn included(root: &Node) -> impl Iterator<Item = String> {
    let items = root.all("include").flat_map(|include| &include.children);
    // An item with a key names an environment, or in pillar has options.
    items.flat_map(|item| [item.key(), &item.value]).filter(|name| !name.is_empty()).map(Into::into)
}

/// Whether a name in a top file or an `include`, which may be relative, a glob or computed, can mean an SLS file.
fn may_name(pattern: &str, sls: &str) -> bool {
    let start = if pattern.starts_with('.') { "*" } else { "" };
    glob(&format!("{start}{}", pattern.trim_start_matches('.').replace(UNKNOWN, "*")), sls)
}

fn sls_name(file: &File) -> String {
    file.name.trim_end_matches(".sls").trim_end_matches("/init").replace('/', ".")
}

impl Audience {
    pub fn note_pillar(&mut self, file: &File, root: &Node) {
        if file.name == "top.sls" {
            self.pillar_top.extend(entries(root));
        } else if crate::settings::has_proxy(root) {
            self.proxy_pillars.push(sls_name(file));
        }
        self.pillar_includes.extend(included(root));
    }

    pub fn note_state(&mut self, file: &File, root: &Node) {
        if file.name == "top.sls" {
            self.state_top.extend(entries(root));
        }
        self.includes.extend(included(root).map(|name| (sls_name(file), name)));
    }

    /// The globs that match every proxy. `None` if pillar's top file does not show them all.
    fn proxies(&self) -> Option<Vec<&str>> {
        let mut targets = Vec::new();
        for pillar in &self.proxy_pillars {
            let before = targets.len();
            for entry in self
                .pillar_top
                .iter()
                .filter(|entry| entry.names.iter().any(|pattern| may_name(pattern, pillar)))
            {
                targets.push(entry.target.as_deref()?);
            }
            if targets.len() == before || self.pillar_includes.iter().any(|pattern| may_name(pattern, pillar))
            {
                return None;
            }
        }
        Some(targets).filter(|targets| !targets.is_empty())
    }

    /// By SLS name, the one id that is no proxy's and that the top file gives it to.
    fn for_others(&self) -> HashMap<&str, &str> {
        let Some(proxies) = self.proxies() else { return HashMap::new() };
        let is_other =
            |id: &&str| !id.contains(['*', '?', '[']) && !proxies.iter().any(|target| glob(target, id));
        let (mut others, mut shared) = (HashMap::new(), BTreeSet::new());
        for Entry { target, names } in &self.state_top {
            match target.as_deref().filter(is_other) {
                Some(id) => others.extend(names.iter().map(|name| (name.as_str(), id))),
                None => shared.extend(names.iter().map(String::as_str)),
            }
        }
        others.retain(|name, _| !shared.iter().any(|pattern| may_name(pattern, name)));
        // What a proxy's file includes is a proxy's file too, at any depth.
        loop {
            let includes = self.includes.iter().filter(|(by, _)| !others.contains_key(&**by));
            let (patterns, before): (Vec<_>, _) =
                (includes.map(|(_, pattern)| pattern).collect(), others.len());
            others.retain(|name, _| !patterns.iter().any(|pattern| may_name(pattern, name)));
            if others.len() == before {
                return others;
            }
        }
    }

    /// Turns the blockers in such files into warnings.
    pub fn excuse(&self, served: &[File], report: &mut Report) {
        let others = self.for_others();
        let ids = served
            .iter()
            .filter(|file| file.name.ends_with(".sls"))
            .filter_map(|file| Some((file.path.display().to_string(), *others.get(&*sls_name(file))?)));
        let ids: HashMap<_, _> = ids.collect();
        for finding in report.findings.iter_mut().filter(|finding| finding.level == Level::Blocker) {
            if let Some(id) = ids.get(&finding.file).map(|id| proxyhost_format::output::printable(id)) {
                finding.level = Level::Warning;
                finding.remedy =
                    format!("None is needed while top.sls gives this file only to minions such as {id}.");
            }
        }
    }
}
