//! NAPALM's getters: what to ask each kind of device, and how to read its answers.
//!
//! This crate knows nothing of connections. The `napalm` driver lends it a [`Device`].

mod ask;
mod cisco;
mod eos;
mod fields;
mod frr;
mod ios;
pub mod iosxr;
mod junos;
pub mod model;
pub mod names;
mod nxos;
mod nxos_ssh;
mod odd;
mod peer_groups;
mod query;
mod reach;
mod router_bgp;
mod sanitize;
mod scan;
mod unix;
mod xml;

use proxyhost_sdk::{Error, Map, Result, Value, time};

pub use query::{Query, parameters};
pub use sanitize::sanitize;

/// A way to ask a device. A command that the device rejects is an `execution` error that quotes the device.
pub trait Device {
    /// The text that a command prints. A CLI's complaint about the command may come as text too.
    fn text(&mut self, command: &str) -> Result<String>;
    /// One command's structured output: an eAPI result, an NX-API body, or `COMMAND | json`.
    fn json(&mut self, command: &str) -> Result<Value>;
    /// The XML of the reply to a NETCONF operation, which is given without `<rpc>` around it.
    fn rpc(&mut self, xml: &str) -> Result<String>;

    /// Allows each of the getter's further requests this many more seconds than usual, as `ping` and `traceroute` need.
    fn be_patient(&mut self, _seconds: f64) {}

    /// The text of a command that has no end of its own. Ctrl-C stops it once the text matches the pattern
    /// `enough`, or once it has been silent for that many seconds.
    fn interrupted(&mut self, command: &str, _enough: &str, _silence: f64) -> Result<String> {
        self.text(command)
    }

    /// Whether the site has asked for configs as XML, on a device that can also give them as lines.
    fn has_xml_config(&self) -> bool {
        false
    }

    /// Seconds since 1970.
    fn now(&self) -> f64 {
        time::now().as_secs_f64()
    }
}

type Getter = fn(&mut dyn Device, &Query) -> Result<Value>;
/// A driver's getters, by NAPALM's names for them.
type Getters = &'static [(&'static str, Getter)];

const DRIVERS: &[(&str, Getters)] = &[
    ("eos", eos::GETTERS),
    ("frr", frr::GETTERS),
    ("ios", ios::GETTERS),
    ("iosxr", iosxr::AGENT_GETTERS),
    ("iosxr_netconf", iosxr::NETCONF_GETTERS),
    ("junos", junos::GETTERS),
    ("nxos", nxos::GETTERS),
    ("nxos_ssh", nxos_ssh::GETTERS),
];

fn getters_of(driver: &str) -> Getters {
    DRIVERS.iter().find(|(name, _)| *name == driver).map_or(&[], |(_, getters)| getters)
}

/// Runs a getter, such as `get_facts` or `ping`, with NAPALM's keyword arguments.
pub fn get(driver: &str, getter: &str, device: &mut dyn Device, args: &Map) -> Result<Value> {
    get_with(driver, getter, device, args, None)
}

/// As [`get`]. `config_options` are NAPALM's `junos_config_options`: the attributes with which Junos is asked
/// for parts of its config.
pub fn get_with(
    driver: &str,
    getter: &str,
    device: &mut dyn Device,
    args: &Map,
    config_options: Option<Map>,
) -> Result<Value> {
    let Some((_, run)) = getters_of(driver).iter().find(|(name, _)| *name == getter) else {
        return Err(Error::unavailable(format!("the {driver} driver does not offer {getter}")));
    };
    // FRR knows an unnumbered BGP peer by its interface.
    let query =
        if driver == "frr" { Query::with_named_peers(getter, args) } else { Query::new(getter, args) };
    let mut query = query?;
    query.config_options = config_options;
    run(device, &query)
}

/// Applies NAPALM's option `canonical_int` to a getter's answer. NAPALM heeds it in this one table.
pub fn spell_out_interfaces(driver: &str, getter: &str, answer: &mut Value) {
    if (driver, getter) == ("ios", "get_mac_address_table") {
        ios::tables::spell_out_ports(answer);
    }
}

/// The drivers that have getters.
pub fn drivers() -> impl Iterator<Item = &'static str> {
    DRIVERS.iter().map(|(name, _)| *name)
}

/// The getters that a driver offers.
pub fn offered(driver: &str) -> Vec<&'static str> {
    getters_of(driver).iter().map(|(name, _)| *name).collect()
}
