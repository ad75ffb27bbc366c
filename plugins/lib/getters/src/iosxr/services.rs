//! NTP, SNMP and accounts.

use proxyhost_sdk::{Map, Result, Value};

use super::node::{Node, look_up};
use super::yang::Filter;
use super::{Router, Subject};
use crate::Query;
use crate::model::{Community, NtpStats, Snmp, User};

const NTP_CONFIG: Subject = Subject {
    agent: "<Configuration><NTP></NTP></Configuration>",
    yang: &[Filter("ip-ntp-cfg", "ntp/peer-vrfs", "<peer-vrf/>")],
};
const NTP_STATE: Subject = Subject {
    agent: "<Operational><NTP><NodeTable></NodeTable></NTP></Operational>",
    yang: &[Filter("ip-ntp-oper", "ntp/nodes/node/associations/peer-summary-info", "<peer-info-common/>")],
};
const SNMP: Subject = Subject {
    agent: "<Configuration><SNMP></SNMP></Configuration>",
    yang: &[Filter("snmp-agent-cfg", "snmp", "<administration/><system/>")],
};
const USERS: Subject = Subject {
    agent: "<Configuration><AAA></AAA></Configuration>",
    yang: &[Filter(
        "aaa-lib-cfg",
        "aaa",
        "<usernames xmlns=\"http://cisco.com/ns/yang/Cisco-IOS-XR-aaa-locald-cfg\"><username/></usernames>",
    )],
};

/// The levels of IOS that NAPALM gives for XR's groups.
const LEVELS: [(&str, i64); 5] =
    [("root-system", 15), ("root-lr", 15), ("operator", 5), ("sysadmin", 1), ("serviceadmin", 1)];

pub fn ntp_peers(router: &mut Router, _query: &Query) -> Result<Value> {
    ntp_addresses(router, "peer")
}

pub fn ntp_servers(router: &mut Router, _query: &Query) -> Result<Value> {
    ntp_addresses(router, "server")
}

fn ntp_addresses(router: &mut Router, role: &str) -> Result<Value> {
    let trees = router.get(&NTP_CONFIG)?;
    let mut addresses = Map::new();
    for row in trees.root().all("ntp/*/peer-vrf/*/peer-ipv4|peer-ipv6") {
        let address = row.text("address-ipv4|address-ipv6");
        if row.is("peer-type-ipv4|peer-type-ipv6/peer-type", role) && !address.is_empty() {
            addresses.insert(address, Map::new());
        }
    }
    Ok(addresses.into())
}

pub fn ntp_stats(router: &mut Router, _query: &Query) -> Result<Value> {
    let trees = router.get(&NTP_STATE)?;
    let summaries = trees.root().items("ntp/*/node/associations/peer-summary-info");
    let mut peers: Vec<_> =
        summaries.into_iter().filter_map(|summary| summary.one("peer-info-common")).collect();
    // Each line card follows the route processor, and lists it under this name.
    peers.retain(|peer| peer.text("address") != "DLRSC node");
    let stats = |peer: Node| NtpStats {
        remote: peer.string("address"),
        referenceid: peer.string("reference-id"),
        synchronized: peer.is("is-sys-peer", "true"),
        stratum: peer.number("stratum", 0),
        hostpoll: peer.number("host-poll", 0),
        reachability: peer.number("reachability", 0),
        delay: peer.float("delay").unwrap_or(-1.0),
        offset: peer.float("offset").unwrap_or(-1.0),
        jitter: peer.float("dispersion").unwrap_or(-1.0),
        ..NtpStats::default()
    };
    Ok(peers.into_iter().map(stats).collect())
}

pub fn snmp(router: &mut Router, _query: &Query) -> Result<Value> {
    let trees = router.get(&SNMP)?;
    let root = trees.root();
    let community = |row: Node| {
        let acl = row.one("v6-access-list").or(row.one("v4-access-list|access-list"));
        // That is how XR spells it.
        let mode = look_up(&[("read-only", "ro"), ("read-write", "rw")], row.text("priviledge"));
        Community { acl: acl.map_or("", Node::value).into(), mode: mode.unwrap_or_default().into() }
    };
    let communities = root.all("snmp/administration/*/default-community").into_iter();
    let snmp = Snmp {
        chassis_id: root.string("snmp/system/chassis-id"),
        community: communities.map(|row| (row.text("community-name"), community(row))).collect(),
        contact: root.string("snmp/system/contact"),
        location: root.string("snmp/system/location"),
    };
    Ok(snmp.into())
}

pub fn users(router: &mut Router, _query: &Query) -> Result<Value> {
    let trees = router.get(&USERS)?;
    let mut users = Map::new();
    for row in trees.root().all("aaa/*/username") {
        let groups = row.all("*/usergroup-under-username/name");
        let level = groups.into_iter().filter_map(|group| look_up(&LEVELS, group.value())).max();
        let password = row.one("password/password").or(row.one("password")).map_or("", Node::value);
        let user = User { level: level.unwrap_or(0), password: password.into(), sshkeys: Vec::new() };
        users.insert(row.text("name"), user);
    }
    Ok(users.into())
}
