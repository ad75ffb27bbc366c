use proxyhost_sdk::{Map, Result, Value};

use super::rows::{name, number, rows, table, text};
use crate::cisco::bgp_summary::{Tables, add_peer};
use crate::fields::Fields;
use crate::model::{Prefixes, Session};
use crate::{Device, Query, ask, names, odd};

pub const SUMMARY: &str = "show bgp all summary vrf all";
/// For [`ask::unless`]. The command does not exist until the feature is on.
pub const BGP_IS_OFF: &[&str] = &["invalid command", "syntax error", "not running", "not enabled"];

pub fn neighbors(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let mut tables = Tables::default();
    if let Some(reply) = ask::unless(BGP_IS_OFF, ask::json(device, SUMMARY))? {
        reply
            .read(|reply| odd::rows(table(reply, "vrf")?.into_iter().map(|vrf| add_vrf(&mut tables, vrf))))?;
    }
    Ok(tables.0.into())
}

fn add_vrf(tables: &mut Tables, vrf: &Value) -> Result<()> {
    let peers = tables.peers(table_name(&name(vrf, "vrf-name-out")?), &text(vrf, "vrf-router-id"));
    let local_as = text(vrf, "vrf-local-as");
    for family in rows(vrf, "af").into_iter().flat_map(|family| rows(family, "saf")) {
        let label = family_name(family.optional("af-name"));
        for row in rows(family, "neighbor") {
            odd::value(add_neighbor(peers, row, &local_as, &label), ());
        }
    }
    Ok(())
}

fn add_neighbor(peers: &mut Map, row: &Value, local_as: &str, family: &str) -> Result<()> {
    let address = names::ip(&text(row, "neighborid"))?;
    let state = text(row, "state");
    let session = Session {
        local_as: names::as_or_unknown(local_as),
        remote_as: names::as_or_unknown(&text(row, "neighboras")),
        // As in NAPALM: the summary does not show the peer's router ID.
        remote_id: address.clone(),
        is_up: state == "Established",
        is_enabled: !state.contains("Shut") && !state.contains("Admin"),
        uptime: -1,
        ..Session::default()
    };
    add_peer(peers, &address, session, family, received(number(row, "prefixreceived", -1)));
    Ok(())
}

pub fn table_name(vrf: &str) -> &str {
    if vrf == "default" { "global" } else { vrf }
}

/// `ipv4` for `IPv4 Unicast`, and `l2vpn` for `L2VPN EVPN`. Rarer families keep their second word.
pub fn family_name(shown: &str) -> String {
    let name = shown.trim().to_ascii_lowercase();
    name.trim_end_matches(" unicast").trim_end_matches(" evpn").to_owned()
}

/// The summary has only this one of the three counts.
pub fn received(count: i64) -> Prefixes {
    Prefixes { received_prefixes: count, accepted_prefixes: -1, sent_prefixes: -1 }
}
