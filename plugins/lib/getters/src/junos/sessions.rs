//! The state of each BGP session, in brief.

use std::collections::BTreeMap;

use proxyhost_sdk::xml::Element;
use proxyhost_sdk::{Map, Result, Value, map};

use super::bgp::{Instances, as_number, endpoint, table_name};
use super::reply::{JunosElement, rpc};
use crate::model::{Prefixes, Session};
use crate::xml::Elements;
use crate::{Device, Query, names};

pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let instances = Instances::read(device)?;
    let mut tables = Map::new();
    for instance in instances.public() {
        let peers = instances.peers(device, instance, "", |peer| {
            let (address, _) = endpoint(&peer.required("peer-address")?);
            Ok((address, peer.field("local-id"), session(peer, instance)))
        })?;
        if peers.is_empty() {
            continue;
        }
        // A session that is down does not show the router's ID.
        let router_id = peers.iter().map(|(_, id, _)| id.clone()).find(|id| !id.is_empty());
        let uptimes = uptimes(device, instance)?;
        let sessions = peers.into_iter().map(|(address, _, session)| {
            let uptime = uptimes.get(&address).copied().unwrap_or(-1);
            (address, Session { uptime, ..session })
        });
        let table =
            map! { "router_id" => router_id.unwrap_or_default(), "peers" => sessions.collect::<Map>() };
        tables.insert(table_name(instance), table);
    }
    Ok(tables.into())
}

/// The seconds since each session came up or went down.
fn uptimes(device: &mut dyn Device, instance: &str) -> Result<BTreeMap<String, i64>> {
    rpc(device, "get-bgp-summary-information", &Instances::filter(instance)?)?.read(|reply| {
        let uptimes = reply.rows("bgp-information", "bgp-peer")?.into_iter().filter_map(|peer| {
            let seconds = peer.child("elapsed-time")?.seconds()?;
            Some((names::ip_or_text(&peer.field("peer-address")), i64::from(seconds)))
        });
        Ok(uptimes.collect())
    })
}

fn session(peer: &Element, instance: &str) -> Session {
    let is_up = peer.field("peer-state") == "Established";
    let options = peer.field("bgp-option-information/bgp-options-extended");
    let unknown = Prefixes { received_prefixes: -1, accepted_prefixes: -1, sent_prefixes: -1 };
    let mut address_family = map! { "ipv4" => unknown.clone(), "ipv6" => unknown };
    for (family, table) in [("ipv4", "inet"), ("ipv6", "inet6"), ("flow", "inetflow")] {
        if is_up && let Some(rib) = main_rib(peer, instance, table) {
            let prefixes = Prefixes {
                received_prefixes: rib.count_or("received-prefix-count", -1),
                accepted_prefixes: rib.count_or("accepted-prefix-count", -1),
                sent_prefixes: rib.count_or("advertised-prefix-count", 0),
            };
            address_family.insert(family, prefixes);
        }
    }
    Session {
        local_as: as_number(peer, "local-as", 0),
        remote_as: as_number(peer, "peer-as", 0),
        remote_id: peer.field("peer-id"),
        is_up,
        is_enabled: !options.split_whitespace().any(|option| option.eq_ignore_ascii_case("shutdown")),
        description: peer.field("description"),
        uptime: -1,
        address_family,
    }
}

/// A family's table with the lowest number, as `inet.0` comes before `inet.3`. A peer of the master instance
/// also lists the tables of the VRFs that its VPN routes go to, and those do not count.
fn main_rib<'a>(peer: &'a Element, instance: &str, family: &str) -> Option<&'a Element> {
    let is_of_family = |rib: &&Element| {
        let mut parts = rib.text_at("name").unwrap_or_default().rsplit('.').skip(1);
        parts.next() == Some(family) && (instance != "master" || parts.next().is_none())
    };
    peer.children("bgp-rib").filter(is_of_family).min_by_key(|rib| rib.field("name"))
}
