//! Addresses and names, in the one form that NAPALM gives for every vendor.

use std::net::IpAddr;

use proxyhost_sdk::Result;

use crate::scan::{expected, number};

/// `00:1C:73:8F:0A:ED`, from that form, `001c.738f.0aed`, `00-1c-73-8f-0a-ed` or bare digits.
pub fn mac(text: &str) -> Result<String> {
    let groups: Vec<_> = text.trim().split([':', '-', '.']).collect();
    let width = 12 / groups.len();
    // A group may lack one leading zero. With more, a port such as `1.2.3` would pass for an address.
    let fits = |group: &&str| {
        (group.len() == width || (group.len() + 1 == width && width <= 4))
            && group.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    if ![12, 6, 4, 2].contains(&width) || width * groups.len() != 12 || !groups.iter().all(fits) {
        return Err(expected("a MAC address", text));
    }
    let digits: String = groups.iter().map(|group| format!("{group:0>width$}")).collect();
    let octets: Vec<_> = (0..12).step_by(2).map(|start| &digits[start..start + 2]).collect();
    Ok(octets.join(":").to_ascii_uppercase())
}

/// For a field that may hold a MAC address or any other name.
pub fn mac_or_text(text: &str) -> String {
    mac(text).unwrap_or_else(|_| text.to_owned())
}

/// The shortest form, in lower case. A `%zone` stays.
pub fn ip(text: &str) -> Result<String> {
    let (address, zone) = text.split_at(text.find('%').unwrap_or(text.len()));
    let address: IpAddr = address.parse().map_err(|_| expected("an IP address", text))?;
    Ok(format!("{address}{zone}"))
}

/// For a field that may be empty, or hold a word such as `unspecified`.
pub fn ip_or_text(text: &str) -> String {
    ip(text).unwrap_or_else(|_| text.to_owned())
}

/// The length in `ADDRESS/LENGTH`.
pub fn prefix_length(network: &str) -> Result<i64> {
    number(network.split_once('/').ok_or_else(|| expected("a prefix length", network))?.1)
}

/// Reads `65546` and `1.10` alike.
pub fn as_number(text: &str) -> Result<i64> {
    let parsed = match text.split_once('.') {
        Some((high, low)) => {
            let half = |digits: &str| digits.parse::<u16>().ok().map(u32::from);
            half(high).zip(half(low)).map(|(high, low)| high << 16 | low)
        }
        None => text.parse().ok(),
    };
    parsed.map(i64::from).ok_or_else(|| expected("an AS number", text))
}

pub fn as_or_unknown(text: &str) -> i64 {
    crate::odd::value(as_number(text), -1)
}

/// Cisco's kinds of interface, and the shorter names that its tables use.
const KINDS: &[(&str, &[&str])] = &[
    ("AppGigabitEthernet", &["Ap"]),
    ("ATM", &["AT"]),
    ("BDI", &["BD"]),
    ("BVI", &["BV"]),
    ("Dialer", &["Di"]),
    ("Ethernet", &["Et", "Eth", "eth"]),
    ("FastEthernet", &["Fa", "Fas"]),
    ("Management", &["Ma", "Mgmt", "mgmt"]),
    ("FiveGigabitEthernet", &["Fi"]),
    ("FortyGigabitEthernet", &["Fo"]),
    ("FourHundredGigabitEthernet", &["Fou", "FourHundredGigE"]),
    ("GigabitEthernet", &["Gi", "Gig"]),
    ("HundredGigabitEthernet", &["Hu", "HundredGigE"]),
    ("Loopback", &["Lo", "loopback"]),
    ("Multilink", &["Mu"]),
    ("nve", &["nv"]),
    ("POS", &["PO"]),
    ("Port-channel", &["Po", "po", "port-channel"]),
    ("Serial", &["Se"]),
    ("TenGigabitEthernet", &["Te", "Ten"]),
    ("Tunnel", &["Tu"]),
    ("TwentyFiveGigE", &["Twe"]),
    ("TwoGigabitEthernet", &["Tw"]),
    ("Virtual-Access", &["Vi"]),
    ("Virtual-Template", &["Vt"]),
    ("VLAN", &["Vl"]),
];

/// `GigabitEthernet0/1` for `Gi0/1`. A name of no known kind stays as it is.
pub fn interface(name: &str) -> String {
    let (kind, position) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
    let full = KINDS.iter().find(|(_, short)| short.contains(&kind)).map_or(kind, |(full, _)| full);
    format!("{full}{position}")
}
