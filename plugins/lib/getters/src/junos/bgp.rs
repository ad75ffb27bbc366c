use proxyhost_sdk::xml::{Element, escape};
use proxyhost_sdk::{Result, Value};

use super::reply::{JunosElement, rpc};
use crate::model::{Peer, peers_by_table};
use crate::xml::Elements;
use crate::{Device, Query, ask, names, scan};

pub fn detail(device: &mut dyn Device, query: &Query) -> Result<Value> {
    // Older releases do not say which instance a peer is in, so each instance is asked in turn.
    let instances: Vec<String> = rpc(device, "get-instance-information", "")?.read(|reply| {
        reply
            .first("instance-information")?
            .children("instance-core")
            .map(|core| core.required("instance-name"))
            .collect()
    })?;
    let mut peers = Vec::new();
    for instance in instances.iter().filter(|name| !name.starts_with("__")) {
        let mut filter = format!("<instance>{}</instance>", escape(instance)?);
        if !query.neighbor_address.is_empty() {
            filter += &format!("<neighbor-address>{}</neighbor-address>", query.neighbor_address);
        }
        let reply = ask::unless(&["not running"], rpc(device, "get-bgp-neighbor-information", &filter))?;
        let Some(reply) = reply else { continue };
        reply.read(|reply| {
            for entry in reply.rows("bgp-information", "bgp-peer")? {
                // An instance's name is matched as a prefix, so `blue` also gives the peers of `blue2`.
                let home = entry.field("peer-cfg-rti");
                if home == *instance || !instances.contains(&home) {
                    peers.push(peer(entry, if instance == "master" { "global" } else { instance })?);
                }
            }
            Ok(())
        })?;
    }
    Ok(peers_by_table(peers))
}

/// From `ADDRESS+PORT`. A session that is down shows no port.
fn endpoint(text: &str) -> Result<(String, i64)> {
    let (address, port) = text.split_once('+').unwrap_or((text, "179"));
    Ok((names::ip_or_text(address), scan::number(port)?))
}

fn peer(entry: &Element, routing_table: &str) -> Result<Peer> {
    let options = entry.field("bgp-option-information/bgp-options");
    let has = |option| options.split_whitespace().any(|word| word == option);
    let sum = |table, count| {
        entry
            .children(table)
            .try_fold(0_i64, |sum, row| row.number_or(count, 0).map(|n| sum.saturating_add(n)))
    };
    let prefixes = |count| if entry.find("bgp-rib").is_some() { sum("bgp-rib", count) } else { Ok(-1) };

    let state = entry.required("peer-state")?;
    let remote_as = names::as_number(&entry.required("peer-as")?)?;
    let (local_address, local_port) = endpoint(&entry.field("local-address"))?;
    let (remote_address, remote_port) = endpoint(&entry.required("peer-address")?)?;
    let keepalive = entry.number_or("keepalive-interval", 0)?;
    Ok(Peer {
        up: state == "Established",
        local_as: entry.required("local-as").map_or(Ok(0), |number| names::as_number(&number))?,
        remote_as,
        router_id: entry.field("peer-id"),
        routing_table: routing_table.into(),
        local_address,
        // NAPALM's reading, as is that of `local_as_prepend`.
        local_address_configured: has("AddressFamily"),
        local_port,
        remote_address,
        remote_port,
        multihop: has("Multihop"),
        multipath: has("Multipath"),
        remove_private_as: has("RemovePrivateAS"),
        import_policy: entry.field("bgp-option-information/import-policy"),
        export_policy: entry.field("bgp-option-information/export-policy"),
        input_messages: entry.number_or("input-messages", -1)?,
        output_messages: entry.number_or("output-messages", -1)?,
        input_updates: entry.number_or("input-updates", -1)?,
        output_updates: entry.number_or("output-updates", -1)?,
        messages_queued_out: sum("bgp-output-queue", "count")?,
        connection_state: state,
        previous_connection_state: entry.field("last-state"),
        last_event: entry.field("last-event"),
        suppress_4byte_as: names::as_number(&entry.field("peer-4byte-as-capability-advertised"))
            != Ok(remote_as),
        local_as_prepend: entry.find("peer-addpath-not-supported").is_some(),
        holdtime: entry.number_or("active-holdtime", 0)?,
        configured_holdtime: entry.number_or("bgp-option-information/holdtime", 0)?,
        keepalive,
        configured_keepalive: keepalive,
        active_prefix_count: prefixes("active-prefix-count")?,
        received_prefix_count: prefixes("received-prefix-count")?,
        accepted_prefix_count: prefixes("accepted-prefix-count")?,
        suppressed_prefix_count: prefixes("suppressed-prefix-count")?,
        advertised_prefix_count: prefixes("advertised-prefix-count")?,
        flap_count: entry.number_or("flap-count", 0)?,
    })
}
