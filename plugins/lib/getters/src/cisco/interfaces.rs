//! `show interfaces`.

use proxyhost_sdk::{Map, Result};

use crate::model::Interface;
use crate::names;
use crate::scan::{self, after, expected, first_word, labelled, word_after};

/// The name and the rest of a line such as `Vlan1 is administratively down, line protocol is down`.
fn header(line: &str) -> Option<(&str, &str)> {
    let (name, status) = line.split_once(" is ")?;
    let is_state = !name.contains(' ') && ["up", "down"].contains(&first_word(status));
    (!scan::is_indented(line) && (is_state || status.contains("line protocol is "))).then_some((name, status))
}

/// `rename` gets the name of each interface that has no line protocol. `mac_label` comes before its address.
pub fn parse(text: &str, mac_label: &str, rename: fn(&str) -> String) -> Result<Map> {
    let mut interfaces = Map::new();
    for section in scan::sections(text, "an interface", |line| header(line).is_some())? {
        let Some((name, status)) = section.lines().next().and_then(header) else { continue };
        let protocol = word_after(status, "line protocol is ");
        let (mtu, speed) = capacity(section)?;
        let mac = labelled(section, "Hardware").find_map(|line| word_after(line, mac_label));
        let interface = Interface {
            is_up: protocol.unwrap_or(first_word(status)) == "up",
            is_enabled: match labelled(section, "admin state is ").next() {
                Some(state) => first_word(state) == "up",
                None => !status.to_ascii_lowercase().contains("admin"),
            },
            description: description(section).to_owned(),
            // Some hardware gives an address of another kind.
            mac_address: mac.and_then(|mac| names::mac(mac).ok()).unwrap_or_default(),
            mtu,
            speed,
            last_flapped: -1.0,
        };
        interfaces.insert(if protocol.is_some() { name.to_owned() } else { rename(name) }, interface);
    }
    Ok(interfaces)
}

fn description(section: &str) -> &str {
    let text = labelled(section, "Description:").next().unwrap_or_default();
    // Some releases of NX-OS run the next line into this one.
    ["  MTU ", "  Internet Address is "]
        .iter()
        .fold(text, |text, next| text.split(next).next().unwrap_or(text))
}

/// The MTU and the speed in Mbit/s, each -1 if it is not shown.
fn capacity(section: &str) -> Result<(i64, f64)> {
    let is_capacity = |line: &&str| line.trim_start().starts_with("MTU ") || line.contains(", BW ");
    let lines = || section.lines().filter(is_capacity);
    let plain = lines().find(|line| !line.contains("Description:"));
    let line = plain.or_else(|| lines().find(|line| line.contains("  MTU "))).unwrap_or_default();
    let mtu = line.rsplit_once("MTU ").and_then(|(_, rest)| first_word(rest).parse().ok()).unwrap_or(-1);
    let Some(bandwidth) = after(line, " BW ") else { return Ok((mtu, -1.0)) };
    let (amount, unit) = bandwidth.split_once(' ').unwrap_or((bandwidth, ""));
    let amount = scan::number(amount)? as f64;
    match unit.trim_start().get(..2) {
        Some("Kb") => Ok((mtu, amount / 1000.0)),
        Some("Mb") => Ok((mtu, amount)),
        Some("Gb") => Ok((mtu, amount * 1000.0)),
        _ => Err(expected("a bandwidth", bandwidth)),
    }
}
