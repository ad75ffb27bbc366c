use proxyhost_sdk::{Error, Result, Value};

use crate::model::{Neighbor, brief_neighbor, neighbors_by_port};
use crate::scan::{self, first_word};
use crate::{Device, Query, ask, cisco, names};

pub fn detail(device: &mut dyn Device, query: &Query) -> Result<Value> {
    neighbors(device, query).map(neighbors_by_port)
}

pub fn brief(device: &mut dyn Device, query: &Query) -> Result<Value> {
    Ok(neighbors_by_port(neighbors(device, query)?.into_iter().map(|(port, neighbor)| {
        let Neighbor { remote_system_name: name, remote_chassis_id: chassis, remote_port, .. } = neighbor;
        (
            port,
            brief_neighbor(if name.is_empty() { &chassis } else { &name }, &names::mac_or_text(&remote_port)),
        )
    })))
}

fn neighbors(device: &mut dyn Device, query: &Query) -> Result<Vec<(String, Neighbor)>> {
    let command = format!("show lldp neighbors {}", query.interface);
    let command = command.trim_end();
    let mut neighbors = cisco::lldp::neighbors(device, &format!("{command} detail"))?;
    for (_, neighbor) in &mut neighbors {
        neighbor.remote_chassis_id = names::mac_or_text(&neighbor.remote_chassis_id);
    }
    // Older releases name the local port only in the summary, which has the same order.
    if neighbors.iter().any(|(port, _)| port.is_empty()) {
        ask::text(device, command)?.read(|text| {
            let ports = local_ports(text, neighbors.len())?;
            if ports.len() != neighbors.len() {
                return Err(Error::execution("the neighbours changed between two commands; try again"));
            }
            neighbors.iter_mut().zip(ports).for_each(|((port, _), name)| *port = name);
            Ok(())
        })?;
    }
    Ok(neighbors)
}

fn local_ports(text: &str, count: usize) -> Result<Vec<String>> {
    // A name fills its column to the brim, and may hold spaces.
    const NAME_WIDTH: usize = 20;
    let rows = scan::rows(text, |line| line.starts_with("Device ID"))?;
    let mut rests: Vec<_> = rows
        .take_while(|row| !row.starts_with("Total entries"))
        .map(|row| row.char_indices().nth(NAME_WIDTH).map_or("", |(end, _)| &row[end..]))
        .collect();
    // A line that has strayed in has no hold time after its port.
    if rests.len() > count {
        rests.retain(|rest| rest.split_whitespace().nth(1).is_some_and(|time| time.parse::<u16>().is_ok()));
    }
    Ok(rests.into_iter().map(|rest| names::interface(first_word(rest))).collect())
}
