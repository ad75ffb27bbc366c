//! Holds the keys under `proxy` against the declarations that the host itself checks before a login.

use std::path::{Path, PathBuf};

use proxyhost_core::Plugin as _;
use proxyhost_render::UNKNOWN;
use proxyhost_settings::device::{LITERAL_VALUES, PROXYTYPE};
use proxyhost_settings::{Cause, Fault, Rules};
use proxyhost_types::{Map, Value};

use crate::known::Known;
use crate::report::{Level, Place, Report};
use crate::sketch::Node;
use crate::verdict::CONTROL;

/// One `proxy` key of a file, with all that is under it.
pub struct Block {
    file: PathBuf,
    node: Node,
}

impl Block {
    pub fn new(file: &Path, node: &Node) -> Self {
        Self { file: file.into(), node: node.clone() }
    }

    pub fn judge(&self, known: &Known, report: &mut Report) {
        let (rules, is_sure) = self.rules(known);
        let mut settings = mapping(&self.node);
        // The master may yet decrypt what looks like a reference here.
        settings.insert(LITERAL_VALUES.name(), keys_under(&self.node));
        for fault in rules.faults(&settings, &|_| false).into_iter().chain(rules.without_effect(&settings)) {
            self.report(&fault, is_sure, report);
        }
    }

    /// With them, whether they are surely all that the device's driver reads.
    fn rules<'a>(&self, known: &'a Known) -> (Rules<'a>, bool) {
        // Another file, or a branch of a template, may choose the driver.
        let [proxytype] = self.node.all(PROXYTYPE.name()).collect::<Vec<_>>()[..] else {
            return (Rules::of_endpoint(), false);
        };
        if proxytype.value == CONTROL {
            return (Rules::of_control(), true);
        }
        match known.driver(&proxytype.value).and_then(|driver| driver.code.as_ref()) {
            Some(code) => (Rules::of_driver(code.manifest()), code.manifest().settings.is_some()),
            None if proxytype.value.contains(UNKNOWN) => (Rules::of_endpoint(), false),
            None => (Rules::of_own_logins(), false),
        }
    }

    fn report(&self, fault: &Fault, is_sure: bool, report: &mut Report) {
        let mut node = &self.node;
        for key in &fault.path {
            node = node.children.iter().rfind(|child| child.key() == key).unwrap_or(node);
        }
        let (level, remedy) = match fault.cause {
            Cause::Misspelt if is_sure => (Level::Blocker, "Mend the key: the device is refused with it."),
            Cause::Misspelt => (Level::Warning, "Mend the key, unless the driver has a use for it."),
            Cause::Misplaced if is_sure => (Level::Blocker, "Move the key: the device is refused with it."),
            Cause::Misplaced => (Level::Warning, "Move the key, unless the driver has a use for it."),
            // A template or an alias gives the value.
            _ if node.value.contains(UNKNOWN) || node.value.starts_with('*') => return,
            Cause::Value => (Level::Blocker, "Mend or remove the setting: the device is refused with it."),
            Cause::NoEffect => (Level::Warning, "Remove the setting."),
        };
        let place = Place::new(&self.file, node.line);
        report.add(level, &place, ("setting", node.key()), fault.error().message, remedy);
    }
}

fn mapping(node: &Node) -> Map {
    let children = node.children.iter().filter(|child| child.key.is_some() && !child.key().contains(UNKNOWN));
    children.map(|child| (child.key(), value(child))).collect()
}

fn value(node: &Node) -> Value {
    if node.children.is_empty() {
        let is_null = matches!(node.value.to_lowercase().as_str(), "null" | "~");
        return if is_null { Value::Nil } else { node.value.as_str().into() };
    }
    if node.children.iter().any(|child| child.listed || child.key.is_none()) {
        return node.children.iter().map(value).collect();
    }
    mapping(node).into()
}

fn keys_under(node: &Node) -> Vec<String> {
    let keys = |child: &Node| [vec![child.key().to_owned()], keys_under(child)].concat();
    node.children.iter().flat_map(keys).collect()
}
