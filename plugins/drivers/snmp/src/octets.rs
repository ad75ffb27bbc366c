//! Whether octets are text. SNMP has one type for both, and the driver reads no MIB.

use proxyhost_sdk::prelude::*;

/// The common objects that are text whatever they hold: the system's names, and those of interfaces, of parts
/// and of LLDP neighbors.
const TEXTS: [&str; 12] = [
    "1.3.6.1.2.1.1.1",
    "1.3.6.1.2.1.1.4",
    "1.3.6.1.2.1.1.5",
    "1.3.6.1.2.1.1.6",
    "1.3.6.1.2.1.2.2.1.2",
    "1.3.6.1.2.1.31.1.1.1.1",
    "1.3.6.1.2.1.31.1.1.1.18",
    "1.3.6.1.2.1.47.1.1.1.1.2",
    "1.3.6.1.2.1.47.1.1.1.1.7",
    "1.0.8802.1.1.2.1.4.1.1.8",
    "1.0.8802.1.1.2.1.4.1.1.9",
    "1.0.8802.1.1.2.1.4.1.1.10",
];

/// The common objects that are MAC addresses, even if their bytes happen to be letters: those of interfaces, of
/// the three ARP tables, and of a bridge and its table.
const ADDRESSES: [&str; 6] = [
    "1.3.6.1.2.1.2.2.1.6",
    "1.3.6.1.2.1.3.1.1.2",
    "1.3.6.1.2.1.4.22.1.2",
    "1.3.6.1.2.1.4.35.1.4",
    "1.3.6.1.2.1.17.1.1",
    "1.3.6.1.2.1.17.4.3.1.1",
];

/// Octets become text or hexadecimal. Any other value stays as it is.
pub fn shown(oid: &str, value: Value) -> Value {
    let Value::Bytes(bytes) = &value else { return value };
    let is_among = |known: &[&str]| {
        known.iter().any(|it| oid.strip_prefix(it).is_some_and(|rest| rest.starts_with('.')))
    };
    if is_among(&TEXTS) {
        // What follows a NUL is the rest of the agent's buffer.
        let text = decoded(bytes.split(|byte| *byte == 0).next().unwrap_or_default());
        return text.replace(is_unprintable, "\u{fffd}").into();
    }
    let text = if is_among(&ADDRESSES) { None } else { as_text(bytes) };
    text.unwrap_or_else(|| hex(bytes)).into()
}

fn as_text(bytes: &[u8]) -> Option<String> {
    if let Ok(text) = str::from_utf8(bytes)
        && !text.contains(is_unprintable)
    {
        return Some(text.to_owned());
    }
    // Nearly any byte is a letter in Latin-1, and an address or a bitmap may well end in a NUL. So those two take more
    // evidence: mostly ASCII, and neither very short nor as long as an IPv4 or a MAC address.
    let body = bytes.strip_suffix(&[0]).unwrap_or(bytes);
    let is_mostly_ascii = body.iter().filter(|byte| byte.is_ascii()).count() * 4 >= body.len() * 3;
    let is_likely = is_mostly_ascii && bytes.len() > 4 && bytes.len() != 6;
    Some(decoded(body)).filter(|text| is_likely && !text.contains(is_unprintable))
}

/// UTF-8, or failing that Latin-1.
fn decoded(bytes: &[u8]) -> String {
    str::from_utf8(bytes).map_or_else(|_| bytes.iter().copied().map(char::from).collect(), Into::into)
}

fn is_unprintable(c: char) -> bool {
    c.is_control() && !"\t\r\n".contains(c)
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02X}")).collect::<Vec<_>>().join(":")
}
