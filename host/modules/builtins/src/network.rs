//! The part of Salt's `network` module that is about addresses.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use ipnet::IpNet;
use proxyhost_core::Context;
use proxyhost_render::Address;
use proxyhost_types::{Error, Kwargs, Map, Result, Value, map};

use crate::lookup::only;

pub use module::functions;

/// The system's resolver gives up sooner, unless it hangs.
const LOOKUP_TIME: Duration = Duration::from_secs(60);

/// Worded as the last line of Salt's traceback.
fn not_an(what: &str, text: &str) -> Error {
    let text = Value::from(text).repr();
    Error::exception(format!("ValueError: {text} does not appear to be an IPv4 or IPv6 {what}"))
}

fn address(text: &str) -> Result<Address> {
    Address::parse(text).filter(|address| !address.has_prefix).ok_or_else(|| not_an("address", text))
}

/// The network that an address with a prefix or a mask is in.
fn network_of(text: &str) -> Result<IpNet> {
    Address::parse(text).map(|address| address.net.trunc()).ok_or_else(|| not_an("network", text))
}

/// As in Salt, nothing is in a network that is malformed or has host bits set.
fn is_in(cidr: &str, address: IpAddr) -> bool {
    Address::parse(cidr).is_some_and(|Address { net, .. }| net == net.trunc() && net.contains(&address))
}

/// The name under which DNS has an address's name.
pub fn reverse_name(address: IpAddr) -> String {
    let (steps, zone): (Vec<_>, _) = match address {
        IpAddr::V4(v4) => (v4.octets().iter().rev().map(u8::to_string).collect(), "in-addr.arpa"),
        IpAddr::V6(v6) => (hex::encode(v6.octets()).chars().rev().map(String::from).collect(), "ip6.arpa"),
    };
    format!("{}.{zone}", steps.join("."))
}

/// What the system's resolver gives for a name, each address once. It is empty if the lookup fails.
pub async fn resolve(host: &str) -> Vec<IpAddr> {
    let mut addresses = Vec::new();
    if let Ok(Ok(found)) = tokio::time::timeout(LOOKUP_TIME, proxyhost_net::look_up(host, 0)).await {
        for address in found.iter().map(SocketAddr::ip) {
            if !addresses.contains(&address) {
                addresses.push(address);
            }
        }
    }
    addresses
}

/// The addresses of the proxy's machine, each with its prefix. `interfaces` has commas between its names.
async fn own_addresses(cx: &Context, interfaces: Option<String>, with_loopback: bool) -> Result<Vec<IpNet>> {
    let all = proxyhost_fair::blocking(cx.id(), if_addrs::get_if_addrs).await?.map_err(Error::execution)?;
    let is_named = |name: &str| interfaces.as_ref().is_none_or(|names| names.split(',').any(|it| it == name));
    let mut addresses = Vec::new();
    for interface in all.iter().filter(|it| is_named(&it.name) && (with_loopback || !it.is_loopback())) {
        let length = match &interface.addr {
            if_addrs::IfAddr::V4(address) => address.prefixlen,
            if_addrs::IfAddr::V6(address) => address.prefixlen,
        };
        addresses.extend(IpNet::new(interface.ip(), length));
    }
    addresses.sort_by_key(IpNet::addr);
    addresses.dedup_by_key(|net| net.addr());
    Ok(addresses)
}

fn listed(addresses: Vec<IpNet>, is_wanted: impl Fn(IpAddr) -> bool) -> Vec<String> {
    addresses.iter().map(IpNet::addr).filter(|ip| is_wanted(*ip)).map(|ip| ip.to_string()).collect()
}

fn networks(addresses: Vec<IpNet>, of_version_4: bool) -> Vec<String> {
    let mut networks: Vec<_> =
        addresses.iter().filter(|net| net.addr().is_ipv4() == of_version_4).map(IpNet::trunc).collect();
    networks.sort();
    networks.dedup();
    networks.iter().map(IpNet::to_string).collect()
}

#[proxyhost_macros::module(name = "network")]
mod module {
    use super::*;

    /// Return the network of an address, such as `192.0.2.0/24` for `192.0.2.5 255.255.255.0`.
    #[guest_safe]
    pub fn calc_net(ip_addr: &str, netmask: Option<String>) -> Result<String> {
        let text = netmask.map_or_else(|| ip_addr.to_owned(), |mask| format!("{ip_addr}/{mask}"));
        Ok(network_of(&text)?.to_string())
    }

    /// Return the `network`, `netmask` and `broadcast` addresses of a network.
    #[guest_safe]
    pub fn convert_cidr(cidr: &str) -> Result<Map> {
        let net = network_of(cidr)?;
        let addresses =
            [("network", net.network()), ("netmask", net.netmask()), ("broadcast", net.broadcast())];
        Ok(addresses.into_iter().map(|(key, address)| (key, address.to_string())).collect())
    }

