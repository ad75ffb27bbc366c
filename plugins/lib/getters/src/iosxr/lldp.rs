use proxyhost_sdk::{Map, Result, Value};

use super::node::Node;
use super::yang::Filter;
use super::{Router, Subject, Via, agent};
use crate::ask::{self, Reply};
use crate::model::{self, Neighbor, brief_neighbor, neighbors_by_port};
use crate::scan::{self, expected};
use crate::{Query, names, odd};

const NEIGHBORS: Subject = Subject {
    agent: "<Operational><LLDP><NodeTable></NodeTable></LLDP></Operational>",
    yang: &[Filter("ethernet-lldp-oper", "lldp/nodes/node/neighbors/details/detail", "<lldp-neighbor/>")],
};
const TABLE: &str = "show lldp neighbors";

pub fn brief(router: &mut Router, _query: &Query) -> Result<Value> {
    if router.via == Via::Agent {
        // NAPALM gives the short names of this table, such as `Gi0/0/0/1`.
        let table = Reply::new(TABLE, agent::exec(router.device, TABLE))?;
        return table.read(|text| rows(text)).map(neighbors_by_port);
    }
    let brief =
        |(port, it): (String, Neighbor)| (port, brief_neighbor(&it.remote_system_name, &it.remote_port));
    Ok(neighbors_by_port(neighbors(router)?.into_iter().map(brief)))
}

pub fn detail(router: &mut Router, query: &Query) -> Result<Value> {
    let mut found = neighbors(router)?;
    found.retain(|(port, _)| query.interface.is_empty() || *port == query.interface);
    Ok(neighbors_by_port(found))
}

fn neighbors(router: &mut Router) -> Result<Vec<(String, Neighbor)>> {
    let Some(trees) = ask::unless(&["not enabled"], router.get(&NEIGHBORS))? else { return Ok(Vec::new()) };
    let path = "lldp/*/node/neighbors/detail-table|details/detail/entry|lldp-neighbor";
    trees.read(|root| odd::rows(root.all(path).into_iter().map(neighbor)))
}

fn neighbor(row: Node) -> Result<(String, Neighbor)> {
    let capabilities = |path| {
        let letters = row.text(path);
        model::capabilities(|letter, _| letters.split(',').any(|code| code.trim() == letter))
    };
    let neighbor = Neighbor {
        // That is the agent's word for a port outside any bundle, and NAPALM has it for both drivers.
        parent_interface: row.one("receiving-parent-interface-name").map_or("None", Node::value).into(),
        remote_port: row.string("port-id-detail"),
        remote_port_description: row.string("detail/port-description"),
        remote_chassis_id: names::mac_or_text(row.text("chassis-id")),
        remote_system_name: row.string("detail/system-name"),
        remote_system_description: row.string("detail/system-description"),
        remote_system_capab: capabilities("detail/system-capabilities"),
        remote_system_enable_capab: capabilities("detail/enabled-capabilities"),
    };
    Ok((row.key("receiving-interface-name")?.into(), neighbor))
}

fn rows(table: &str) -> Result<Vec<(String, Map)>> {
    if table.contains("LLDP is not enabled") {
        return Ok(Vec::new());
    }
    let lines = scan::rows(table, |line| line.starts_with("Device ID"))?;
    odd::rows(lines.take_while(|line| !line.starts_with("Total entries")).map(row))
}

/// A name may have spaces, and the capabilities may be blank, so the columns are counted from the hold time.
fn row(line: &str) -> Result<(String, Map)> {
    let words = scan::words(line);
    let is_port = |word: &str| word.contains('/') || word.starts_with("Bundle-") || word.starts_with("BE");
    let hold_time = (1..words.len()).find(|at| words[*at].parse::<u16>().is_ok() && is_port(words[at - 1]));
    // A hold time that is no number still follows the local port.
    let hold_time = hold_time.or_else(|| (2..words.len()).find(|at| is_port(words[at - 1])));
    let hold_time = hold_time.ok_or_else(|| expected("a neighbour", line))?;
    let is_capability = |word: &str| word == "N/A" || word.split(',').all(|code| code.len() == 1);
    let port = match &words[hold_time + 1..] {
        [first, port @ ..] if is_capability(first) && !port.is_empty() => port,
        port => port,
    };
    Ok((words[hold_time - 1].into(), brief_neighbor(&words[..hold_time - 1].join(" "), &port.join(" "))))
}
