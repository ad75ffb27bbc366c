//! The peers and groups in the `router bgp` sections of EOS and FRR, which share their `neighbor` lines.

use std::collections::BTreeMap;

use proxyhost_sdk::Result;

use crate::model::{GroupConfig, NeighborConfig, branch};
use crate::peer_groups::{Group, NO_GROUP, prefix_limit};
use crate::{names, odd, scan};

/// The TTL of a bare `ebgp-multihop`.
const MOST_HOPS: i64 = 255;

/// Each section's words after `router bgp`, and its trimmed lines.
pub fn sections(config: &str) -> Vec<(Vec<&str>, Vec<&str>)> {
    let (mut found, mut is_inside) = (Vec::new(), false);
    for line in scan::lines(config).filter(|line| !line.starts_with('!')) {
        if let Some(heading) = line.strip_prefix("router bgp ") {
            found.push((scan::words(heading), Vec::new()));
            is_inside = true;
        } else if !scan::is_indented(line) {
            is_inside = false;
        } else if is_inside && let Some((_, lines)) = found.last_mut() {
            lines.push(line.trim());
        }
    }
    found
}

pub fn groups(config: &str) -> Vec<Group> {
    let mut found = Vec::new();
    for (heading, lines) in sections(config) {
        let local_as = names::as_or_unknown(heading.first().copied().unwrap_or_default());
        found.extend(resolve(subjects(&lines, local_as), local_as));
    }
    found
}

/// A peer or a group, with what the config says of it.
struct Subject<'a> {
    name: &'a str,
    is_peer: bool,
    /// The VRF that first names it. The lines of another VRF are about another peer.
    vrf: &'a str,
    local_as: i64,
    statements: Vec<Statement<'a>>,
}

struct Statement<'a> {
    is_negated: bool,
    /// The words after `address-family`, if it is in such a section.
    family: &'a str,
    /// What follows the subject's name.
    words: Vec<&'a str>,
}

fn subjects<'a>(lines: &[&'a str], router_as: i64) -> Vec<Subject<'a>> {
    let (mut found, mut places) = (Vec::<Subject>::new(), BTreeMap::new());
    let (mut vrf, mut family, mut local_as) = ("", "", router_as);
    for line in lines {
        let words = scan::words(line.strip_prefix("no ").unwrap_or(line));
        let (name, is_peer, rest) = match words[..] {
            ["vrf", name] => {
                (vrf, family, local_as) = (name, "", router_as);
                continue;
            }
            ["address-family", ..] => {
                family = line.trim_start_matches("address-family").trim();
                continue;
            }
            ["local-as", number] => {
                local_as = names::as_or_unknown(number);
                continue;
            }
            // EOS's settings for all peers.
            ["neighbor", "default", ..] => continue,
            // An unnumbered peer, on EOS and on FRR.
            ["neighbor", "interface", name, ref rest @ ..]
            | ["neighbor", name, "interface", ref rest @ ..]
                if names::ip(name).is_err() =>
            {
                (name, true, rest.strip_prefix(&["v6only"]).unwrap_or(rest))
            }
            ["neighbor", name, ref rest @ ..] => (name, names::ip(name).is_ok(), rest),
            _ => continue,
        };
        let place = *places.entry(name).or_insert(found.len());
        if place == found.len() {
            found.push(Subject { name, is_peer, vrf, local_as, statements: Vec::new() });
        }
        if found[place].vrf == vrf {
            let statement = Statement { is_negated: line.starts_with("no "), family, words: rest.to_vec() };
            found[place].statements.push(statement);
        }
    }
    found
}

/// Gives each peer the settings of its group, and then its own.
fn resolve(subjects: Vec<Subject>, router_as: i64) -> Vec<Group> {
    let (peers, declared): (Vec<_>, Vec<_>) = subjects.into_iter().partition(|subject| subject.is_peer);
    let mut groups = vec![Group::ungrouped(router_as)];
    let mut known = BTreeMap::new();
    for group in &declared {
        let settings = Settings::default().with(&group.statements);
        known.insert(group.name, (groups.len(), settings.clone()));
        groups.push(settings.into_group(group.name, group.local_as));
    }
    for peer in &peers {
        let name = peer.statements.iter().find_map(Statement::group).unwrap_or(NO_GROUP);
        if name != NO_GROUP && !known.contains_key(name) {
            known.insert(name, (groups.len(), Settings::default()));
            groups.push(Settings::default().into_group(name, router_as));
        }
        let (place, inherited) = known.get(name).cloned().unwrap_or_default();
        let config = inherited.with(&peer.statements).into_neighbor(peer.local_as);
        groups[place].neighbors.push((peer.name.into(), config));
    }
    groups
}

impl<'a> Statement<'a> {
    /// EOS has had `peer group` since 4.23.
    fn group(&self) -> Option<&'a str> {
        match self.words[..] {
            ["peer-group", name, ..] | ["peer", "group", name, ..] if !self.is_negated => Some(name),
            _ => None,
        }
    }
}

