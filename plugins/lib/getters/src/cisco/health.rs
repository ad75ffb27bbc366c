//! Readings, and the stand-ins that NAPALM gives for those that a Cisco device lacks.

use crate::model::{Channel, Environment, Reading};
use crate::scan;

/// The power of a dark port, and of any reading that a transceiver does not give.
const NO_READING: f64 = -100.0;

/// An optical channel, from the words of its three readings. Each may be `N/A`, or end in the mark of an alarm.
pub fn channel(input_power: &str, output_power: &str, current: &str) -> Channel {
    let reading = |word: &str, history: f64| Reading {
        instant: scan::float(word.trim_end_matches(['+', '-'])).unwrap_or(NO_READING),
        avg: history,
        min: history,
        max: history,
    };
    Channel {
        input_power: reading(input_power, NO_READING),
        output_power: reading(output_power, NO_READING),
        laser_bias_current: reading(current, 0.0),
    }
}

/// NAPALM reads no fans and no supplies from a CLI, and lists one of each with the name `invalid`.
pub fn without_fans_and_supplies() -> Environment {
    let mut environment = Environment::default();
    environment.add_fan("invalid", true);
    environment.add_supply("invalid", true, -1.0, -1.0);
    environment
}

/// The first two numbers of `4096K total, 1024K used, 3072K free`.
pub fn kilobytes(line: &str) -> (i64, i64) {
    let amount = |label| scan::number_or_unknown(scan::word_before(line, label).unwrap_or_default());
    (amount("K total"), amount("K used"))
}
