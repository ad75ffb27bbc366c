//! The keys that name a driver, a function or a plugin, in the config and in pillar alike.

use std::path::Path;

use proxyhost_render::UNKNOWN;
use proxyhost_settings::device::LITERAL_VALUES;
use proxyhost_types::{Kind, Map};

use crate::report::{Level, Place};
use crate::sketch::Node;
use crate::{Device, Survey, calls};

/// The keys under `proxy` by which a driver picks its platform.
pub const PLATFORM: [&str; 3] = ["driver", "os", "device_type"];

/// Whether a document describes a device.
pub fn has_proxy(root: &Node) -> bool {
    root.all("proxy").any(|proxy| proxy.all("proxytype").next().is_some())
}

/// `level` is for what is missing, other than a driver.
pub fn read(path: &Path, root: &Node, level: Level, survey: &mut Survey) {
    let uses = |survey: &mut Survey, kind, node: &Node, name: &str| {
        for name in
            name.split(',').map(str::trim).filter(|name| (kind, *name) != (&Kind::Executor, "direct_call"))
        {
            survey.uses(Place::new(path, node.line), kind, name, level);
        }
    };
    for section in &root.children {
        let entries = section.children.iter().filter(|entry| !entry.all("enabled").any(Node::is_off));
        // An entry is named after what it runs, unless it has this key.
        let named = |entry: &'_ Node, key| {
            let alias = entry.all(key).next().map(|it| (it.line, it.value.clone()));
            let (line, value) = alias.unwrap_or_else(|| (entry.line, entry.label().into()));
            Node { line, value, ..Node::default() }
        };
        let (kind, names): (_, Vec<_>) = match section.key() {
            "mine_functions" => {
                for entry in entries {
                    let (function, mut given) = (named(entry, "mine_function"), calls::listed(entry));
                    let is_for_mine =
                        |key: &str| ["mine_function", "allow_tgt", "allow_tgt_type"].contains(&key);
                    given.keywords.retain(|key, _| !key.as_str().is_some_and(is_for_mine));
                    survey.calls(Place::new(path, function.line), &function.value, level, given);
                }
                continue;
            }
            "engines" => (&Kind::Engine, entries.map(|it| named(it, "engine_module")).collect()),
            "beacons" => {
                let entries = entries.filter(|entry| entry.key() != "enabled");
                (&Kind::Beacon, entries.map(|it| named(it, "beacon_module")).collect())
            }
            "schedule" => {
                // Salt's own entries begin with two underscores.
                for entry in entries.filter(|entry| !entry.key().starts_with("__")) {
                    for function in entry.all("function").flat_map(Node::scalars) {
                        let given = calls::scheduled(entry, "args", "kwargs");
                        survey.calls(Place::new(path, function.line), &function.value, level, given);
                    }
                    for returner in entry.all("returner").flat_map(Node::scalars) {
                        uses(survey, &Kind::Returner, returner, &returner.value);
                    }
                }
                continue;
            }
            key @ ("return" | "schedule_returner" | "module_executors") if level == Level::Blocker => {
                let kind = if key == "module_executors" { &Kind::Executor } else { &Kind::Returner };
                section.scalars().filter(|it| it.is_on()).for_each(|it| uses(survey, kind, it, &it.value));
                continue;
            }
            _ => continue,
        };
        names.iter().for_each(|name| uses(survey, kind, name, &name.value));
    }
    for proxy in root.all("proxy") {
        read_proxy(path, proxy, survey);
        survey.proxies.push(crate::proxy::Block::new(path, proxy));
        let literal = proxy.all(LITERAL_VALUES.name()).flat_map(Node::scalars);
        find_references(path, proxy, &literal.map(|it| it.value.as_str()).collect::<Vec<_>>(), survey);
    }
}

fn read_proxy(path: &Path, proxy: &Node, survey: &mut Survey) {
    survey.unseen_devices |= proxy.value.contains(UNKNOWN);
    // With a proxytype for each branch of a template, there is no telling which settings go with which.
    let sole = proxy.all("proxytype").count() == 1;
    for node in proxy.all("proxytype") {
        if node.value.is_empty() || node.value.contains(UNKNOWN) {
            survey.cannot_see_proxytype(&Place::new(path, node.line));
            continue;
        }
        let chosen = proxy.children.iter().find(|it| sole && PLATFORM.contains(&it.key())).unwrap_or(node);
        survey.devices.push(Device {
            place: Place::new(path, node.line),
            proxytype: node.value.clone(),
            choice: (Place::new(path, chosen.line), chosen.value.clone()),
            settings: if sole { calls::settings(proxy) } else { Map::new() },
        });
    }
}

/// Those that no master resolves.
fn find_references(path: &Path, node: &Node, literal: &[&str], survey: &mut Survey) {
    const KINDS: [(&str, &str, &str); 2] = [
        (
            "sdb://",
            "an sdb:// address",
            "Look it up in a pillar template on the master, with salt['sdb.get'].",
        ),
        (
            "secret:",
            "a secret: reference",
            "Move the device to an inventory, where such references are read.",
        ),
    ];
    for (start, what, remedy) in KINDS {
        if node.value.starts_with(start) && !literal.contains(&node.key()) {
            let problem = format!("{} is {what}, which is not looked up", node.key());
            survey.report.add(
                Level::Blocker,
                &Place::new(path, node.line),
                ("config", node.key()),
                problem,
                remedy,
            );
        }
    }
    node.children.iter().for_each(|child| find_references(path, child, literal, survey));
}
