//! The details of each BGP session, and the way to the sessions of each routing instance.

use std::collections::BTreeSet;

use proxyhost_sdk::xml::{Element, escape};
use proxyhost_sdk::{Result, Value};

use super::reply::{JunosElement, rpc};
use crate::model::{Peer, peers_by_table};
use crate::xml::Elements;
use crate::{Device, Query, ask, names, odd, scan};

/// Older releases do not say which instance a peer is in, so each instance is asked in turn.
pub struct Instances(BTreeSet<String>);

impl Instances {
    pub fn read(device: &mut dyn Device) -> Result<Self> {
        rpc(device, "get-instance-information", "")?.read(|reply| {
            let cores = reply.first("instance-information")?.children("instance-core");
            // A name goes back to the device in the next request.
            let name =
                |core: &Element| core.required("instance-name").and_then(|name| escape(&name).map(|_| name));
            Ok(Self(odd::rows(cores.map(name))?.into_iter().collect()))
        })
    }

    /// All but those that Junos keeps for itself.
    pub fn public(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str).filter(|name| !name.starts_with("__"))
    }

    pub fn filter(instance: &str) -> Result<String> {
        Ok(format!("<instance>{}</instance>", escape(instance)?))
    }

    /// What `read` makes of each peer of an instance, or of the one at `address`.
    pub fn peers<T>(
        &self,
        device: &mut dyn Device,
        instance: &str,
        address: &str,
        read: impl Fn(&Element) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut filter = Self::filter(instance)?;
        if !address.is_empty() {
            filter += &format!("<neighbor-address>{address}</neighbor-address>");
        }
        let reply = ask::unless(&["not running"], rpc(device, "get-bgp-neighbor-information", &filter))?;
        let Some(reply) = reply else { return Ok(Vec::new()) };
        // An instance's name is matched as a prefix, so `blue` also gives the peers of `blue2`.
        let is_here = |peer: &&Element| {
            let home = peer.field("peer-cfg-rti");
            home == instance || !self.0.contains(&home)
        };
        reply.read(|reply| {
            Ok(odd::part(reply.rows("bgp-information", "bgp-peer")?.into_iter().filter(is_here).map(read)))
        })
    }
}

/// NAPALM's name for an instance.
pub fn table_name(instance: &str) -> &str {
    if instance == "master" { "global" } else { instance }
}

/// From `ADDRESS+PORT`. A session that is down shows no port.
pub fn endpoint(text: &str) -> (String, i64) {
    let (address, port) = text.split_once('+').unwrap_or((text, "179"));
    (names::ip_or_text(address), scan::number_or_unknown(port))
}

pub fn as_number(entry: &Element, path: &str, default: i64) -> i64 {
    entry.text_at(path).map_or(default, names::as_or_unknown)
}

pub fn detail(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let instances = Instances::read(device)?;
    let mut peers = Vec::new();
    for instance in instances.public() {
        let read = |entry: &Element| peer(entry, table_name(instance));
        peers.extend(instances.peers(device, instance, &query.neighbor_address, read)?);
    }
    Ok(peers_by_table(peers))
}

fn peer(entry: &Element, routing_table: &str) -> Result<Peer> {
    let options = entry.field("bgp-option-information/bgp-options");
    let has = |option| options.split_whitespace().any(|word| word == option);
    let sum = |table, count| {
        let total = entry
            .children(table)
            .try_fold(0_i64, |sum, row| Ok(sum.saturating_add(row.number_or(count, 0)?)));
        odd::value(total, -1)
    };
    let prefixes = |count| if entry.find("bgp-rib").is_some() { sum("bgp-rib", count) } else { -1 };

    let state = entry.field("peer-state");
    let remote_as = as_number(entry, "peer-as", -1);
    let (local_address, local_port) = endpoint(&entry.field("local-address"));
    let (remote_address, remote_port) = endpoint(&entry.required("peer-address")?);
    let keepalive = entry.count_or("keepalive-interval", 0);
    Ok(Peer {
        up: state == "Established",
        local_as: as_number(entry, "local-as", 0),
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
        input_messages: entry.count_or("input-messages", -1),
        output_messages: entry.count_or("output-messages", -1),
        input_updates: entry.count_or("input-updates", -1),
        output_updates: entry.count_or("output-updates", -1),
        messages_queued_out: sum("bgp-output-queue", "count"),
        connection_state: state,
        previous_connection_state: entry.field("last-state"),
        last_event: entry.field("last-event"),
        suppress_4byte_as: names::as_number(&entry.field("peer-4byte-as-capability-advertised"))
            != Ok(remote_as),
        local_as_prepend: entry.find("peer-addpath-not-supported").is_some(),
        holdtime: entry.count_or("active-holdtime", 0),
        configured_holdtime: entry.count_or("bgp-option-information/holdtime", 0),
        keepalive,
        configured_keepalive: keepalive,
        active_prefix_count: prefixes("active-prefix-count"),
        received_prefix_count: prefixes("received-prefix-count"),
        accepted_prefix_count: prefixes("accepted-prefix-count"),
        suppressed_prefix_count: prefixes("suppressed-prefix-count"),
        advertised_prefix_count: prefixes("advertised-prefix-count"),
        flap_count: entry.count_or("flap-count", 0),
    })
}
