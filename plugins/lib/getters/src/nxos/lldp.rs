//! From text, over NX-API too: the structured form differs with each release.

use proxyhost_sdk::{Result, Value};

use crate::model::{Neighbor, brief_neighbor, neighbors_by_port};
use crate::{Device, Query, cisco};

pub fn detail(device: &mut dyn Device, query: &Query) -> Result<Value> {
    neighbors(device, query).map(neighbors_by_port)
}

pub fn brief(device: &mut dyn Device, query: &Query) -> Result<Value> {
    Ok(neighbors_by_port(neighbors(device, query)?.into_iter().map(|(port, neighbor)| {
        let name = match neighbor.remote_system_name.as_str() {
            "" | "N/A" => &neighbor.remote_chassis_id,
            name => name,
        };
        (port, brief_neighbor(name, &neighbor.remote_port))
    })))
}

fn neighbors(device: &mut dyn Device, query: &Query) -> Result<Vec<(String, Neighbor)>> {
    let only =
        if query.interface.is_empty() { String::new() } else { format!(" interface {}", query.interface) };
    cisco::lldp::neighbors(device, &format!("show lldp neighbors{only} detail"))
}
