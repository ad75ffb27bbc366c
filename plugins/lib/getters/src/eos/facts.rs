use proxyhost_sdk::{Result, Value};

use crate::fields::Fields;
use crate::model::Facts;
use crate::{Device, Query, ask};

pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let mut facts = ask::json(device, "show version")?.read(|version| {
        let booted = version.get("bootupTimestamp").and_then(Value::as_f64);
        Ok(Facts {
            vendor: "Arista",
            model: version.string("modelName")?.into(),
            os_version: version.optional("internalVersion").into(),
            serial_number: version.optional("serialNumber").into(),
            uptime: booted.map_or(-1.0, |booted| device.now() - booted),
            ..Facts::default()
        })
    })?;
    (facts.hostname, facts.fqdn) = ask::json(device, "show hostname")?
        .read(|names| Ok((names.string("hostname")?.into(), names.optional("fqdn").into())))?;
    facts.interface_list = ask::json(device, "show interfaces")?.read(|reply| {
        let names = reply.entries("interfaces")?.into_iter().map(|(name, _)| name.to_owned());
        Ok(names.filter(|name| !name.contains('.')).collect())
    })?;
    facts.interface_list.sort_unstable_by(|a, b| natural(a).cmp(natural(b)));
    Ok(facts.into())
}

/// A key that puts `Ethernet2` before `Ethernet10`.
fn natural(name: &str) -> impl Iterator<Item = (usize, &[u8])> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| (run.iter().filter(|byte| byte.is_ascii_digit()).count(), run))
}
