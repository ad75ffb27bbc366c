use std::collections::BTreeMap;

use proxyhost_sdk::{Result, Value};

use crate::model::Environment;
use crate::scan::{self, expected, word_after};
use crate::{Device, Query, ask, cisco, odd};

pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let mut environment = cisco::health::without_fans_and_supplies();
    let usage = ask::text(device, "show proc cpu")?.read(|text| {
        let usage = word_after(text, "one minute: ").ok_or_else(|| expected("the CPU's load", text))?;
        Ok(scan::float_or_unknown(usage.trim_end_matches('%')))
    })?;
    environment.add_cpu(0, usage);

    let memory = match cisco::text_if_known(device, "show memory statistics")? {
        Some(reply) => reply.read(|text| pools(text)),
        None => ask::text(device, "show memory")?.read(|text| system_memory(text)),
    };
    let (total, used) = odd::value(memory, (-1, -1));
    environment.set_memory(total, used);

    match cisco::text_if_known(device, "show env temperature status")? {
        Some(reply) if !reply.body.contains("Not Supported") => add_sensors(&mut environment, &reply.body),
        _ => environment.add_sensor("invalid", -1.0, false, false),
    }
    Ok(environment.into())
}

/// The total and the used bytes of the pools for the processor and for packets.
fn pools(text: &str) -> Result<(i64, i64)> {
    let mut sums = None;
    for line in text.lines() {
        if let ["Processor" | "I/O" | "lsmpi_io", _head, total, used, ..] = scan::words(line)[..] {
            let (all, taken) = sums.get_or_insert((0, 0));
            *all = scan::number(total)?.saturating_add(*all);
            *taken = scan::number(used)?.saturating_add(*taken);
        }
    }
    sums.ok_or_else(|| expected("the processor's memory", text))
}

/// The total and the used kilobytes.
fn system_memory(text: &str) -> Result<(i64, i64)> {
    let line = scan::after(text, "System memory").ok_or_else(|| expected("the system's memory", text))?;
    Ok(cisco::health::kilobytes(line))
}

fn add_sensors(environment: &mut Environment, text: &str) {
    const VALUE: &str = " Temperature Value";
    let degrees = |section: &str, label: &str| {
        let line = scan::after(section, label)?;
        scan::float(word_after(line, ":")?).ok()
    };
    // The members of a stack use the same names. The hottest stands for them all, so that no alarm is lost.
    let mut sensors: BTreeMap<String, (f64, bool, bool)> = BTreeMap::new();
    for section in scan::sections(text, "a sensor", |line| line.contains(VALUE)).unwrap_or_default() {
        let name = section.split(VALUE).next().unwrap_or_default().trim().to_lowercase();
        let celsius = degrees(section, VALUE).unwrap_or(-1.0);
        let exceeds = |label| degrees(section, label).is_some_and(|threshold| celsius > threshold);
        let (hottest, is_alert, is_critical) = sensors.entry(name).or_insert((celsius, false, false));
        *hottest = hottest.max(celsius);
        *is_alert |= exceeds("Yellow Threshold");
        *is_critical |= exceeds("Red Threshold");
    }
    for (name, (celsius, is_alert, is_critical)) in sensors {
        environment.add_sensor(&name, celsius, is_alert, is_critical);
    }
}
