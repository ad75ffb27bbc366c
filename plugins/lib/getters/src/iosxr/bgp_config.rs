//! BGP's groups and peers as they are configured, in the default instance and VRF.

use proxyhost_sdk::{Map, Result, Value, map};

use super::node::Node;
use super::yang::Filter;
use super::{Router, Subject};
use crate::model::{GroupConfig, NeighborConfig, branch};
use crate::{Query, names, odd};

const CONFIG: Subject = Subject {
    agent: "<Configuration><BGP><Instance><Naming><InstanceName>default</InstanceName></Naming></Instance></BGP>\
        </Configuration>",
    yang: &[Filter("ipv4-bgp-cfg", "bgp/instance", "<instance-name>default</instance-name>")],
};
const LOCAL_ADDRESS: &str = "local-address/local-ip-address";

pub fn get(router: &mut Router, query: &Query) -> Result<Value> {
    router.get(&CONFIG)?.read(|root| {
        let Some(high) = root.one("bgp/instance/instance-as") else { return Ok(Map::new().into()) };
        let own_as = as_number(high.number("as", 0), high.number("four-byte-as/as", 0));
        let rows = |name| high.all(&format!("four-byte-as/default-vrf/bgp-entity/*/{name}"));
        let addressed =
            rows("neighbor").into_iter().map(|row| Ok((names::ip(&row.address("neighbor-address"))?, row)));
        let mut members = Map::new();
        for (address, row) in odd::part(addressed) {
            if query.wants_neighbor(&address) {
                branch(&mut members, row.text("neighbor-group-add-member"))
                    .insert(address, neighbor(row, own_as));
            }
        }
        let mut members_of = |name: &str| members.remove(name).and_then(Value::into_map).unwrap_or_default();
        let ungrouped = GroupConfig { local_as: own_as, neighbors: members_of(""), ..GroupConfig::default() };
        let mut groups = Map::new();
        for row in rows("neighbor-group") {
            let name = row.text("neighbor-group-name");
            if query.group.is_empty() || query.group == name {
                groups.insert(name, GroupConfig { neighbors: members_of(name), ..group(row, own_as) });
            }
        }
        groups.insert("_", ungrouped);
        Ok(groups.into())
    })
}

/// The high half is 0 unless the number was written with a dot.
fn as_number(high: i64, low: i64) -> i64 {
    if high < 0 || low < 0 { -1 } else { high.saturating_mul(65_536).saturating_add(low) }
}

fn configured_as(row: Node, name: &str, absent: i64) -> i64 {
    match row.one(name).map(|halves| as_number(halves.number("as-xx", 0), halves.number("as-yy", 0))) {
        None | Some(0) => absent,
        Some(number) => number,
    }
}

fn neighbor(row: Node, own_as: i64) -> NeighborConfig {
    let of_family = |name| format!("*/neighbor-af/{name}");
    let key = row.one("password/password/password").or(row.one("password/password"));
    NeighborConfig {
        description: row.string("description"),
        import_policy: row.string(&of_family("route-policy-in")),
        export_policy: row.string(&of_family("route-policy-out")),
        local_address: row.address(LOCAL_ADDRESS),
        authentication_key: key.map_or("", Node::value).into(),
        nhs: row.flag(&of_family("next-hop-self")),
        route_reflector_client: row.flag(&of_family("route-reflector-client")),
        local_as: configured_as(row, "local-as", own_as),
        remote_as: configured_as(row, "remote-as", 0),
        prefix_limit: row.one("*/neighbor-af").map(prefix_limit).unwrap_or_default(),
    }
}

fn group(row: Node, own_as: i64) -> GroupConfig {
    let of_family = |name| format!("*/neighbor-group-af/{name}");
    let limited = row.all("*/neighbor-group-af").into_iter().find(|it| it.one("maximum-prefixes").is_some());
    GroupConfig {
        // NAPALM gives these two for every group.
        r#type: "external".into(),
        remove_private_as: true,
        description: row.string("description"),
        multihop_ttl: row.number("ebgp-multihop/max-hop-count", 0),
        multipath: row.flag(&of_family("multipath")),
        local_address: row.address(LOCAL_ADDRESS),
        local_as: configured_as(row, "local-as", own_as),
        remote_as: configured_as(row, "remote-as", 0),
        import_policy: row.string(&of_family("route-policy-in")),
        export_policy: row.string(&of_family("route-policy-out")),
        prefix_limit: limited.map(prefix_limit).unwrap_or_default(),
        ..GroupConfig::default()
    }
}

fn prefix_limit(family: Node) -> Map {
    let name = family.text("af-name").to_ascii_lowercase();
    let (protocol, kind) = match name.split_at_checked("ipv4".len()) {
        Some(("ipv4", kind)) => ("inet", kind),
        Some(("ipv6", kind)) => ("inet6", kind),
        _ => return Map::new(),
    };
    let setting = |name| family.number(&format!("maximum-prefixes/{name}"), 0);
    let teardown =
        map! { "threshold" => setting("warning-percentage"), "timeout" => setting("restart-time") };
    let limit = map! { "limit" => setting("prefix-limit"), "teardown" => teardown };
    map! { protocol => map! { kind.trim_start_matches('-') => limit } }
}
