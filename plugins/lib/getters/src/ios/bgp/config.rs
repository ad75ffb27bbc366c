//! `get_bgp_config`, from the section `router bgp` of the running config.

use std::collections::{HashMap, HashSet};

use proxyhost_sdk::{Map, Result, Value, map};

use crate::model::{GroupConfig, NeighborConfig, branch};
use crate::peer_groups::NO_GROUP;
use crate::scan::{self, first_word};
use crate::{Device, Query, cisco, names};

#[derive(Default)]
struct Router<'a> {
    local_as: i64,
    /// Peers and peer groups, in the config's order.
    neighbors: Vec<Neighbor<'a>>,
    places: HashMap<&'a str, usize>,
    /// The address families that use several paths.
    multipath: HashSet<&'a str>,
}

/// A peer or a peer group.
struct Neighbor<'a> {
    name: &'a str,
    /// Each line's address family, which is empty outside of one, and its words after `neighbor NAME`.
    lines: Vec<(&'a str, &'a str)>,
}

pub fn get(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let config = cisco::config::running(device)?;
    let Some(router) = Router::parse(&config) else { return Ok(Map::new().into()) };
    let wants_group = |name: &str| ["", name].contains(&query.group.as_str());
    let mut groups = Map::new();
    if wants_group(NO_GROUP) {
        groups.insert(NO_GROUP, GroupConfig { local_as: router.local_as, ..GroupConfig::default() });
    }
    for peer in &router.neighbors {
        let group = peer.value("peer-group").unwrap_or(NO_GROUP);
        if !wants_group(group) || !names::ip(peer.name).is_ok_and(|address| query.wants_neighbor(&address)) {
            continue;
        }
        if !groups.contains(group) {
            groups.insert(group, router.group(group));
        }
        branch(branch(&mut groups, group), "neighbors").insert(peer.name, peer.config(router.local_as));
    }
    Ok(groups.into())
}

impl<'a> Router<'a> {
    fn parse(config: &'a str) -> Option<Self> {
        let (local_as, lines) = cisco::config::blocks(config, "router bgp ").into_iter().next()?;
        let mut router = Self { local_as: names::as_or_unknown(local_as), ..Self::default() };
        let mut family = "";
        for line in lines {
            let (keyword, rest) = scan::split_word(line);
            match keyword {
                "address-family" => family = rest,
                "exit-address-family" => family = "",
                // NAPALM's shape has no place for a VRF, whose peers may have the addresses of others.
                _ if family.contains(" vrf ") => {}
                "neighbor" => router.add(family, rest),
                "maximum-paths" => _ = router.multipath.insert(family),
                _ => {}
            }
        }
        Some(router)
    }

    fn add(&mut self, family: &'a str, line: &'a str) {
        let (name, setting) = scan::split_word(line);
        let place = *self.places.entry(name).or_insert(self.neighbors.len());
        match self.neighbors.get_mut(place) {
            Some(neighbor) => neighbor.lines.push((family, setting)),
            None => self.neighbors.push(Neighbor { name, lines: vec![(family, setting)] }),
        }
    }

    fn group(&self, name: &str) -> GroupConfig {
        let Some(group) = self.places.get(name).map(|place| &self.neighbors[*place]) else {
            return GroupConfig { local_as: self.local_as, ..GroupConfig::default() };
        };
        let shared = group.config(self.local_as);
        GroupConfig {
            r#type: if shared.local_as == shared.remote_as { "internal" } else { "external" }.into(),
            description: shared.description,
            multihop_ttl: match group.value("ebgp-multihop") {
                None => 0,
                Some("") => 255,
                Some(ttl) => scan::number_or_unknown(ttl),
            },
            multipath: group.lines.iter().any(|(family, _)| self.multipath.contains(family)),
            local_address: shared.local_address,
            local_as: shared.local_as,
            remote_as: shared.remote_as,
            import_policy: shared.import_policy,
            export_policy: shared.export_policy,
            remove_private_as: group.value("remove-private-as").is_some(),
            prefix_limit: shared.prefix_limit,
            ..GroupConfig::default()
        }
    }
}

impl<'a> Neighbor<'a> {
    /// The family and the rest of each line that starts with `keyword`.
    fn settings(&self, keyword: &str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.lines.iter().filter_map(move |(family, line)| {
            let (first, rest) = scan::split_word(line);
            (first == keyword).then_some((*family, rest))
        })
    }

    fn value(&self, keyword: &str) -> Option<&'a str> {
        self.settings(keyword).next().map(|(_, rest)| rest)
    }

    fn route_map(&self, direction: &str) -> String {
        let mut maps = self.settings("route-map").map(|(_, rest)| scan::split_word(rest));
        maps.find(|(_, way)| *way == direction).map_or("", |(name, _)| name).into()
    }

    fn config(&self, router_as: i64) -> NeighborConfig {
        let as_of = |keyword| self.value(keyword).map(|rest| names::as_or_unknown(first_word(rest)));
        NeighborConfig {
            description: self.value("description").unwrap_or_default().into(),
            import_policy: self.route_map("in"),
            export_policy: self.route_map("out"),
            local_address: self.value("update-source").unwrap_or_default().into(),
            authentication_key: cisco::config::password(self.value("password").unwrap_or_default()).into(),
            nhs: self.value("next-hop-self").is_some(),
            route_reflector_client: self.value("route-reflector-client").is_some(),
            local_as: as_of("local-as").unwrap_or(router_as),
            remote_as: as_of("remote-as").unwrap_or(0),
            prefix_limit: self.prefix_limits(),
        }
    }

    fn prefix_limits(&self) -> Map {
        let mut limits = Map::new();
        // As in NAPALM, the first family is listed even if it has no limit.
        if let Some((family, _)) = self.lines.iter().find(|(family, _)| !family.is_empty()) {
            add_limit(&mut limits, family, "");
        }
        for (family, setting) in self.settings("maximum-prefix") {
            add_limit(&mut limits, family, setting);
        }
        limits
    }
}

/// `setting` is `LIMIT [PERCENT] [restart MINUTES | warning-only]`. What it leaves out is 0.
fn add_limit(limits: &mut Map, family: &str, setting: &str) {
    let (protocol, kind) = match scan::split_word(family) {
        ("" | "ipv4", kind) => ("inet", kind),
        ("ipv6", kind) => ("inet6", kind),
        _ => return,
    };
    let mut numbers = setting.split_whitespace().map_while(|word| word.parse::<i64>().ok());
    let (limit, threshold) = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
    let timeout = scan::count_or_unknown(setting, "restart ");
    let entry =
        map! { "limit" => limit, "teardown" => map! { "threshold" => threshold, "timeout" => timeout } };
    branch(limits, protocol).insert(if kind.is_empty() { "unicast" } else { kind }, entry);
}
