use proxyhost_sdk::{Map, Result, Value};

use super::rows::{measure, name, number, rows, table, text};
use crate::model::NtpStats;
use crate::{Device, Query, ask, names, odd};

/// For [`ask::unless`].
pub const NTP_IS_OFF: &[&str] = &["invalid command", "not enabled", "no ntp peer"];

pub fn peers(device: &mut dyn Device, _: &Query) -> Result<Value> {
    with_role(device, "Peer")
}

pub fn servers(device: &mut dyn Device, _: &Query) -> Result<Value> {
    with_role(device, "Server")
}

fn with_role(device: &mut dyn Device, role: &str) -> Result<Value> {
    let Some(reply) = ask::unless(NTP_IS_OFF, ask::json(device, "show ntp peers"))? else {
        return Ok(Map::new().into());
    };
    let addresses = reply.read(|reply| {
        let chosen =
            table(reply, "peers")?.into_iter().filter(|row| text(row, "serv_peer").starts_with(role));
        odd::rows(chosen.map(|row| name(row, "PeerIPAddress")))
    })?;
    Ok(addresses.iter().map(|address| (names::ip_or_text(address), Map::new())).collect::<Map>().into())
}

pub fn stats(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let Some(reply) = ask::unless(NTP_IS_OFF, ask::json(device, "show ntp peer-status"))? else {
        return Ok(Value::List(Vec::new()));
    };
    reply.read(|reply| {
        // With no peers, the count stands alone.
        let has_count = reply.get("totalpeers").is_some();
        let peers = if has_count { rows(reply, "peersstatus") } else { table(reply, "peersstatus")? };
        Ok(odd::rows(peers.into_iter().map(association))?.into())
    })
}

fn association(row: &Value) -> Result<NtpStats> {
    let remote = names::ip_or_text(&name(row, "remote")?);
    Ok(NtpStats {
        // As in NAPALM: the table does not show what the peer follows.
        referenceid: remote.clone(),
        remote,
        synchronized: text(row, "syncmode") == "*",
        stratum: number(row, "st", -1),
        hostpoll: number(row, "poll", -1),
        reachability: number(row, "reach", -1),
        delay: measure(row, "delay").unwrap_or(-1.0),
        ..NtpStats::default()
    })
}
