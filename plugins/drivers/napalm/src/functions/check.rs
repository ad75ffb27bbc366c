//! What `proxyhost doctor` asks: whether there is such a driver, and whether it has what a call needs.

use proxyhost_getters::{Query, drivers, offered};
use proxyhost_sdk::prelude::*;

use super::call::{bind, is_getter};
use crate::link::no_such_driver;
use crate::settings::DRIVER;

/// The functions and states that cannot do without a getter which some driver lacks.
const NEEDS: [(&str, &str); 20] = [
    ("bgp.config", "get_bgp_config"),
    ("bgp.neighbors", "get_bgp_neighbors_detail"),
    ("net.arp", "get_arp_table"),
    ("net.environment", "get_environment"),
    ("net.lldp", "get_lldp_neighbors_detail"),
    ("net.mac", "get_mac_address_table"),
    ("net.optics", "get_optics"),
    ("net.ping", "ping"),
    ("netntp.managed", "get_ntp_servers"),
    ("netsnmp.managed", "get_snmp_information"),
    ("netusers.managed", "get_users"),
    ("ntp.peers", "get_ntp_peers"),
    ("ntp.servers", "get_ntp_servers"),
    ("ntp.stats", "get_ntp_stats"),
    ("probes.config", "get_probes_config"),
    ("probes.managed", "get_probes_config"),
    ("probes.results", "get_probes_results"),
    ("route.show", "get_route_to"),
    ("snmp.config", "get_snmp_information"),
    ("users.config", "get_users"),
];

/// With no `driver`, any may be meant.
fn check_offered(driver: Option<&str>, getter: &str) -> Result<()> {
    let mut meant = drivers().filter(|name| driver.is_none_or(|driver| driver == *name));
    if meant.any(|name| offered(name).contains(&getter)) {
        return Ok(());
    }
    Err(Error::unavailable(format!("none of the drivers in use has {getter}")))
}

fn check_method(driver: Option<&str>, mut args: Vec<Value>, mut kwargs: Map) -> Result<()> {
    let method = if args.is_empty() { kwargs.remove("method") } else { Some(args.remove(0)) };
    let Some(method) = method.map(|method| method.to_string()) else { return Ok(()) };
    let bound = bind(&method, args, kwargs)?;
    if !is_getter(&method) {
        return Ok(());
    }
    check_offered(driver, &method)?;
    // A template may compute an argument that seems to be missing.
    match Query::new(&method, &bound) {
        Err(error) if error.code == Code::Invocation => Err(error),
        _ => Ok(()),
    }
}

fn check_call(driver: Option<&str>, mut call: Map) -> Result<()> {
    let (name, args, kwargs) = (call.take::<String>("name")?, call.take("args")?, call.take("kwargs")?);
    match name.as_str() {
        "napalm.call" => check_method(driver, args, kwargs),
        "napalm.netmiko_call" => netmiko_lib::check("call", args, kwargs),
        "napalm.netmiko_multi_call" => netmiko_lib::check("multi_call", args, kwargs),
        "napalm.netmiko_commands" => netmiko_lib::check("send_command", Vec::new(), kwargs),
        name => match NEEDS.iter().find(|(function, _)| *function == name) {
            Some((_, getter)) => check_offered(driver, getter),
            None => Ok(()),
        },
    }
}

#[proxyhost_sdk::module(name = "napalm", kind = "check")]
pub mod module {
    use super::*;

    /// Tell `proxyhost doctor` what would fail.
    pub fn check(settings: Map, call: Option<Map>) -> Result<Vec<Map>> {
        let driver = DRIVER.given(&settings).map(|(_, name)| name.to_string().trim().to_lowercase());
        let is_known = |driver: &&str| drivers().any(|name| name == *driver);
        match (call, driver.as_deref()) {
            (Some(call), driver) => check_call(driver.filter(is_known), call).map(|()| Vec::new()),
            (None, Some("eos" | "nxos")) => Ok(vendor_api::advice::about_certificate(&settings)),
            (None, Some(driver)) if !is_known(&driver) => Err(no_such_driver(driver)),
            (None, _) => Ok(Vec::new()),
        }
    }
}
