use proxyhost_sdk::{Result, Value};

use super::rows::table;
use crate::fields::Fields;
use crate::model::Facts;
use crate::{Device, Query, ask};

pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let mut facts = ask::json(device, "show version")?.read(|version| {
        let mut uptime = 0.0;
        for (unit, seconds) in [("days", 86_400.0), ("hrs", 3600.0), ("mins", 60.0), ("secs", 1.0)] {
            uptime += version.integer_or(&format!("kern_uptm_{unit}"), 0)? as f64 * seconds;
        }
        let release = ["sys_ver_str", "kickstart_ver_str", "nxos_ver_str"].map(|key| version.optional(key));
        Ok(Facts {
            hostname: version.string("host_name")?.into(),
            vendor: "Cisco",
            model: version.optional("chassis_id").into(),
            os_version: release.into_iter().find(|text| !text.is_empty()).unwrap_or_default().into(),
            uptime,
            ..Facts::default()
        })
    })?;
    facts.serial_number = ask::json(device, "show inventory")?.read(serial_number)?;
    facts.fqdn = ask::json(device, "show hostname")?.read(|reply| reply.string("hostname"))?.into();
    facts.interface_list = ask::json(device, "show interface")?.read(|reply| {
        table(reply, "interface")?.into_iter().map(|row| Ok(row.string("interface")?.to_owned())).collect()
    })?;
    Ok(facts.into())
}

pub fn serial_number(inventory: &Value) -> Result<String> {
    let mut parts = table(inventory, "inv")?.into_iter();
    let chassis = parts.find(|part| part.optional("name").trim_matches('"') == "Chassis");
    Ok(chassis.map_or("", |chassis| chassis.optional("serialnum")).into())
}
