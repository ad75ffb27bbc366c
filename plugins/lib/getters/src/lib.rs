//! NAPALM's getters: what to ask each kind of device, and how to read its answers.
//!
//! This crate knows nothing of connections. The `napalm` driver lends it a [`Device`].

mod ask;
mod cisco;
mod eos;
mod fields;
mod ios;
mod junos;
pub mod model;
pub mod names;
mod nxos;
mod nxos_ssh;
mod query;
mod sanitize;
mod scan;

use proxyhost_sdk::{Error, Map, Result, Value, time};

pub use query::Query;
pub use sanitize::sanitize;

/// A way to ask a device. A command that the device rejects is an `execution` error that quotes the device.
pub trait Device {
    /// The text that a command prints. A CLI's complaint about the command may come as text too.
    fn text(&mut self, command: &str) -> Result<String>;
    /// One command's structured output: an eAPI result, an NX-API body, or `COMMAND | json`.
    fn json(&mut self, command: &str) -> Result<Value>;
    /// The XML of the reply to a NETCONF operation, which is given without `<rpc>` around it.
    fn rpc(&mut self, xml: &str) -> Result<String>;

    /// Seconds since 1970.
    fn now(&self) -> f64 {
        time::now().as_secs_f64()
    }
}

type Getter = fn(&mut dyn Device, &Query) -> Result<Value>;

/// Runs a getter, such as `get_facts`, with NAPALM's keyword arguments.
pub fn get(driver: &str, getter: &str, device: &mut dyn Device, args: &Map) -> Result<Value> {
    let found = match driver {
        "eos" => eos::getter(getter),
        "ios" => ios::getter(getter),
        "junos" => junos::getter(getter),
        "nxos" => nxos::getter(getter),
        "nxos_ssh" => nxos_ssh::getter(getter),
        _ => None,
    };
    let run =
        found.ok_or_else(|| Error::unavailable(format!("the {driver} driver does not offer {getter}")))?;
    run(device, &Query::new(getter, args)?)
}

/// The getters that a driver offers.
pub fn offered(driver: &str) -> &'static [&'static str] {
    let all = &[
        "get_facts",
        "get_interfaces",
        "get_interfaces_ip",
        "get_arp_table",
        "get_mac_address_table",
        "get_lldp_neighbors",
        "get_lldp_neighbors_detail",
        "get_config",
        "get_bgp_neighbors_detail",
    ];
    let [without_bgp @ .., _] = all;
    match driver {
        "eos" | "ios" | "junos" => all,
        "nxos" | "nxos_ssh" => without_bgp,
        _ => &[],
    }
}
