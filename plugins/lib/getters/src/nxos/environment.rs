use std::collections::HashMap;

use proxyhost_sdk::{Error, Result, Value};

use super::rows::{measure, number, rows, text};
use crate::fields::Fields;
use crate::model::Environment;
use crate::{Device, Query, ask, scan};

pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let mut environment = Environment::default();
    ask::json(device, "show environment")?.read(|reply| {
        let parts = ["powersup", "fandetails", "TABLE_tempinfo"];
        if reply.is_truthy() && parts.iter().all(|part| fields(reply, part).is_empty()) {
            return Err(Error::execution("expected supplies, fans or sensors"));
        }
        add_supplies(&mut environment, reply);
        add_fans(&mut environment, reply);
        add_sensors(&mut environment, reply);
        Ok(())
    })?;

    let cpu = ask::json(device, "show processes cpu")?.body;
    let idle = rows(&cpu, "cpu_util").into_iter().chain([&cpu]).find_map(|row| measure(row, "idle_percent"));
    environment.add_cpu(0, idle.map_or(-1.0, usage));

    // As in NAPALM, this is only the shared memory, in kilobytes.
    let memory = ask::json(device, "show processes memory shared")?.body;
    let totals = rows(&memory, "process_tag").into_iter().next().unwrap_or(&memory);
    let kilobytes = |kind| match number(totals, &format!("process-memory-share-total-shm-{kind}"), -1) {
        -1 => -1,
        megabytes => megabytes.saturating_mul(1000),
    };
    environment.set_memory(kilobytes("avail"), kilobytes("used"));
    Ok(environment.into())
}

/// A CPU's load in percent, to two places.
pub fn usage(idle: f64) -> f64 {
    ((100.0 - idle) * 100.0).round() / 100.0
}

/// The values of the keys that start with `stem`. Some series add their name to a key, as in `fandetails_3k`.
fn fields<'a>(parent: &'a Value, stem: &str) -> Vec<&'a Value> {
    let keys = parent.as_map().into_iter().flat_map(|map| map.keys()).filter_map(Value::as_str);
    keys.filter(|key| key.starts_with(stem)).flat_map(|key| parent.items(key)).collect()
}

fn series_rows<'a>(reply: &'a Value, part: &str, name: &str) -> Vec<&'a Value> {
    let tables = fields(reply, part).into_iter().flat_map(|part| fields(part, &format!("TABLE_{name}")));
    tables.flat_map(|table| fields(table, &format!("ROW_{name}"))).collect()
}

/// As in NAPALM, a part that shows no status is taken to work.
fn works(row: &Value, stem: &str) -> bool {
    fields(row, stem).first().is_none_or(|status| status.to_string().trim().eq_ignore_ascii_case("ok"))
}

fn add_supplies(environment: &mut Environment, reply: &Value) {
    for (row, place) in series_rows(reply, "powersup", "psinfo").into_iter().zip(1..) {
        let capacity = measure(row, "tot_capa").or_else(|| rated_watts(&text(row, "psmodel")));
        let output = measure(row, "watts").or_else(|| measure(row, "actual_out"));
        let name = number(row, "psnum", place).to_string();
        environment.add_supply(
            &name,
            works(row, "ps_status"),
            capacity.unwrap_or(-1.0),
            output.unwrap_or(-1.0),
        );
    }
}

/// From a model such as `N2200-PAC-400W-B` or `N7K-AC-6.0KW`.
fn rated_watts(model: &str) -> Option<f64> {
    let rating = model.rsplit('-').find_map(|part| part.strip_suffix('W'))?;
    match rating.strip_suffix('K') {
        Some(kilowatts) => Some(scan::float(kilowatts).ok()? * 1000.0),
        None => scan::float(rating).ok(),
    }
}

fn add_fans(environment: &mut Environment, reply: &Value) {
    for row in series_rows(reply, "fandetails", "faninfo") {
        let name = text(row, "fanname");
        // A supply's own fan counts as part of the supply.
        if !name.contains("PS") {
            environment.add_fan(&name, works(row, "fanstatus"));
        }
    }
}

fn add_sensors(environment: &mut Environment, reply: &Value) {
    let mut counts: HashMap<(String, String), usize> = HashMap::new();
    for row in rows(reply, "tempinfo") {
        let (module, sensor) = (text(row, "tempmod"), text(row, "sensor"));
        // NAPALM numbers the sensors of the first module, and gives 1 to all others. Namesakes there count on.
        let series = if module == "1" { String::new() } else { sensor.clone() };
        let count = counts.entry((module.clone(), series)).or_default();
        *count += 1;
        let celsius = measure(row, "curtemp");
        let is_critical = celsius.zip(measure(row, "majthres")).is_some_and(|(now, limit)| now > limit);
        let name = format!("{module}-{count} {sensor}");
        environment.add_sensor(&name, celsius.unwrap_or(-1.0), !works(row, "alarmstatus"), is_critical);
    }
}
