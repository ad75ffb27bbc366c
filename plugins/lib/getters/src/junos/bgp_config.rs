use std::collections::BTreeSet;

use proxyhost_sdk::xml::Element;
use proxyhost_sdk::{Map, Result, Value};

use super::bgp::as_number;
use super::reply::configured;
use crate::model::{GroupConfig, NeighborConfig, branch};
use crate::peer_groups::{self, Group};
use crate::xml::Elements;
use crate::{Device, Query, names, odd};

/// The TTL of a bare `multihop`.
const USUAL_HOPS: i64 = 64;

pub fn get(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let system_as = configured(device, query, "routing-options/autonomous-system", |found| {
        Ok(found.first().map_or(0, |system| as_number(system, "as-number", 0)))
    })?;
    let self_policies = configured(device, query, "policy-options/policy-statement", |policies| {
        let sets_self = |policy: &&&Element| {
            policy.find("then/next-hop/self").is_some() || policy.find("term/then/next-hop/self").is_some()
        };
        Ok(policies.iter().filter(sets_self).map(|policy| policy.field("name")).collect())
    })?;
    let mut groups = configured(device, query, "protocols/bgp/group", |groups| {
        odd::rows(groups.iter().map(|entry| group(entry, system_as, &self_policies)))
    })?;
    if system_as != 0 || !groups.is_empty() {
        groups.insert(0, Group::ungrouped(system_as));
    }
    Ok(peer_groups::chosen(groups, query))
}

/// `self_policies` names the policies that set the next hop to `self`.
fn group(entry: &Element, system_as: i64, self_policies: &BTreeSet<String>) -> Result<Group> {
    let config = GroupConfig {
        r#type: entry.field("type"),
        description: entry.field("description"),
        apply_groups: entry.fields("apply-groups"),
        multihop_ttl: entry.child("multihop").map_or(0, |multihop| multihop.count_or("ttl", USUAL_HOPS)),
        multipath: entry.child("multipath").is_some(),
        local_address: names::ip_or_text(&entry.field("local-address")),
        local_as: as_number(entry, "local-as/as-number", system_as),
        remote_as: as_number(entry, "peer-as", 0),
        import_policy: entry.fields("import").join(" "),
        export_policy: entry.fields("export").join(" "),
        remove_private_as: entry.child("remove-private").is_some(),
        prefix_limit: prefix_limits(entry),
        neighbors: Map::new(),
    };
    let is_cluster = entry.child("cluster").is_some();
    // As in NAPALM, a peer shows only its own policies and limits.
    let neighbors = entry.children("neighbor").map(|peer| {
        let exports = peer.fields("export");
        let neighbor = NeighborConfig {
            description: peer.field("description"),
            import_policy: peer.fields("import").join(" "),
            export_policy: exports.join(" "),
            local_address: names::ip_or_text(&peer.field("local-address")),
            authentication_key: peer.field("authentication-key"),
            nhs: exports.iter().any(|policy| self_policies.contains(policy)),
            route_reflector_client: is_cluster || peer.child("cluster").is_some(),
            local_as: as_number(peer, "local-as/as-number", config.local_as),
            remote_as: as_number(peer, "peer-as", config.remote_as),
            prefix_limit: prefix_limits(peer),
        };
        Ok((names::ip_or_text(&peer.required("name")?), neighbor))
    });
    let neighbors = odd::part(neighbors);
    Ok(Group { name: entry.required("name")?, config, neighbors })
}

fn prefix_limits(entry: &Element) -> Map {
    let mut limits = Map::new();
    for family in ["inet", "inet6"] {
        for kind in ["unicast", "flow"] {
            let Some(limit) = entry.find(&format!("family/{family}/{kind}/prefix-limit")) else { continue };
            let setting = |path| limit.find(path).map(|_| limit.count_or(path, -1));
            let found = peer_groups::prefix_limit(
                limit.count_or("maximum", -1),
                setting("teardown/limit-threshold"),
                setting("teardown/idle-timeout/timeout"),
            );
            branch(&mut limits, family).insert(kind, found);
        }
    }
    limits
}
