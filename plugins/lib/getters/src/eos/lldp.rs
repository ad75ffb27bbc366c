use proxyhost_sdk::{Result, Value};

use crate::fields::Fields;
use crate::model::{self, Neighbor, brief_neighbor, neighbors_by_port};
use crate::{Device, Query, ask, names, odd};

pub fn brief(device: &mut dyn Device, _: &Query) -> Result<Value> {
    ask::json(device, "show lldp neighbors")?.read(|reply| {
        reply.field("lldpNeighbors")?;
        let neighbors = reply.items("lldpNeighbors").iter().map(|entry| {
            let neighbor = brief_neighbor(entry.optional("neighborDevice"), entry.optional("neighborPort"));
            Ok((entry.string("port")?.to_owned(), neighbor))
        });
        odd::rows(neighbors).map(neighbors_by_port)
    })
}

pub fn detail(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let command = format!("show lldp neighbors {}", query.interface);
    ask::json(device, &format!("{} detail", command.trim_end()))?.read(|reply| {
        Ok(neighbors_by_port(reply.entries("lldpNeighbors")?.into_iter().flat_map(|(port, heard)| {
            heard.items("lldpNeighborInfo").iter().map(move |entry| (port.to_owned(), neighbor(port, entry)))
        })))
    })
}

fn neighbor(port: &str, entry: &Value) -> Neighbor {
    let remote_port = entry.under("neighborInterfaceInfo");
    let flags = entry.entries("systemCapabilities").unwrap_or_default();
    let flag =
        |word: &str| flags.iter().find(|(name, _)| name.starts_with(word)).map(|(_, on)| on.is_truthy());
    Neighbor {
        parent_interface: port.into(),
        remote_port: remote_port.optional("interfaceId").replace('"', ""),
        remote_port_description: remote_port.optional("interfaceDescription").into(),
        remote_chassis_id: match entry.optional("chassisIdType") {
            "macAddress" => names::mac_or_text(entry.optional("chassisId")),
            _ => entry.optional("chassisId").into(),
        },
        remote_system_name: entry.optional("systemName").into(),
        remote_system_description: entry.optional("systemDescription").into(),
        remote_system_capab: model::capabilities(|_, word| flag(word).is_some()),
        remote_system_enable_capab: model::capabilities(|_, word| flag(word) == Some(true)),
    }
}
