use std::collections::HashMap;

use proxyhost_sdk::{Map, Result, Value};

use crate::model::Counters;
use crate::scan::{self, labelled, word_before};
use crate::{Device, Query, ask, cisco, names};

/// The packets dropped on input and on output, by the full name of each interface.
type Drops = HashMap<String, (i64, i64)>;

pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let reply = ask::text(device, "show interfaces")?;
    let interfaces = reply.read(|text| cisco::interfaces::sections(text))?;
    let drops = match cisco::text_if_known(device, "show interface summary")? {
        Some(summary) => summary.read(|text| drops(text))?,
        None => Drops::new(),
    };
    let mut all = Map::new();
    for (name, _, section) in interfaces {
        let (rx_discards, tx_discards) = drops.get(&names::interface(name)).copied().unwrap_or((-1, -1));
        all.insert(name, Counters { rx_discards, tx_discards, ..counters(section) });
    }
    Ok(all.into())
}

fn counters(section: &str) -> Counters {
    let counting = |label: &str| {
        let mut lines = section.lines().filter(|line| !line.trim_start().starts_with("Description:"));
        lines.find(|line| line.contains(label)).unwrap_or_default()
    };
    let casts =
        |label| labelled(section, label).find(|line| line.contains(" broadcasts")).unwrap_or_default();
    let count = |line, label| word_before(line, label).map_or(-1, scan::number_or_unknown);
    let multicasts = |line| scan::word_after(line, "(").map_or(-1, scan::number_or_unknown);
    let (input, output) = (counting(" packets input"), counting(" packets output"));
    let (received, sent) = (casts("Received"), casts("Output"));
    Counters {
        // As in NAPALM, the unicast counts are those of all packets.
        rx_unicast_packets: count(input, " packets input"),
        tx_unicast_packets: count(output, " packets output"),
        rx_octets: count(input, " bytes"),
        tx_octets: count(output, " bytes"),
        rx_broadcast_packets: count(received, " broadcasts"),
        tx_broadcast_packets: count(sent, " broadcasts"),
        rx_multicast_packets: multicasts(received),
        tx_multicast_packets: multicasts(sent),
        rx_errors: count(counting(" input errors"), " input errors"),
        tx_errors: count(counting(" output errors"), " output errors"),
        ..Counters::default()
    }
}

fn drops(text: &str) -> Result<Drops> {
    let mut drops = Drops::new();
    for row in scan::rows(text, |line| line.trim_start().starts_with("Interface "))? {
        if let [name, _held_in, input, _held_out, output, ..] = scan::words(row.trim_start_matches('*'))[..] {
            // A subinterface has dashes.
            drops.insert(names::interface(name), (input.parse().unwrap_or(-1), output.parse().unwrap_or(-1)));
        }
    }
    Ok(drops)
}
