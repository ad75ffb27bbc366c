use std::collections::BTreeSet;

use proxyhost_sdk::xml::{Element, escape};
use proxyhost_sdk::{Map, Result, Value};

use super::reply::{JunosElement, rpc};
use crate::model::{self, Neighbor, brief_neighbor, neighbors_by_port};
use crate::xml::Elements;
use crate::{Device, Query, ask, names, odd};

fn entries(reply: &Element) -> Result<Vec<&Element>> {
    reply.rows("lldp-neighbors-information", "lldp-neighbor-information")
}

pub fn brief(device: &mut dyn Device, _: &Query) -> Result<Value> {
    summary(device).map(neighbors_by_port)
}

fn summary(device: &mut dyn Device) -> Result<Vec<(String, Map)>> {
    let reply =
        ask::unless(&["not running", "syntax error"], rpc(device, "get-lldp-neighbors-information", ""))?;
    let Some(reply) = reply else { return Ok(Vec::new()) };
    reply.read(|reply| {
        let neighbors = entries(reply)?.into_iter().map(|entry| {
            let port =
                entry.required("lldp-local-interface").or_else(|_| entry.required("lldp-local-port-id"))?;
            let remote_port = entry.first_field(&["lldp-remote-port-id", "lldp-remote-port-description"]);
            Ok((port, brief_neighbor(&entry.field("lldp-remote-system-name"), &remote_port)))
        });
        odd::rows(neighbors)
    })
}

pub fn detail(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let mut ports = Vec::new();
    if query.interface.is_empty() {
        let mut seen = BTreeSet::new();
        ports.extend(
            summary(device)?.into_iter().map(|(port, _)| port).filter(|port| seen.insert(port.clone())),
        );
    } else {
        ports.push(query.interface.clone());
    }
    // Older switches know only the second form. Whichever works is tried first for the next port.
    let mut forms = [
        ("get-lldp-interface-neighbors", "interface-device"),
        ("get-lldp-interface-neighbors-information", "interface-name"),
    ];
    let mut neighbors = Vec::new();
    for port in ports {
        let Some(name) = odd::value(escape(&port).map(Some), None) else { continue };
        let mut send = |(operation, tag)| rpc(device, operation, &format!("<{tag}>{name}</{tag}>"));
        let reply = ask::unless(&["syntax error"], send(forms[0])).transpose().unwrap_or_else(|| {
            forms.reverse();
            send(forms[0])
        });
        let heard = |reply: &Element| -> Result<Vec<_>> {
            Ok(entries(reply)?.into_iter().map(|entry| (port.clone(), neighbor(entry))).collect())
        };
        neighbors.push(odd::of_row(reply)?.and_then(|reply| reply.read(heard)));
    }
    Ok(neighbors_by_port(odd::rows(neighbors)?.into_iter().flatten()))
}

fn neighbor(entry: &Element) -> Neighbor {
    let capabilities = |path| {
        let listed = entry.field(path).to_ascii_lowercase();
        model::capabilities(|_, word| listed.contains(word))
    };
    Neighbor {
        parent_interface: entry.field("lldp-local-parent-interface-name"),
        remote_port: entry.field("lldp-remote-port-id"),
        remote_port_description: entry.field("lldp-remote-port-description"),
        remote_chassis_id: names::mac_or_text(&entry.field("lldp-remote-chassis-id")),
        remote_system_name: entry.field("lldp-remote-system-name"),
        remote_system_description: entry.field("lldp-system-description/lldp-remote-system-description"),
        remote_system_capab: capabilities("lldp-remote-system-capabilities-supported"),
        remote_system_enable_capab: capabilities("lldp-remote-system-capabilities-enabled"),
    }
}
