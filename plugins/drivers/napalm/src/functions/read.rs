//! The functions of Salt's `net` module that read.

use proxyhost_sdk::prelude::*;

/// Keeps the rows that have each value that is given.
pub(super) fn filtered(table: Value, wanted: &[(&str, Value)]) -> Result<Vec<Value>> {
    let mut rows = Vec::<Value>::from_value(table)?;
    rows.retain(|row| wanted.iter().all(|(key, value)| !value.is_truthy() || row.get(key) == Some(value)));
    Ok(rows)
}

#[proxyhost_sdk::module(name = "net")]
pub mod module {
    use super::*;
    use crate::change::journal;
    use crate::{Napalm, reply};

    /// Whether the device can be reached, as `{out: BOOL}`.
    pub fn connected(_kwargs: Kwargs) -> Map {
        map! { "out" => salt::proxy("ping", Args::default()).is_ok_and(|up| up.is_truthy()) }
    }

    /// The device's names, model, version, serial number, uptime and interfaces.
    pub fn facts(device: &mut Napalm, _kwargs: Kwargs) -> Map {
        reply(device.get("get_facts", &Map::new()))
    }

    /// The state, description, address, MTU and speed of each interface.
    pub fn interfaces(device: &mut Napalm, _kwargs: Kwargs) -> Map {
        reply(device.get("get_interfaces", &Map::new()))
    }

    /// The IP addresses of each interface.
    pub fn ipaddrs(device: &mut Napalm, _kwargs: Kwargs) -> Map {
        reply(device.get("get_interfaces_ip", &Map::new()))
    }

    /// The ARP table, or those of its rows that match exactly.
    pub fn arp(
        device: &mut Napalm,
        #[default("")] interface: Option<String>,
        #[default("")] ipaddr: Option<String>,
        #[default("")] macaddr: Option<String>,
        _kwargs: Kwargs,
    ) -> Map {
        let wanted = [("interface", interface.into()), ("ip", ipaddr.into()), ("mac", macaddr.into())];
        reply(device.get("get_arp_table", &Map::new()).and_then(|table| filtered(table, &wanted)))
    }

    /// The MAC address table, or those of its rows that match exactly.
    pub fn mac(
        device: &mut Napalm,
        #[default("")] address: Option<String>,
        #[default("")] interface: Option<String>,
        #[default(0)] vlan: Option<i64>,
        _kwargs: Kwargs,
    ) -> Map {
        let wanted = [("mac", address.into()), ("interface", interface.into()), ("vlan", vlan.into())];
        reply(device.get("get_mac_address_table", &Map::new()).and_then(|table| filtered(table, &wanted)))
    }

    /// The LLDP neighbors of each port, or of one.
    pub fn lldp(device: &mut Napalm, #[default("")] interface: Option<String>, _kwargs: Kwargs) -> Map {
        let ports = device.get("get_lldp_neighbors_detail", &Map::new());
        reply(ports.map(|ports| match interface.filter(|port| !port.is_empty()) {
            Some(port) => map! { &port => ports.get(&port) }.into(),
            None => ports,
        }))
    }

    /// The running, startup and candidate configs. With a `source`, the other two are empty.
    ///
    /// Keywords: `sanitized`, which hides secrets, `full`, and on Junos `format`.
    pub fn config(device: &mut Napalm, source: Option<String>, kwargs: Kwargs) -> Map {
        // The host refuses a keyword that resembles one of these.
        let mut options = kwargs.0;
        options.retain(|key, _| matches!(key.as_str(), Some("sanitized" | "full" | "format" | "retrieve")));
        match source.as_deref().unwrap_or("all") {
            source @ ("all" | "running" | "startup" | "candidate") => {
                if !options.contains("retrieve") {
                    options.insert("retrieve", source);
                }
                let mut answer = reply(device.get("get_config", &options));
                if answer.get("result").is_some_and(Value::is_truthy) {
                    answer.insert("comment", journal::unfinished().unwrap_or_else(|error| error.message));
                }
                answer
            }
            _ => reply(Err::<Value, _>(Error::invocation("source must be running, startup or candidate"))),
        }
    }

    /// The fans, temperatures, power supplies, CPU load and memory.
    pub fn environment(device: &mut Napalm, _kwargs: Kwargs) -> Map {
        reply(device.get("get_environment", &Map::new()))
    }

    /// The light levels and the laser's current of each transceiver.
    pub fn optics(device: &mut Napalm, _kwargs: Kwargs) -> Map {
        reply(device.get("get_optics", &Map::new()))
    }

    /// Have the device ping an address. `timeout` is the seconds for each probe.
    ///
    /// ```text
    /// salt r1 net.ping 192.0.2.1 count=3 vrf=mgmt
    /// ```
    pub fn ping(
        device: &mut Napalm,
        destination: &str,
        source: Option<Value>,
        ttl: Option<Value>,
        timeout: Option<Value>,
        size: Option<Value>,
        count: Option<Value>,
        vrf: Option<Value>,
        kwargs: Kwargs,
    ) -> Map {
        let args = map! {
            "destination" => destination, "source" => source, "ttl" => ttl, "timeout" => timeout, "size" => size,
            "count" => count, "vrf" => vrf, "source_interface" => kwargs.0.get("source_interface"),
        };
        reply(device.get("ping", &args))
    }

    /// Have the device trace the route to an address.
    pub fn traceroute(
        device: &mut Napalm,
        destination: &str,
        source: Option<Value>,
        ttl: Option<Value>,
        timeout: Option<Value>,
        vrf: Option<Value>,
        _kwargs: Kwargs,
    ) -> Map {
        let args = map! { "destination" => destination, "source" => source, "ttl" => ttl, "timeout" => timeout, "vrf" => vrf };
        reply(device.get("traceroute", &args))
    }
}
