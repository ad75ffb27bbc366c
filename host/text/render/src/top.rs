//! Top files, which say which SLS files a device gets. Pillar and states share their form.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use proxyhost_matcher::{Index, Subject, Target};
use proxyhost_types::{Error, Map, Result, Value};

/// A device is matched against so few targets sooner than the work is handed to a thread.
const FEW_TARGETS: usize = 64;

/// The SLS names (or globs) for each environment, in the file's order, each once.
pub type Matches = IndexMap<String, Vec<String>>;

/// A rendered top file, `{env: {target: [item]}}`, compiled once for all devices.
#[derive(Default)]
pub struct Top {
    environments: Vec<(String, Section)>,
    is_slow: bool,
}

/// The targets of an environment, or of a subfilter.
#[derive(Default)]
struct Section {
    targets: Vec<Target>,
    /// For each target.
    items: Vec<Vec<Item>>,
    index: Index,
    is_malformed: bool,
}

enum Item {
    Sls(String),
    /// `{env: sls}`, which counts for that environment, whether or not it exists.
    Elsewhere(String, String),
    Subfilter(Box<Section>),
}

type Found = IndexMap<String, IndexSet<String>>;

impl Top {
    /// Fails for the first target that makes no sense.
    pub fn new(top: &Map, nodegroups: &Map) -> Result<Self> {
        let mut environments = Vec::new();
        for (env, targets) in top {
            let env = env.to_string();
            if env != "include" {
                environments.push((env, Section::new(targets, nodegroups)?));
            }
        }
        Ok(Self { is_slow: environments.iter().any(|(_, section)| section.is_slow()), environments })
    }

    /// What it gives to a device. With `only`, other environments are passed over.
    pub async fn matches(
        self: &Arc<Self>,
        id: &str,
        grains: Map,
        pillar: Map,
        only: Option<String>,
    ) -> Result<Matches> {
        let (top, own_id) = (self.clone(), id.to_owned());
        let work =
            move || top.collect(&Subject { id: &own_id, grains: &grains, pillar: &pillar }, only.as_deref());
        if self.is_slow { proxyhost_fair::compute(id, work).await? } else { work() }
    }

    fn collect(&self, subject: &Subject, only: Option<&str>) -> Result<Matches> {
        let mut found = Found::new();
        for (env, section) in &self.environments {
            if only.is_none_or(|only| only == env) {
                section.collect(env, subject, &mut found)?;
            }
        }
        Ok(found.into_iter().map(|(env, names)| (env, names.into_iter().collect())).collect())
    }
}

impl Section {
    fn new(targets: &Value, nodegroups: &Map) -> Result<Self> {
        let Value::Map(targets) = targets else {
            return Ok(Self { is_malformed: !targets.is_nil(), ..Self::default() });
        };
        let mut section = Self::default();
        for (target, items) in targets {
            let items = items.as_list().unwrap_or(std::slice::from_ref(items));
            section.targets.push(compile(target, items, nodegroups)?);
            section.items.push(read_items(items, nodegroups)?);
        }
        section.index = Index::new(&section.targets);
        Ok(section)
    }

    fn is_slow(&self) -> bool {
        let has_slow_part = |item: &Item| matches!(item, Item::Subfilter(section) if section.is_slow());
        are_slow(&self.targets) || self.items.iter().flatten().any(has_slow_part)
    }

    fn collect(&self, env: &str, subject: &Subject, found: &mut Found) -> Result<()> {
        if self.is_malformed {
            return Err(Error::execution(format!(
                "Malformed topfile: '{env}' must map targets to SLS names"
            )));
        }
        for number in self.index.candidates(subject) {
            if !self.targets[number].decide(subject)? {
                continue;
            }
            found.entry(env.to_owned()).or_default();
            for item in &self.items[number] {
                let (env, sls) = match item {
                    Item::Sls(sls) => (env, sls),
                    Item::Elsewhere(other, sls) => (other.as_str(), sls),
                    Item::Subfilter(section) => {
                        section.collect(env, subject, found)?;
                        continue;
                    }
                };
                found.entry(env.to_owned()).or_default().insert(sls.clone());
            }
        }
        Ok(())
    }
}

fn read_items(items: &[Value], nodegroups: &Map) -> Result<Vec<Item>> {
    let mut read = Vec::with_capacity(items.len());
    for item in items.iter().filter(|item| !item.is_nil()) {
        let Value::Map(settings) = item else {
            read.push(Item::Sls(item.to_string()));
            continue;
        };
        for (key, value) in settings {
            match key.to_string().as_str() {
                "match" | "order" | "ignore_missing" => {}
                "subfilter" => read.push(Item::Subfilter(Box::new(Section::new(value, nodegroups)?))),
                other => read.push(Item::Elsewhere(other.to_owned(), value.to_string())),
            }
        }
    }
    Ok(read)
}

/// Whether trying these on one device may be too much for a thread of the runtime.
pub fn are_slow(targets: &[Target]) -> bool {
    targets.len() > FEW_TARGETS || targets.iter().any(Target::has_regex)
}

/// Salt's `confirm_top`: a target is compound, unless an item `{match: TYPE}` says otherwise.
pub fn compile(target: &Value, items: &[Value], nodegroups: &Map) -> Result<Target> {
    let kind = items.iter().rev().find_map(|item| item.get("match"));
    let kind = kind.map_or("compound".into(), |kind| kind.to_string().to_lowercase());
    // YAML reads an id such as 101 as a number.
    Target::compile(&target.to_string().into(), &kind, ":", nodegroups)
        .map_err(|error| error.context(format!("The top file's target '{target}' matches nothing")))
}
