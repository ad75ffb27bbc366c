//! Salt's filters on IP and MAC addresses, which follow Python's `ipaddress`.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

use super::{Table, keep};
use crate::fault::{Fault, Outcome, bail};
use crate::jinja::Vm;
use crate::python::{Arg, Call, Counted, Val, gather, ops};
use crate::reuse::trace::note_difference;

/// Each of these is a string in a list, so a /8 would take more memory than a render has.
const MAX_HOST_BITS: u8 = 20;

pub const FILTERS: Table = &[
    ("filter_by_networks", filter_by_networks),
    ("gen_mac", |_, val, call| {
        note_difference();
        let [a, b, c]: [u8; 3] = call.none().map(|()| rand::random())?;
        ops::concat(&val.string()?, &format!(":{a:02X}:{b:02X}:{c:02X}"))
    }),
    ("ip_host", |_, val, call| describe(&val, call, |address| Ok(address.with_prefix().into()))),
    ("ipaddr", |_, val, call| select(&val, call, None)),
    ("ipv4", |_, val, call| select(&val, call, Some(4))),
    ("ipv6", |_, val, call| select(&val, call, Some(6))),
    ("ipwrap", |_, val, call| {
        let wrap = |val: &Val| match (val.defined()?.as_str(), Address::read(val)) {
            (Some(_), Some(address)) if address.version() == 6 => Ok(format!("[{}]", address.text()).into()),
            _ => Ok(val.clone()),
        };
        call.none()?;
        if val.is_list_or_tuple() { gather(val.items()?.iter().map(wrap)).map(Val::from) } else { wrap(&val) }
    }),
    ("is_ip", |_, val, call| is_address(&val, call, None)),
    ("is_ipv4", |_, val, call| is_address(&val, call, Some(4))),
    ("is_ipv6", |_, val, call| is_address(&val, call, Some(6))),
    ("mac_str_to_bytes", |_, val, call| {
        let text = call.none().and_then(|()| val.text())?;
        let digits = match text.chars().nth(2) {
            Some(separator) if text.len() == 17 => text.replace(separator, ""),
            _ => text.to_owned(),
        };
        match hex::decode(digits) {
            Ok(bytes) if bytes.len() == 6 => Ok(Val::Bytes(Counted::new(bytes))),
            _ => bail!("Invalid MAC address"),
        }
    }),
    ("network_hosts", |_, val, call| describe(&val, call, hosts)),
    ("network_size", |_, val, call| {
        describe(&val, call, |address| {
            2i128.checked_pow(address.host_bits().into()).map(Val::Int).ok_or_else(ops::too_large)
        })
    }),
];

const PRIVATE: &str = "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 \
    192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 \
    ::/127 100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10";
const RESERVED: &str = "240.0.0.0/4 ::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/9";

/// What Python's `ip_interface` reads.
pub struct Address {
    pub net: IpNet,
    /// Such as `%eth0`.
    zone: String,
    pub has_prefix: bool,
}

impl Address {
    fn read(val: &Val) -> Option<Self> {
        let bare = |ip: IpAddr| Self { net: ip.into(), zone: String::new(), has_prefix: false };
        if let Some(number) = val.as_int() {
            let number = u128::try_from(number).ok()?;
            return Some(bare(
                u32::try_from(number).map_or(Ipv6Addr::from(number).into(), |n| Ipv4Addr::from(n).into()),
            ));
        }
        Self::parse(val.as_str()?)
    }

    /// An address, with or without a prefix length or a mask.
    pub fn parse(text: &str) -> Option<Self> {
        let (host, prefix) = text.split_once('/').map_or((text, None), |(host, prefix)| (host, Some(prefix)));
        let (host, zone) = match host.find('%') {
            Some(at) if host.contains(':') => host.split_at(at),
            _ => (host, ""),
        };
        let ip: IpAddr = host.parse().ok()?;
        let length = match prefix {
            None => IpNet::from(ip).max_prefix_len(),
            Some(digits) if digits.bytes().all(|byte| byte.is_ascii_digit()) => digits.parse().ok()?,
            Some(_) if ip.is_ipv6() => return None,
            Some(mask) => {
                let mask: Ipv4Addr = mask.parse().ok()?;
                ipnet::ipv4_mask_to_prefix(mask).or(ipnet::ipv4_mask_to_prefix(!mask)).ok()?
            }
        };
        Some(Self { net: IpNet::new(ip, length).ok()?, zone: zone.into(), has_prefix: prefix.is_some() })
    }

    fn version(&self) -> i128 {
        if self.net.addr().is_ipv4() { 4 } else { 6 }
    }

    fn host_bits(&self) -> u8 {
        self.net.max_prefix_len() - self.net.prefix_len()
    }

    fn with_prefix(&self) -> String {
        format!("{}{}/{}", self.net.addr(), self.zone, self.net.prefix_len())
    }

