//! `show lldp neighbors detail`.

use proxyhost_sdk::Result;

use crate::model::{self, Neighbor};
use crate::scan::expected;
use crate::{Device, ask, names};

/// Each neighbour with its local port, which older releases of IOS leave empty.
pub fn neighbors(device: &mut dyn Device, command: &str) -> Result<Vec<(String, Neighbor)>> {
    // NX-OS has no such command until the feature is on.
    let none = ["not enabled", "no neighbour information", "invalid command"];
    ask::unless(&none, ask::text(device, command))?
        .map_or(Ok(Vec::new()), |reply| reply.read(|text| parse(text)))
}

fn parse(text: &str) -> Result<Vec<(String, Neighbor)>> {
    let mut neighbors: Vec<(String, Neighbor)> = Vec::new();
    // IOS names the port before the chassis, and NX-OS after it.
    let mut next_port = String::new();
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        let Some((label, value)) = line.split_once([':', '-']) else { continue };
        let value = match (label, value.trim()) {
            ("System Description", "") => lines.next().unwrap_or_default(),
            (_, "not advertised") => "",
            _ => value.trim_start(),
        };
        match (label.trim_end(), neighbors.last_mut()) {
            ("Local Intf" | "Local Interface", _) => next_port = names::interface(value.trim()),
            ("Chassis id", _) => {
                let neighbor = Neighbor { remote_chassis_id: value.into(), ..Neighbor::default() };
                neighbors.push((std::mem::take(&mut next_port), neighbor));
            }
            ("Local Port id", Some((port, _))) => *port = names::interface(value.trim()),
            ("Port id", Some((_, neighbor))) => neighbor.remote_port = value.into(),
            ("Port Description", Some((_, neighbor))) => neighbor.remote_port_description = value.into(),
            ("System Name", Some((_, neighbor))) => neighbor.remote_system_name = value.into(),
            ("System Description", Some((_, neighbor))) => neighbor.remote_system_description = value.into(),
            ("System Capabilities", Some((_, neighbor))) => neighbor.remote_system_capab = letters(value),
            ("Enabled Capabilities", Some((_, neighbor))) => {
                neighbor.remote_system_enable_capab = letters(value)
            }
            _ => {}
        }
    }
    if neighbors.is_empty() && !text.trim().is_empty() && !text.contains("Total entries displayed: 0") {
        return Err(expected("a neighbour", text));
    }
    Ok(neighbors)
}

fn letters(list: &str) -> Vec<&'static str> {
    let listed = || list.split(',').map(|code| if code.trim() == "N/A" { "O" } else { code.trim() });
    model::capabilities(|letter, _| listed().any(|code| code == letter))
}