    /// Tell whether an address, or any of a list, is in a network.
    #[guest_safe]
    pub fn ip_in_subnet(ip_addr: Vec<String>, cidr: &str) -> Result<bool> {
        for text in ip_addr {
            if is_in(cidr, address(&text)?.net.addr()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Tell whether an address is in a range that is not routed on the internet.
    #[guest_safe]
    pub fn is_private(ip_addr: &str) -> Result<bool> {
        Ok(address(ip_addr)?.is_private())
    }

    /// Tell whether an address is a loopback address.
    #[guest_safe]
    pub fn is_loopback(ip_addr: &str) -> Result<bool> {
        Ok(address(ip_addr)?.net.addr().is_loopback())
    }

    /// Return the name of an address's PTR record, such as `1.2.0.192.in-addr.arpa`.
    #[guest_safe]
    pub fn reverse_ip(ip_addr: &str) -> Result<String> {
        Ok(reverse_name(address(ip_addr)?.net.addr()))
    }

    /// Return an IPv4 address as eight hex digits.
    #[guest_safe]
    pub fn iphexval(ip: &str) -> Result<String> {
        let address: std::net::Ipv4Addr =
            ip.parse().map_err(|_| Error::invocation("'ip' must be an IPv4 address"))?;
        Ok(hex::encode_upper(address.octets()))
    }

    /// Return the addresses of a host, or `None` if it cannot be resolved.
    pub async fn host_to_ips(host: &str) -> Option<Vec<String>> {
        let addresses: Vec<_> = resolve(host).await.iter().map(IpAddr::to_string).collect();
        Some(addresses).filter(|addresses| !addresses.is_empty())
    }

    /// Tell whether the proxy's machine has an address in a network.
    pub async fn in_subnet(cx: &Context, cidr: &str) -> Result<bool> {
        Ok(own_addresses(cx, None, false).await?.iter().any(|own| is_in(cidr, own.addr())))
    }

    /// Return the IPv4 addresses of the proxy's machine. `type` is public or private.
    #[alias("ipaddrs")]
    pub async fn ip_addrs(
        cx: &Context,
        interface: Option<String>,
        #[default(false)] include_loopback: bool,
        cidr: Option<String>,
        r#type: Option<String>,
    ) -> Result<Vec<String>> {
        let wants_private = match r#type.as_deref() {
            None => None,
            Some(kind @ ("private" | "public")) => Some(kind == "private"),
            Some(_) => return Err(Error::invocation("'type' must be public or private")),
        };
        let is_wanted = |ip: IpAddr| {
            ip.is_ipv4()
                && cidr.as_ref().is_none_or(|cidr| is_in(cidr, ip))
                && wants_private.is_none_or(|wanted| is_private(&ip.to_string()) == Ok(wanted))
        };
        Ok(listed(own_addresses(cx, interface, include_loopback).await?, is_wanted))
    }

    /// Return the IPv6 addresses of the proxy's machine.
    #[alias("ipaddrs6")]
    pub async fn ip_addrs6(
        cx: &Context,
        interface: Option<String>,
        #[default(false)] include_loopback: bool,
        cidr: Option<String>,
    ) -> Result<Vec<String>> {
        let is_wanted = |ip: IpAddr| ip.is_ipv6() && cidr.as_ref().is_none_or(|cidr| is_in(cidr, ip));
        Ok(listed(own_addresses(cx, interface, include_loopback).await?, is_wanted))
    }

    /// Return the IPv4 networks that the proxy's machine is in.
    pub async fn subnets(cx: &Context, interfaces: Option<Vec<String>>) -> Result<Vec<String>> {
        Ok(networks(own_addresses(cx, interfaces.map(|names| names.join(",")), false).await?, true))
    }

    /// Return the IPv6 networks that the proxy's machine is in.
    pub async fn subnets6(cx: &Context) -> Result<Vec<String>> {
        Ok(networks(own_addresses(cx, None, false).await?, false))
    }

    /// Try a TCP connection from the proxy's machine. It takes `timeout` (5), and `family` (ipv4 or ipv6).
    pub async fn connect(host: &str, port: Option<u16>, kwargs: Kwargs) -> Result<Map> {
        let options = only(kwargs.clean(), &["proto", "timeout", "family"])?;
        let answer = |result: bool, comment: String| Ok(map! { "result" => result, "comment" => comment });
        if options.read::<String>("proto")?.is_some_and(|proto| proto != "tcp") {
            return Err(Error::invocation("proxyhost does not support a 'proto' other than tcp"));
        }
        let Some(port) = port.filter(|port| *port > 0) else {
            return answer(false, "Required argument, port, is missing.".into());
        };
        let family = options.read::<String>("family")?;
        let fits = |ip: &IpAddr| match family.as_deref() {
            Some("ipv4") => ip.is_ipv4(),
            Some("ipv6") => ip.is_ipv6(),
            _ => true,
        };
        let Some(ip) = resolve(host).await.into_iter().find(fits) else {
            return answer(false, format!("Unable to resolve host {host} on tcp port {port}"));
        };
        let wait = options.read("timeout")?.unwrap_or(Duration::from_secs(5));
        match tokio::time::timeout(wait, tokio::net::TcpStream::connect((ip, port))).await {
            Ok(Ok(_)) => answer(true, format!("Successfully connected to {host} ({ip}) on tcp port {port}")),
            _ => answer(false, format!("Unable to connect to {host} ({ip}) on tcp port {port}")),
        }
    }
}
