use proxyhost_sdk::{Map, Result, Value};

use crate::fields::Fields;
use crate::model::{Addresses, Channel, Counters, Interface, Reading, optic};
use crate::{Device, Query, ask, names, odd};

/// What `read` makes of each interface in a command's output, unless that is nothing.
fn each<T: Into<Value>>(
    device: &mut dyn Device,
    command: &str,
    read: fn(&Value) -> Option<T>,
) -> Result<Value> {
    ask::json(device, command)?.read(|reply| {
        let interfaces = reply.entries("interfaces")?.into_iter();
        Ok(interfaces.filter_map(|(name, fields)| Some((name, read(fields)?))).collect::<Map>().into())
    })
}

pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    each(device, "show interfaces", |fields| {
        let is_up = fields.optional("lineProtocolStatus") == "up";
        Some(Interface {
            is_up,
            is_enabled: is_up || fields.optional("interfaceStatus") != "disabled",
            description: fields.optional("description").into(),
            mac_address: names::mac_or_text(fields.optional("physicalAddress")),
            mtu: fields.count_or("mtu", -1),
            speed: fields.under("bandwidth").as_f64().map_or(-1.0, |bits| bits / 1e6),
            last_flapped: fields.float_or("lastStatusChangeTimestamp", -1.0),
        })
    })
}

pub fn counters(device: &mut dyn Device, _: &Query) -> Result<Value> {
    each(device, "show interfaces", |fields| {
        let count = |name| fields.under("interfaceCounters").count_or(name, -1);
        (fields.optional("hardware") != "subinterface").then(|| Counters {
            tx_errors: count("totalOutErrors"),
            rx_errors: count("totalInErrors"),
            tx_discards: count("outDiscards"),
            rx_discards: count("inDiscards"),
            tx_octets: count("outOctets"),
            rx_octets: count("inOctets"),
            tx_unicast_packets: count("outUcastPkts"),
            rx_unicast_packets: count("inUcastPkts"),
            tx_multicast_packets: count("outMulticastPkts"),
            rx_multicast_packets: count("inMulticastPkts"),
            tx_broadcast_packets: count("outBroadcastPkts"),
            rx_broadcast_packets: count("inBroadcastPkts"),
        })
    })
}

/// Each lane is an interface of its own, with one channel.
pub fn optics(device: &mut dyn Device, _: &Query) -> Result<Value> {
    each(device, "show interfaces transceiver", |fields| {
        let reading = |name| Reading { instant: fields.float_or(name, 0.0), ..Reading::default() };
        let channel = Channel {
            input_power: reading("rxPower"),
            output_power: reading("txPower"),
            laser_bias_current: reading("txBias"),
        };
        Some(optic([(0, channel)]))
    })
}

pub fn addresses(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let mut addresses = Addresses::default();
    ask::json(device, "show ip interface")?.read(|reply| add(reply, &mut addresses))?;
    if let Some(reply) = ask::unless(&["no ipv6 configured"], ask::json(device, "show ipv6 interface"))? {
        reply.read(|reply| add(reply, &mut addresses))?;
    }
    Ok(addresses.into())
}

fn add(reply: &Value, addresses: &mut Addresses) -> Result<()> {
    for (name, fields) in reply.entries("interfaces")? {
        addresses.family(name, "ipv4");
        addresses.family(name, "ipv6");
        let mut add_one = |entry: &Value, length| match entry.optional("address") {
            "0.0.0.0" => {}
            address => odd::value(addresses.add(name, address, odd::value(length, -1)), ()),
        };
        for ipv4 in fields.items("interfaceAddress") {
            for entry in ipv4.items("primaryIp").iter().chain(ipv4.items("secondaryIpsOrderedList")) {
                add_one(entry, entry.integer("maskLen"));
            }
        }
        for entry in fields.items("linkLocal").iter().chain(fields.items("addresses")) {
            add_one(entry, names::prefix_length(entry.optional("subnet")));
        }
    }
    Ok(())
}
