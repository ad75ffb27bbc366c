//! The state of BGP's peers, in the default instance.

use std::collections::BTreeSet;

use proxyhost_sdk::{Map, Result, Value, map, xml};

use super::node::{Node, look_up, same};
use super::yang::{self, Filter};
use super::{Router, Trees, Via, agent, nest};
use crate::model::{Peer, Prefixes, Session, append};
use crate::{Query, names, odd};

const ALL_VRFS: Filter = Filter(
    "ipv4-bgp-oper",
    "bgp/instances/instance",
    "<instance-name>default</instance-name><instance-active>\
     <default-vrf><global-process-info/><neighbors/></default-vrf>\
     <vrfs><vrf><vrf-name/><global-process-info/><neighbors/></vrf></vrfs></instance-active>",
);
const INSTANCE: &str = "<Naming><InstanceName>default</InstanceName></Naming>";
const ACTIVE: &str = "bgp/*/instance/instance-active";

/// The agent is asked for each VRF by its name, since the whole instance holds every route.
fn vrf_names(router: &mut Router) -> Result<Vec<String>> {
    let request = nest(
        "Operational/BGP/ConfigInstanceTable/ConfigInstance",
        &format!("{INSTANCE}<ConfigInstanceVRFTable></ConfigInstanceVRFTable>"),
    );
    let trees = agent::get(router.device, &request)?;
    let names = trees.root().all("bgp/*/config-instance/*/config-vrf/vrf-name");
    // A name goes back to the router in the next request.
    Ok(odd::part(names.into_iter().map(|name| xml::escape(name.value()).map(|_| name.value().to_owned()))))
}

fn ask_agent(router: &mut Router, selection: &str) -> Result<Trees> {
    agent::get(
        router.device,
        &nest("Operational/BGP/InstanceTable/Instance", &format!("{INSTANCE}{selection}")),
    )
}

fn select_vrf(name: &str) -> Result<String> {
    let inner = format!("<Naming>{}</Naming><GlobalProcessInfo/><NeighborTable/>", xml::escape(name)?);
    Ok(nest("InstanceActive/VRFTable/VRF", &inner))
}

/// Each VRF of a reply, with its name.
fn vrfs(root: Node<'_>) -> Vec<(&str, Node<'_>)> {
    let default = root.all(&format!("{ACTIVE}/default-vrf")).into_iter().map(|vrf| ("default", vrf));
    let others = root.all(&format!("{ACTIVE}/vrf-table|vrfs/vrf"));
    default.chain(others.into_iter().map(|vrf| (vrf.text("vrf-name"), vrf))).collect()
}

fn table_name(vrf: &str) -> &str {
    if vrf == "default" { "global" } else { vrf }
}

fn neighbors(vrf: Node<'_>) -> Vec<(String, Node<'_>)> {
    let rows = vrf.all("neighbor-table|neighbors/neighbor").into_iter();
    odd::part(rows.map(|row| Ok((names::ip(&row.address("neighbor-address"))?, row))))
}