    fn text(&self) -> String {
        if self.has_prefix { self.with_prefix() } else { format!("{}{}", self.net.addr(), self.zone) }
    }

    fn is_in(&self, networks: &str) -> bool {
        is_among(self.net.addr(), networks)
    }

    /// An IPv4 address that is mapped into IPv6 counts as itself.
    pub fn is_private(&self) -> bool {
        is_among(self.net.addr().to_canonical(), PRIVATE)
    }

    /// As in Salt, an option that is not known asks for nothing.
    fn fits(&self, option: &str) -> bool {
        match option.trim() {
            "private" => self.is_private(),
            "global" | "public" => !self.is_private(),
            "link-local" | "link_local" | "linklocal" | "ll" => self.is_in("169.254.0.0/16 fe80::/10"),
            "site-local" | "site_local" | "sl" => self.is_in("fec0::/10"),
            "loopback" | "lo" => self.net.addr().is_loopback(),
            "multicast" => self.net.addr().is_multicast(),
            "reserved" => self.is_in(RESERVED),
            "unspecified" => self.net.addr().is_unspecified(),
            _ => true,
        }
    }
}

fn is_among(address: IpAddr, networks: &str) -> bool {
    networks.split(' ').filter_map(|net| net.parse::<IpNet>().ok()).any(|net| net.contains(&address))
}

/// The addresses among `items` that pass, those of version 4 first.
fn passing(items: &[Val], options: &Arg, version: Option<i128>) -> Outcome<Vec<Address>> {
    let options = options.text_or("")?;
    let passes = |address: Address| {
        version.is_none_or(|v| v == address.version()) && options.split(',').all(|o| address.fits(o))
    };
    let kept = keep(items, |item| Ok(Address::read(item.defined()?).is_some_and(passes)))?;
    let mut addresses: Vec<_> = kept.iter().filter_map(Address::read).collect();
    addresses.sort_by_key(Address::version);
    Ok(addresses)
}

fn is_address(val: &Val, call: Call, version: Option<i128>) -> Outcome {
    Ok((!passing(std::slice::from_ref(val), &call.bind(["options"])?[0], version)?.is_empty()).into())
}

/// A list for a list; and for text, one answer or `None`.
fn each(val: &Val, options: &Arg, version: Option<i128>, convert: fn(&Address) -> Outcome) -> Outcome {
    if val.defined()?.is_list_or_tuple() {
        return gather(passing(&val.items()?, options, version)?.iter().map(convert)).map(Val::from);
    }
    let found = passing(std::slice::from_ref(val), options, version)?;
    match found.first() {
        Some(address) if val.as_str().is_some() => convert(address),
        _ => Ok(Val::None),
    }
}

fn select(val: &Val, call: Call, version: Option<i128>) -> Outcome {
    each(val, &call.bind(["options"])?[0], version, |address| Ok(address.text().into()))
}

fn describe(val: &Val, call: Call, convert: fn(&Address) -> Outcome) -> Outcome {
    let [options, version] = call.bind(["options", "version"])?;
    let result = each(val, &options, version.some().map(Val::int).transpose()?, convert)?;
    Ok(if val.is_list_or_tuple() && result.len()? == 0 { Val::None } else { result })
}

fn hosts(address: &Address) -> Outcome {
    if address.host_bits() > MAX_HOST_BITS {
        bail!("network_hosts lists at most 2**{MAX_HOST_BITS} hosts, and {} has more", address.net);
    }
    // Python leaves out the anycast address of an IPv6 subnet's routers.
    let skipped = usize::from(address.version() == 6 && address.host_bits() > 1);
    Val::gather(address.net.hosts().skip(skipped).map(|host| host.to_string()))
}

fn filter_by_networks(_: &Vm, val: Val, call: Call) -> Outcome {
    let networks = call.one("networks")?;
    if networks.is_none() {
        return Ok(val);
    }
    let read = |val: &Val, what| match Address::read(val.defined()?) {
        Some(address) if address.net == address.net.trunc() => Ok(address.net),
        _ => Err(Fault::other(format_args!("{} does not appear to be an IPv4 or IPv6 {what}", val.repr()?))),
    };
    let networks = networks.items()?.iter().map(|net| read(net, "network")).collect::<Outcome<Vec<_>>>()?;
    let inside = |addresses: &Val| {
        let is_inside =
            |item: &Val| read(item, "address").map(|ip| networks.iter().any(|net| net.contains(&ip)));
        keep(&addresses.items()?, is_inside).map(Val::from)
    };
    let Val::Dict(dict) = &val else { return inside(&val) };
    dict.entries()
        .into_iter()
        .map(|(key, addresses)| Ok((key, inside(&addresses)?)))
        .collect::<Outcome<Vec<_>>>()
        .map(Val::dict)
}
