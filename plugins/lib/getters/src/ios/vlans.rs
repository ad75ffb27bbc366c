use proxyhost_sdk::{Map, Result, Value};

use crate::model::Vlan;
use crate::scan::{self, expected};
use crate::{Device, Query, ask, cisco, names, odd};

pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let vlans = match cisco::text_if_known(device, "show vlan all-ports")? {
        Some(reply) => reply.read(|text| parse(text))?,
        None => one_by_one(device)?,
    };
    Ok(vlans.into_iter().map(|(id, vlan)| (id.to_string(), vlan)).collect::<Map>().into())
}

/// The brief list leaves out trunks, which only each VLAN's own page shows.
fn one_by_one(device: &mut dyn Device) -> Result<Vec<(u16, Vlan)>> {
    // A router has no VLANs of this kind.
    let Some(brief) = cisco::text_if_known(device, "show vlan brief")? else { return Ok(Vec::new()) };
    let mut vlans = brief.read(|text| parse(text))?;
    for (id, vlan) in &mut vlans {
        let page = ask::text(device, &format!("show vlan id {id}"))?;
        if let Some((_, whole)) = odd::value(page.read(|text| parse(text)), Vec::new()).pop() {
            *vlan = whole;
        }
    }
    Ok(vlans)
}

fn parse(text: &str) -> Result<Vec<(u16, Vlan)>> {
    let mut rows: Vec<String> = Vec::new();
    let table = scan::rows(text, |line| line.trim_start().starts_with("VLAN Name"))?;
    // Tables of other things follow.
    for line in
        table.take_while(|line| !["VLAN ", "Remote SPAN", "Primary "].iter().any(|it| line.starts_with(it)))
    {
        match rows.last_mut() {
            _ if line.starts_with("----") => {}
            // More ports, or whatever follows a long name.
            Some(row) if scan::is_indented(line) => row.push_str(line),
            _ => rows.push(line.into()),
        }
    }
    odd::rows(rows.iter().map(|row| vlan(row)))
}

fn vlan(row: &str) -> Result<(u16, Vlan)> {
    let is_status = |word: &&str| {
        ["active", "suspended"].contains(word) || word.starts_with("act/") || word.starts_with("sus/")
    };
    let (id, rest) = scan::split_word(row);
    let id = id.parse().map_err(|_| expected("a VLAN", row))?;
    // A name may hold spaces, and even such a word.
    let (name, ports) = match rest.split_whitespace().rfind(is_status) {
        Some(status) => rest.rsplit_once(status).unwrap_or_default(),
        None => {
            let (name, rest) = scan::split_word(rest);
            (name, scan::split_word(rest).1)
        }
    };
    let ports = ports.split([',', ' ']).filter(|port| !port.is_empty());
    Ok((id, Vlan { name: name.trim().into(), interfaces: ports.map(names::interface).collect() }))
}
