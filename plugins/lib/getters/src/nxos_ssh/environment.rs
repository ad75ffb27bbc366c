use proxyhost_sdk::{Result, Value};

use crate::model::Environment;
use crate::scan::{self, expected, labelled};
use crate::{Device, Query, ask, cisco, nxos};

pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let mut environment = cisco::health::without_fans_and_supplies();
    ask::text(device, "show system resources")?.read(|text| {
        let memory =
            scan::after(text, "Memory usage:").ok_or_else(|| expected("the memory's usage", text))?;
        let (total, used) = cisco::health::kilobytes(memory);
        environment.set_memory(total, used);
        add_cpus(&mut environment, text);
        Ok(())
    })?;
    // A virtual switch may have no such command.
    if let Some(reply) = cisco::text_if_known(device, "show environment temperature")? {
        add_sensors(&mut environment, &reply.body);
    }
    Ok(environment.into())
}

fn add_cpus(environment: &mut Environment, text: &str) {
    // As in NAPALM, this stays if the release shows only the sum of its CPUs.
    environment.add_cpu("0", -1.0);
    for line in labelled(text, "CPU") {
        let number = scan::first_word(line);
        if number.parse::<u32>().is_ok() {
            let idle = scan::word_before(line, "% idle").and_then(|idle| scan::float(idle).ok());
            environment.add_cpu(number, idle.map_or(-1.0, nxos::environment::usage));
        }
    }
}

fn add_sensors(environment: &mut Environment, text: &str) {
    for row in text.lines().filter(|line| line.starts_with(|c: char| c.is_ascii_digit())) {
        let mut words = scan::words(row);
        words.truncate(status_column(&words));
        let [module, ref sensor @ .., major, minor, now] = words[..] else { continue };
        let celsius = scan::float(now).ok();
        let reaches = |limit| celsius.zip(scan::float(limit).ok()).is_some_and(|(now, limit)| now >= limit);
        let name = format!("{}-{module}", sensor.join(" "));
        environment.add_sensor(&name, celsius.unwrap_or(-1.0), reaches(minor), reaches(major));
    }
}

/// Both a sensor's name and its status may have several words, and either the status or a reading may be odd.
fn status_column(words: &[&str]) -> usize {
    let is_reading = |word: &&str| scan::float(word).is_ok() || *word == "N/A";
    let is_status = |word: &&str| {
        ["ok", "normal", "minor", "major"].iter().any(|status| word.to_ascii_lowercase().starts_with(status))
    };
    let after_readings = words.iter().rposition(is_reading).map_or(0, |last| last + 1);
    after_readings + words[after_readings..].iter().position(is_status).unwrap_or(0)
}