#[derive(Clone, Default)]
struct Settings {
    neighbor: NeighborConfig,
    /// `internal` or `external`, where FRR has that in place of an AS number.
    kind: String,
    multihop_ttl: i64,
    remove_private_as: bool,
}

impl Settings {
    fn with(mut self, statements: &[Statement]) -> Self {
        for statement in statements {
            if statement.is_negated {
                self.unset(&statement.words);
            } else {
                self.set(&statement.words, statement.family);
            }
        }
        self
    }

    fn set(&mut self, words: &[&str], family: &str) {
        let neighbor = &mut self.neighbor;
        match *words {
            ["remote-as", remote, ..] | ["peer-group", _, "remote-as", remote] => {
                let is_kind = ["internal", "external", "auto"].contains(&remote);
                (self.kind, neighbor.remote_as) =
                    if is_kind { (remote.into(), 0) } else { (String::new(), names::as_or_unknown(remote)) };
            }
            ["local-as", number, ..] => neighbor.local_as = names::as_or_unknown(number),
            ["description", ref text @ ..] => neighbor.description = text.join(" "),
            ["local-v4-addr" | "local-v6-addr", address] => neighbor.local_address = address.into(),
            ["update-source", source] if names::ip(source).is_ok() => neighbor.local_address = source.into(),
            ["route-map", name, "in"] => neighbor.import_policy = name.into(),
            ["route-map", name, "out"] => neighbor.export_policy = name.into(),
            ["password", .., key] => neighbor.authentication_key = key.into(),
            ["next-hop-self", ..] => neighbor.nhs = true,
            ["route-reflector-client", ..] => neighbor.route_reflector_client = true,
            ["remove-private-as" | "remove-private-AS", ..] => self.remove_private_as = true,
            ["ebgp-multihop"] => self.multihop_ttl = MOST_HOPS,
            ["ebgp-multihop", hops] => self.multihop_ttl = scan::number_or_unknown(hops),
            ["maximum-prefix", limit, ref more @ ..] => {
                odd::value(self.limit_prefixes(family, limit, more), ());
            }
            _ => {}
        }
    }

    /// From `maximum-prefix LIMIT [THRESHOLD] [restart MINUTES]`.
    fn limit_prefixes(&mut self, family: &str, limit: &str, more: &[&str]) -> Result<()> {
        let threshold = more.first().and_then(|word| word.parse().ok());
        let restart = more.iter().skip_while(|word| **word != "restart").nth(1);
        let limit = prefix_limit(scan::number(limit)?, threshold, restart.and_then(|word| word.parse().ok()));
        let (protocol, kind) = family.split_once(' ').unwrap_or((family, "unicast"));
        let protocol = match protocol {
            "" | "ipv4" => "inet",
            "ipv6" => "inet6",
            other => other,
        };
        branch(&mut self.neighbor.prefix_limit, protocol).insert(kind, limit);
        Ok(())
    }

    /// A member can turn off what its group has.
    fn unset(&mut self, words: &[&str]) {
        let neighbor = &mut self.neighbor;
        match *words {
            ["remote-as", ..] => neighbor.remote_as = 0,
            ["local-as", ..] => neighbor.local_as = 0,
            ["description", ..] => neighbor.description.clear(),
            ["local-v4-addr" | "local-v6-addr" | "update-source", ..] => neighbor.local_address.clear(),
            ["route-map", .., "in"] => neighbor.import_policy.clear(),
            ["route-map", .., "out"] => neighbor.export_policy.clear(),
            ["password", ..] => neighbor.authentication_key.clear(),
            ["next-hop-self", ..] => neighbor.nhs = false,
            ["route-reflector-client", ..] => neighbor.route_reflector_client = false,
            ["remove-private-as" | "remove-private-AS", ..] => self.remove_private_as = false,
            ["ebgp-multihop", ..] => self.multihop_ttl = 0,
            _ => {}
        }
    }

    fn into_neighbor(self, usual_as: i64) -> NeighborConfig {
        let mut neighbor = self.neighbor;
        if neighbor.local_as == 0 {
            neighbor.local_as = usual_as;
        }
        if self.kind == "internal" {
            neighbor.remote_as = neighbor.local_as;
        }
        neighbor
    }

    fn into_group(self, name: &str, usual_as: i64) -> Group {
        let shared = self.clone().into_neighbor(usual_as);
        let config = GroupConfig {
            r#type: self.kind,
            description: shared.description,
            multihop_ttl: self.multihop_ttl,
            local_address: shared.local_address,
            local_as: shared.local_as,
            remote_as: shared.remote_as,
            import_policy: shared.import_policy,
            export_policy: shared.export_policy,
            remove_private_as: self.remove_private_as,
            prefix_limit: shared.prefix_limit,
            ..GroupConfig::default()
        };
        Group { name: name.into(), config, neighbors: Vec::new() }
    }
}
