//! The `ipcidr` target.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::IpNet;
use proxyhost_types::{Error, Map, Result, Value};

/// An address, or a network as Python's `ip_network` reads it: by prefix, netmask or host mask.
pub fn parse(text: &str) -> Result<IpNet> {
    let invalid = |why: &str| Error::invocation(format!("Invalid IP/CIDR target: {text}{why}"));
    let (address, mask) = text.split_once('/').map_or((text, None), |(address, mask)| (address, Some(mask)));
    let address: IpAddr = address.parse().map_err(|_| invalid(""))?;
    let Some(mask) = mask else { return Ok(address.into()) };
    let network = prefix(address, mask).and_then(|prefix| IpNet::new(address, prefix).ok());
    match network.ok_or_else(|| invalid(""))? {
        network if network.network() == address => Ok(network),
        network => Err(invalid(&format!(" has host bits set; its network is {}", network.trunc()))),
    }
}

fn prefix(address: IpAddr, mask: &str) -> Option<u8> {
    if mask.bytes().all(|digit| digit.is_ascii_digit()) {
        return mask.parse().ok();
    }
    if address.is_ipv6() {
        return None;
    }
    let mask: Ipv4Addr = mask.parse().ok()?;
    ipnet::ipv4_mask_to_prefix(mask).or_else(|_| ipnet::ipv4_mask_to_prefix(!mask)).ok()
}

/// The grain that holds the addresses to test.
pub fn grain(network: &IpNet) -> &'static str {
    if network.addr().is_ipv4() { "ipv4" } else { "ipv6" }
}

pub fn matches(network: &IpNet, grains: &Map) -> bool {
    let inside = |address: &Value| {
        address.as_str().and_then(|text| text.parse::<IpAddr>().ok()).is_some_and(|ip| network.contains(&ip))
    };
    match grains.get(grain(network)) {
        Some(Value::List(addresses)) => addresses.iter().any(inside),
        Some(address) => inside(address),
        None => false,
    }
}
