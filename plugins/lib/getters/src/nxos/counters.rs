use std::collections::HashMap;

use proxyhost_sdk::{Map, Result, Value};

use super::rows::{number, table, text};
use crate::model::Counters;
use crate::{Device, Query, ask};

/// As in NAPALM, these are the counters of Ethernet ports, port channels and management ports.
pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    // The first reply has every interface, and its discards. The second leaves out whatever is zero.
    let (plain, detailed) =
        (ask::json(device, "show interface")?, ask::json(device, "show interface counters detailed")?);
    let details = detailed.read(|reply| table(reply, "interface"))?;
    let details: HashMap<_, _> = details.into_iter().map(|row| (text(row, "interface"), row)).collect();
    let mut all = Map::new();
    for row in plain.read(|reply| table(reply, "interface"))? {
        let name = text(row, "interface");
        let count = |key: &str| {
            let detail = details.get(&name).copied().filter(|detail| detail.get(key).is_some());
            number(detail.unwrap_or(row), key, 0)
        };
        if name.starts_with("Ether") || name.starts_with("port-channel") {
            all.insert(&name, ethernet(count));
        } else if name.starts_with("mgmt") {
            all.insert(&name, management(count));
        }
    }
    Ok(all.into())
}

fn ethernet(count: impl Fn(&str) -> i64) -> Counters {
    Counters {
        tx_errors: count("eth_outerr"),
        rx_errors: count("eth_inerr"),
        tx_discards: count("eth_outdiscard"),
        rx_discards: count("eth_indiscard"),
        tx_octets: count("eth_outbytes"),
        rx_octets: count("eth_inbytes"),
        tx_unicast_packets: count("eth_outucast"),
        rx_unicast_packets: count("eth_inucast"),
        tx_multicast_packets: count("eth_outmcast"),
        rx_multicast_packets: count("eth_inmcast"),
        tx_broadcast_packets: count("eth_outbcast"),
        rx_broadcast_packets: count("eth_inbcast"),
    }
}

fn management(count: impl Fn(&str) -> i64) -> Counters {
    Counters {
        tx_octets: count("mgmt_out_bytes"),
        rx_octets: count("mgmt_in_bytes"),
        tx_multicast_packets: count("mgmt_out_mcast"),
        rx_multicast_packets: count("mgmt_in_mcast"),
        ..Counters::default()
    }
}
