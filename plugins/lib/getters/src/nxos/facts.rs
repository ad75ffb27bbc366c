use proxyhost_sdk::{Result, Value};

use super::rows::{name, table};
use crate::fields::Fields;
use crate::model::Facts;
use crate::{Device, Query, ask, odd};

pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let mut facts = ask::json(device, "show version")?.read(|version| {
        let release = ["sys_ver_str", "kickstart_ver_str", "nxos_ver_str"].map(|key| version.optional(key));
        Ok(Facts {
            hostname: name(version, "host_name")?,
            vendor: "Cisco",
            model: version.optional("chassis_id").into(),
            os_version: release.into_iter().find(|text| !text.is_empty()).unwrap_or_default().into(),
            uptime: odd::value(uptime(version), -1.0),
            ..Facts::default()
        })
    })?;
    facts.serial_number = ask::json(device, "show inventory")?.read(serial_number)?;
    facts.fqdn = ask::json(device, "show hostname")?.read(|reply| name(reply, "hostname"))?;
    facts.interface_list = ask::json(device, "show interface")?
        .read(|reply| odd::rows(table(reply, "interface")?.into_iter().map(|row| name(row, "interface"))))?;
    Ok(facts.into())
}

fn uptime(version: &Value) -> Result<f64> {
    let mut uptime = 0.0;
    for (unit, seconds) in [("days", 86_400.0), ("hrs", 3600.0), ("mins", 60.0), ("secs", 1.0)] {
        uptime += version.integer_or(&format!("kern_uptm_{unit}"), 0)? as f64 * seconds;
    }
    Ok(uptime)
}

pub fn serial_number(inventory: &Value) -> Result<String> {
    let mut parts = table(inventory, "inv")?.into_iter();
    let chassis = parts.find(|part| part.optional("name").trim_matches('"') == "Chassis");
    Ok(chassis.map_or("", |chassis| chassis.optional("serialnum")).into())
}
