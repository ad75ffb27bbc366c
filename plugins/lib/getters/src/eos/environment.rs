use proxyhost_sdk::{Result, Value};

use super::commands;
use crate::ask::{self, Reply};
use crate::fields::Fields;
use crate::model::Environment;
use crate::scan::expected;
use crate::{Device, Query, odd};

const TOP: &str = "show processes top once";

type Add = fn(&Value, &mut Environment) -> Result<()>;

pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let model =
        ask::json(device, "show version")?.read(|it| Ok(it.string("modelName")?.to_ascii_lowercase()))?;
    let is_virtual = model.starts_with("veos") || model.starts_with("ceos");
    let mut found = Environment::default();
    let parts: [(&str, Add); 3] =
        [("cooling", add_fans), ("temperature", add_sensors), ("power", add_supplies)];
    for (part, add) in parts {
        if is_virtual && part == "power" {
            continue;
        }
        let reply = commands::json(device, &format!("show system environment {part}"));
        // A virtual switch may refuse to speak of hardware that it lacks.
        let reply = if is_virtual { ask::if_present(reply)? } else { Some(reply?) };
        if let Some(reply) = reply {
            reply.read(|reply| add(reply, &mut found))?;
        }
    }
    // Its line `%Cpu(s)` would pass for a complaint.
    Reply::new(TOP, device.text(TOP))?.read(|top| add_load(top, &mut found))?;
    Ok(found.into())
}

fn add_fans(reply: &Value, found: &mut Environment) -> Result<()> {
    reply.field("fanTraySlots")?;
    let trays = reply.items("fanTraySlots").iter().map(|tray| Ok((tray.string("label")?, tray)));
    for (label, tray) in odd::part(trays) {
        found.add_fan(label, tray.optional("status") == "ok");
    }
    Ok(())
}

fn add_sensors(reply: &Value, found: &mut Environment) -> Result<()> {
    reply.field("tempSensors")?;
    let holders = reply.items("cardSlots").iter().chain(reply.items("powerSupplySlots")).chain([reply]);
    let sensors = holders.flat_map(|holder| holder.items("tempSensors"));
    for (name, sensor) in odd::part(sensors.map(|sensor| Ok((sensor.string("name")?, sensor)))) {
        let celsius = sensor.float_or("currentTemperature", 0.0);
        let exceeds = |threshold| celsius > sensor.float_or(threshold, f64::INFINITY);
        found.add_sensor(name, celsius, exceeds("overheatThreshold"), exceeds("criticalThreshold"));
    }
    Ok(())
}

fn add_supplies(reply: &Value, found: &mut Environment) -> Result<()> {
    for (name, supply) in reply.entries("powerSupplies")? {
        let works = matches!(supply.optional("state"), "ok" | "");
        found.add_supply(
            name,
            works,
            supply.float_or("capacity", -1.0),
            supply.float_or("outputPower", -1.0),
        );
    }
    Ok(())
}

fn add_load(top: &str, found: &mut Environment) -> Result<()> {
    let summary =
        |label: &str| top.lines().filter_map(|line| line.split_once(':')).find(|it| it.0.contains(label));
    let (cpu, memory) = (summary("Cpu"), summary("Mem"));
    if cpu.is_none() && memory.is_none() {
        return Err(expected("the output of top", top));
    }
    let busy = figure(cpu.unwrap_or_default().1, "id").map(|idle| ((100.0 - idle) * 10.0).round() / 10.0);
    found.add_cpu(0, odd::value(busy, -1.0));

    let (heading, amounts) = memory.unwrap_or_default();
    let scale = match heading.split(' ').next() {
        Some("GiB") => 1024.0 * 1024.0,
        Some("MiB") => 1024.0,
        _ => 1.0,
    };
    let kilobytes = |name| odd::value(figure(amounts, name).map(|amount| (amount * scale) as i64), -1);
    found.set_memory(kilobytes("total"), kilobytes("used"));
    Ok(())
}

/// One figure of a line such as `95.7%id, 0.0%wa` or `3889.2 total, 150.3 free`.
fn figure(line: &str, name: &str) -> Result<f64> {
    let part = line.split(',').map(str::trim).find(|part| part.ends_with(name)).unwrap_or_default();
    let digits = part.split(|c: char| c != '.' && !c.is_ascii_digit()).next().unwrap_or_default();
    digits.parse().map_err(|_| expected(&format!("a figure for '{name}'"), line))
}
