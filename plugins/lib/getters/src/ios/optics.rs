use proxyhost_sdk::{Map, Result, Value};

use crate::model::optic;
use crate::scan::{self, expected};
use crate::{Device, Query, ask, cisco, names, odd};

const COMMAND: &str = "show interfaces transceiver";

pub fn get(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let replies = match ask::unless(&["incomplete command"], cisco::text_if_known(device, COMMAND))? {
        Some(reply) => Vec::from_iter(reply),
        // The two chassis of a virtual switch are asked one by one.
        None => vec![
            ask::text(device, &format!("{COMMAND} switch 1"))?,
            ask::text(device, &format!("{COMMAND} switch 2"))?,
        ],
    };
    let mut optics = Map::new();
    for reply in replies {
        optics.extend(reply.read(|text| ports(text))?);
    }
    Ok(optics.into())
}

fn ports(text: &str) -> Result<Vec<(String, Map)>> {
    let is_rule = |line: &str| line.starts_with("-----");
    // Where nothing is measured, a sentence stands in place of the table.
    let explains =
        ["ransceiver", "Diagnostic Monitoring", "calibrated"].iter().any(|word| text.contains(word));
    if explains && !text.lines().any(is_rule) {
        return Ok(Vec::new());
    }
    let names_port = |line: &&str| scan::first_word(line).contains(|c: char| c.is_ascii_digit());
    odd::rows(scan::rows(text, is_rule)?.filter(names_port).map(port))
}

fn port(row: &str) -> Result<(String, Map)> {
    let mut words = scan::words(row);
    // The mark of an alarm may follow any reading.
    words.retain(|word| !["+", "++", "-", "--"].contains(word));
    let (name, current, output, input) = match words[..] {
        [name, _celsius, _volts, output, input] => (name, "0", output, input),
        [name, _celsius, _volts, current, output, input, ..] => (name, current, output, input),
        _ => return Err(expected("a transceiver's readings", row)),
    };
    Ok((names::interface(name), optic([(0, cisco::health::channel(input, output, current))])))
}
