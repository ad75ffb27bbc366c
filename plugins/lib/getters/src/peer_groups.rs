//! What `get_bgp_config` returns, from the groups that a config holds.

use proxyhost_sdk::{Map, Value, map};

use crate::model::{GroupConfig, NeighborConfig, branch};
use crate::{Query, names};

/// NAPALM's name for the group of the peers that are in none.
pub const NO_GROUP: &str = "_";

pub struct Group {
    pub name: String,
    pub config: GroupConfig,
    pub neighbors: Vec<(String, NeighborConfig)>,
}

impl Group {
    pub fn ungrouped(local_as: i64) -> Self {
        let config = GroupConfig { local_as, ..GroupConfig::default() };
        Self { name: NO_GROUP.into(), config, neighbors: Vec::new() }
    }
}

/// The groups and neighbours that were asked for. The shape has no VRFs, so of two with one name the first stays.
pub fn chosen(groups: Vec<Group>, query: &Query) -> Value {
    let mut found = Map::new();
    for Group { name, config, mut neighbors } in groups {
        neighbors.retain(|(address, _)| query.wants_neighbor(&names::ip_or_text(address)));
        let is_wanted = if query.group.is_empty() {
            query.neighbor_address.is_empty() || !neighbors.is_empty()
        } else {
            query.group == name
        };
        if !is_wanted {
            continue;
        }
        if !found.contains(&name) {
            found.insert(&name, config);
        }
        let members = branch(branch(&mut found, &name), "neighbors");
        for (address, neighbor) in neighbors {
            if !members.contains(&address) {
                members.insert(address, neighbor);
            }
        }
    }
    found.into()
}

/// One family's entry in a `prefix_limit`. The threshold is a percentage, and the timeout is in minutes.
pub fn prefix_limit(limit: i64, threshold: Option<i64>, timeout: Option<i64>) -> Map {
    let mut found = map! { "limit" => limit };
    for (key, value) in [("threshold", threshold), ("timeout", timeout)] {
        if let Some(value) = value {
            branch(&mut found, "teardown").insert(key, value);
        }
    }
    found
}
