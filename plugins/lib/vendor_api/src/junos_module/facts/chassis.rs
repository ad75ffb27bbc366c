//! The facts about the hardware. Each function takes the data of one RPC, or None if the device gave none.

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::xml::Element;

use super::{body, by_engine, first, text_of};

pub fn inventory(reply: Option<&Element>) -> Map {
    // A backup engine answers only that the command is for the master.
    let Some(reply) = reply.filter(|reply| reply.name != "output") else {
        return map! { "RE_hw_mi" => (), "serialnumber" => () };
    };
    let (chassis, modules) = (reply.descendants("chassis"), reply.descendants("chassis-module"));
    let named = |name| modules.iter().find(|module| module.text_at("name") == Some(name));
    let parts = chassis.iter().chain(named("Backplane")).chain(named("Midplane"));
    let serial = parts.filter_map(|part| part.text_at("serial-number")).find(|serial| !serial.is_empty());
    map! { "RE_hw_mi" => reply.name == "multi-routing-engine-results", "serialnumber" => serial }
}

pub fn engines(reply: Option<&Element>) -> Map {
    let found = reply.map(|reply| by_engine(reply, "route-engine")).unwrap_or_default();
    let mut facts =
        map! { "2RE" => reply.map(|_| found.len() > 1), "master" => (), "RE0" => (), "RE1" => () };
    let (mut nodes, mut master_slots, mut masters) = (Map::new(), Map::new(), Vec::new());
    let first_node = found.first().and_then(|(node, _)| *node);
    for (place, (node, engine)) in found.iter().enumerate() {
        let slot = engine.text_at("slot").unwrap_or("0");
        let mastership = engine.text_at("mastership-state").unwrap_or("master");
        let mut about = map! { "mastership_state" => mastership };
        for key in ["status", "model", "last-reboot-reason"] {
            about.insert(key.replace('-', "_"), engine.text_at(key));
        }
        let is_master = mastership.to_ascii_lowercase().starts_with("master");
        // The first node is also the default one, and so is its first engine.
        for name in node.iter().copied().chain((*node == first_node).then_some("default")) {
            let mut slots = std::mem::take(nodes.slot(name)).into_map().unwrap_or_default();
            slots.insert(slot, about.clone());
            if place == 0 {
                slots.insert("default", about.clone());
            }
            nodes.insert(name, slots);
            if is_master {
                master_slots.insert(name, slot);
            }
        }
        let name = format!("RE{slot}");
        if *node == first_node && facts.get(&name).is_some_and(Value::is_nil) {
            about.insert("up_time", engine.text_at("up-time"));
            facts.insert(&name, about);
        }
        if is_master {
            masters.push(name);
        }
    }
    facts.insert("master", if masters.len() > 1 { Value::from(masters) } else { masters.pop().into() });
    facts.insert("re_info", reply.map(|_| nodes));
    facts.insert("re_master", Some(master_slots).filter(|slots| !slots.is_empty()));
    facts
}

pub fn virtual_chassis(reply: Option<&Element>) -> Map {
    let Some(reply) = reply else {
        return map! { "vc_capable" => false, "vc_mode" => (), "vc_fabric" => (), "vc_master" => () };
    };
    let ids = reply.descendants("virtual-chassis-id-information");
    let mut masters = reply.descendants("member");
    masters.retain(|member| member.text_at("member-role").is_some_and(|role| role.starts_with("Master")));
    // Where two members claim it, neither is known to be the master.
    let master = if let [only] = masters[..] { only.text_at("member-id") } else { None };
    map! {
        "vc_capable" => true,
        "vc_mode" => first(reply, "virtual-chassis-mode"),
        "vc_fabric" => ids.first().map(|id| id.attribute("style") == Some("fabric")),
        "vc_master" => master,
    }
}

/// It takes the whole reply, since an SRX outside a cluster says so with an error of its own kind.
pub fn cluster(reply: Element) -> Map {
    let is_alone = reply.child("error").is_some();
    let status = body(reply);
    let reply = status.as_ref();
    map! {
        "srx_cluster" => if is_alone { Some(false) } else { reply.map(|_| true) },
        "srx_cluster_id" => reply.and_then(|reply| reply.text_at("cluster-id")),
        "srx_cluster_redundancy_group" => reply.map(redundancy_groups),
    }
}

fn redundancy_groups(status: &Element) -> Map {
    const COLUMNS: [(&str, &str); 5] = [
        ("priority", "device-priority"),
        ("status", "redundancy-group-status"),
        ("preempt", "preempt"),
        ("failover_mode", "failover-mode"),
        ("monitor-failures", "monitor-failures"),
    ];
    let mut groups = Map::new();
    for group in status.children("redundancy-group") {
        let mut about = map! {
            "cluster_id" => group.text_at("cluster-id"),
            "failover_count" => group.text_at("redundancy-group-failover-count"),
        };
        for stats in group.children("device-stats") {
            // The nodes' values follow each other with nothing around each node.
            for (place, node) in stats.children("device-name").enumerate() {
                let cell = |tag| stats.children(tag).nth(place).map(|cell| cell.text.trim());
                about.insert(
                    node.text.trim(),
                    COLUMNS.iter().map(|(key, tag)| (*key, cell(tag))).collect::<Map>(),
                );
            }
        }
        groups.insert(group.text_at("redundancy-group-id"), about);
    }
    groups
}

pub fn personality(facts: &Map) -> Map {
    let engine =
        facts.lookup("re_info:default:default:model", ":").and_then(Value::as_str).unwrap_or_default();
    let model = text_of(facts, "model").unwrap_or_default();
    let kind = kind_of(if model == "VIRTUAL CHASSIS" { engine } else { model }, engine);
    let (personality, is_virtual) = kind.unzip();
    let style = match personality {
        Some("SWITCH") => Some("SWITCH"),
        Some("JDM") => None,
        _ => Some("CLASSIC"),
    };
    map! { "personality" => personality, "virtual" => is_virtual, "ifd_style" => style }
}

/// The personality, and whether the device is virtual.
fn kind_of(model: &str, engine: &str) -> Option<(&'static str, bool)> {
    let family: String = model.chars().take_while(char::is_ascii_alphabetic).collect();
    let digits: String =
        model[family.len()..].trim_start().chars().take_while(char::is_ascii_digit).collect();
    Some(match (family.as_str(), digits.parse::<u32>().unwrap_or(0)) {
        ("EX" | "QFX", _) => ("SWITCH", false),
        ("MX", _) if engine.contains("GNF") => ("MX-GNF", true),
        ("MX", _) => ("MX", engine == "RE-VMX"),
        ("VMX" | "VRR", _) => ("MX", true),
        ("VJX", _) => ("SRX_BRANCH", true),
        ("PTX", _) => ("PTX", engine == "RE-VIRTUAL"),
        ("SRX", 5001..) => ("SRX_HIGHEND", false),
        ("SRX", 1000..) => ("SRX_MIDRANGE", false),
        ("SRX", 100..) => ("SRX_BRANCH", false),
        ("OLIVE", _) => ("OLIVE", true),
        ("NFX", _) => ("NFX", false),
        ("ACX", _) => ("ACX", false),
        _ if model.starts_with('M') => ("M", false),
        _ if model.starts_with('T') => ("T", false),
        _ if model.contains("FIREFLY") => ("SRX_BRANCH", true),
        _ if model == "JUNOS_NODE_SLICING" => ("JDM", true),
        _ => return None,
    })
}