/// NAPALM gives one address family for each peer. That of the session's own address comes first.
fn family(neighbor: Node<'_>) -> Option<Node<'_>> {
    let own = neighbor.text("connection-remote-address/afi");
    let mut families = neighbor.items("af-data");
    families.retain(|family| family.children().next().is_some());
    families.iter().find(|family| family.is("af-name", own)).or(families.first()).copied()
}

fn prefixes(family: Option<Node>) -> Prefixes {
    let count = |name| family.map_or(0, |family| family.number(name, 0));
    let (accepted, denied) = (count("prefixes-accepted"), count("prefixes-denied"));
    Prefixes {
        received_prefixes: if accepted < 0 || denied < 0 { -1 } else { accepted.saturating_add(denied) },
        accepted_prefixes: accepted,
        sent_prefixes: count("prefixes-advertised"),
    }
}

pub fn summary(router: &mut Router, _query: &Query) -> Result<Value> {
    let mut tables = map! { "global" => map! { "peers" => Map::new(), "router_id" => "" } };
    if router.via == Via::Netconf {
        for (name, vrf) in vrfs(yang::get(router.device, &[ALL_VRFS])?.root()) {
            tables.insert(table_name(name), sessions(vrf));
        }
        return Ok(tables.into());
    }
    let default =
        nest("InstanceActive/DefaultVRF", "<GlobalProcessInfo></GlobalProcessInfo><NeighborTable/>");
    let mut selections = vec![("global".to_owned(), default)];
    for name in vrf_names(router)? {
        selections.push((table_name(&name).to_owned(), select_vrf(&name)?));
    }
    for (name, selection) in selections {
        if let Some((_, vrf)) = vrfs(ask_agent(router, &selection)?.root()).first() {
            tables.insert(name, sessions(*vrf));
        }
    }
    Ok(tables.into())
}

fn sessions(vrf: Node) -> Map {
    let peers: Map = neighbors(vrf).into_iter().map(|(address, row)| (address, session(row))).collect();
    map! { "peers" => peers, "router_id" => vrf.text("global-process-info/vrf/router-id") }
}

fn session(neighbor: Node) -> Session {
    let is_up = neighbor.is("connection-state", "bgp-st-estab");
    let family = family(neighbor);
    let named = family.map(|family| family.text("af-name")).filter(|name| !name.is_empty());
    let name = named.unwrap_or(neighbor.text("connection-remote-address/afi")).to_ascii_lowercase();
    Session {
        local_as: neighbor.number("local-as", 0),
        remote_as: neighbor.number("remote-as", 0),
        remote_id: neighbor.string("router-id"),
        is_up,
        is_enabled: !neighbor.is("is-administratively-shut-down", "true"),
        description: neighbor.string("description"),
        uptime: if is_up { neighbor.number("connection-established-time", -1) } else { -1 },
        address_family: map! { name => prefixes(family) },
    }
}

pub fn detail(router: &mut Router, query: &Query) -> Result<Value> {
    let trees = if router.via == Via::Netconf {
        yang::get(router.device, &[ALL_VRFS])?
    } else {
        let names: BTreeSet<_> = vrf_names(router)?.into_iter().chain(["default".to_owned()]).collect();
        let selections = names.iter().map(|name| select_vrf(name)).collect::<Result<String>>()?;
        ask_agent(router, &selections)?
    };
    trees.read(|root| {
        let mut tables = map! { "global" => Map::new() };
        for (name, vrf) in vrfs(root) {
            let mut by_as = Map::new();
            for (address, row) in neighbors(vrf) {
                if query.wants_neighbor(&address) {
                    let peer = Peer { routing_table: name.into(), remote_address: address, ..peer(row, vrf) };
                    append(&mut by_as, peer.remote_as.into(), peer.into());
                }
            }
            tables.insert(table_name(name), by_as);
        }
        Ok(tables.into())
    })
}

fn peer(neighbor: Node, vrf: Node) -> Peer {
    let family = family(neighbor);
    let prefixes = prefixes(family);
    let number = |name| neighbor.number(name, 0);
    let is_true = |name| neighbor.is(name, "true");
    let of_family = |name| family.map_or("", |family| family.text(name));
    // A session that is down has agreed on no timers.
    let timer = |name: &str| match neighbor.number(name, 0) {
        0 => vrf.number(&format!("global-process-info/vrf/{name}"), 0),
        agreed => agreed,
    };
    Peer {
        up: neighbor.is("connection-state", "bgp-st-estab"),
        local_as: number("local-as"),
        remote_as: number("remote-as"),
        router_id: neighbor.address("router-id"),
        local_address: neighbor.address("connection-local-address"),
        local_address_configured: is_true("is-local-address-configured"),
        local_port: number("connection-local-port"),
        remote_port: number("connection-remote-port"),
        multihop: is_true("is-external-neighbor-not-directly-connected"),
        multipath: of_family("selective-multipath-eligible") == "true",
        remove_private_as: of_family("remove-private-as-from-updates") == "true",
        import_policy: of_family("route-policy-in").into(),
        export_policy: of_family("route-policy-out").into(),
        // Older releases misspell it.
        input_messages: number("messages-received|messges-received"),
        output_messages: number("messages-sent"),
        messages_queued_out: number("messages-queued-out"),
        connection_state: state(neighbor.text("connection-state")),
        previous_connection_state: previous_state(neighbor.text("previous-connection-state")).into(),
        suppress_4byte_as: is_true("suppress4-byte-as"),
        local_as_prepend: !is_true("local-as-no-prepend"),
        holdtime: timer("hold-time"),
        configured_holdtime: number("configured-hold-time"),
        keepalive: timer("keep-alive-time"),
        configured_keepalive: number("configured-keepalive"),
        active_prefix_count: family.map_or(0, |family| family.number("number-of-bestpaths", 0)),
        received_prefix_count: prefixes.received_prefixes,
        accepted_prefix_count: prefixes.accepted_prefixes,
        suppressed_prefix_count: family.map_or(0, |family| family.number("prefixes-denied", 0)),
        advertised_prefix_count: prefixes.sent_prefixes,
        flap_count: number("connection-down-count"),
        ..Peer::default()
    }
}

/// `Idle` for `BGP_ST_IDLE`.
fn state(value: &str) -> String {
    if same(value, "bgp-st-estab") {
        return "Established".into();
    }
    let value = value.to_ascii_lowercase();
    let words = value.trim_start_matches("bgp_st_").trim_start_matches("bgp-st-").split_inclusive(['-', '_']);
    let capitalized = |word: &str| {
        let (first, rest) = word.split_at_checked(1).unwrap_or(("", word));
        first.to_ascii_uppercase() + rest
    };
    words.map(capitalized).collect()
}

fn previous_state(code: &str) -> &'static str {
    const STATES: [(&str, &str); 7] = [
        ("0", "Unknown"),
        ("1", "Idle"),
        ("2", "Connect"),
        ("3", "OpenSent"),
        ("4", "OpenConfirm"),
        ("5", "Active"),
        ("6", "Established"),
    ];
    look_up(&STATES, code).unwrap_or_default()
}
