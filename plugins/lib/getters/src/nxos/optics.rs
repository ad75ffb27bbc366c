//! From text, over NX-API too.

use proxyhost_sdk::{Map, Result, Value, map};

use crate::model::{Channel, optic};
use crate::scan::{self, first_word, labelled};
use crate::{Device, Query, ask, cisco};

pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    ask::text(device, "show interface transceiver details")?.read(|text| {
        let is_port = |line: &str| line.starts_with("Ether") || line.starts_with("fc");
        let mut optics = Map::new();
        for section in scan::sections(text, "a port", is_port)? {
            if !section.contains("transceiver is not ") {
                optics.insert(first_word(section), transceiver(section));
            }
        }
        Ok(optics.into())
    })
}

fn transceiver(section: &str) -> Map {
    let field = |label| labelled(section, label).next().unwrap_or_default();
    let lanes = section.split("Lane Number:").filter(|lane| labelled(lane, "Rx Power").next().is_some());
    let mut port = optic((0..).zip(lanes.map(channel)));
    let state = map! {
        "vendor" => field("name is"),
        "vendor_part" => field("part number is"),
        "vendor_rev" => field("revision is"),
        "serial_no" => field("serial number is"),
        "connector_type" => connector(field("type is")),
    };
    port.insert("state", state);
    port
}

fn channel(lane: &str) -> Channel {
    // The table's heading also starts with `Current`.
    let reading =
        |label| labelled(lane, label).map(first_word).find(|word| *word != "Alarms").unwrap_or_default();
    cisco::health::channel(reading("Rx Power"), reading("Tx Power"), reading("Current"))
}

/// The device does not show the connector, so this knows it for the types that NAPALM does.
fn connector(kind: &str) -> &'static str {
    match kind {
        "1000base-LH" | "1000base-SX" | "10Gbase-LR" | "10Gbase-SR" => "LC_CONNECTOR",
        "SFP-H10GB-CU1M" | "SFP-H10GB-CU1.45M" | "SFP-H10GB-CU3M" | "SFP-H10GB-CU3.45M" => "DAC_CONNECTOR",
        _ => "Unknown",
    }
}
