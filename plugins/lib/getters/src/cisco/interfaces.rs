//! `show interfaces`.

use proxyhost_sdk::{Map, Result};

use crate::model::Interface;
use crate::scan::{self, after, expected, first_word, labelled, word_after};
use crate::{names, odd};

/// The name and the rest of a line such as `Vlan1 is administratively down, line protocol is down`.
fn header(line: &str) -> Option<(&str, &str)> {
    let (name, status) = line.split_once(" is ")?;
    // Whatever its state, an interface has a number in its name.
    let is_known =
        name.contains(|c: char| c.is_ascii_digit()) || ["up", "down"].contains(&first_word(status));
    let is_state = !name.contains(' ') && is_known;
    (!scan::is_indented(line) && (is_state || status.contains("line protocol is "))).then_some((name, status))
}

/// Each interface's name, the rest of its first line, and all of its text.
pub fn sections(text: &str) -> Result<Vec<(&str, &str, &str)>> {
    let sections = scan::sections(text, "an interface", |line| header(line).is_some())?;
    let named = sections.into_iter().filter_map(|section| {
        let (name, status) = header(section.lines().next()?)?;
        Some((name, status, section))
    });
    Ok(named.collect())
}

/// `rename` gets the name of each interface that has no line protocol. `mac_label` comes before its address.
pub fn parse(text: &str, mac_label: &str, rename: fn(&str) -> String) -> Result<Map> {
    let mut interfaces = Map::new();
    for (name, status, section) in sections(text)? {
        let protocol = word_after(status, "line protocol is ");
        let (mtu, speed) = capacity(section);
        let mac = labelled(section, "Hardware").find_map(|line| word_after(line, mac_label));
        let interface = Interface {
            is_up: matches!(protocol.unwrap_or(first_word(status)), "up" | "trunking"),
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
fn capacity(section: &str) -> (i64, f64) {
    let is_capacity = |line: &&str| line.trim_start().starts_with("MTU ") || line.contains(", BW ");
    let lines = || section.lines().filter(is_capacity);
    let plain = lines().find(|line| !line.contains("Description:"));
    let line = plain.or_else(|| lines().find(|line| line.contains("  MTU "))).unwrap_or_default();
    let mtu = line.rsplit_once("MTU ").and_then(|(_, rest)| first_word(rest).parse().ok()).unwrap_or(-1);
    // A pseudowire may have no bandwidth.
    let bandwidth = after(line, " BW ").filter(|bandwidth| !bandwidth.starts_with("not configured"));
    (mtu, bandwidth.map_or(-1.0, |bandwidth| odd::value(megabits(bandwidth), -1.0)))
}

fn megabits(bandwidth: &str) -> Result<f64> {
    let (amount, unit) = scan::split_word(bandwidth);
    let amount = scan::float(amount)?;
    match unit.get(..2) {
        Some("Kb") => Ok(amount / 1000.0),
        Some("Mb") => Ok(amount),
        Some("Gb") => Ok(amount * 1000.0),
        _ => Err(expected("a bandwidth", bandwidth)),
    }
}
