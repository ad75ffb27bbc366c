//! `get_config`, and the running config as a source for other getters.

use proxyhost_sdk::{Result, Value};

use crate::model::Configs;
use crate::scan::{self, expected};
use crate::{Device, Query, ask, sanitize};

/// Lines that change while the config does not.
const STAMPS: [&str; 7] = [
    "Building configuration",
    "Current configuration :",
    "! Last configuration change at",
    "! NVRAM config last updated at",
    "!Command: show ",
    "!Time:",
    "!Startup config saved at:",
];

pub fn get(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let mut configs = Configs::default();
    if query.retrieves("running") {
        let command = if query.full { "show running-config all" } else { "show running-config" };
        configs.running = tidy(&ask::text(device, command)?.body, query);
    }
    if query.retrieves("startup") {
        let never_saved = ["is not present", "no startup configuration"];
        if let Some(reply) = ask::unless(&never_saved, ask::text(device, "show startup-config"))? {
            configs.startup = tidy(&reply.body, query);
        }
    }
    Ok(configs.into())
}

fn tidy(config: &str, query: &Query) -> String {
    let lines = config.lines().map(|line| match STAMPS.iter().find(|stamp| line.starts_with(**stamp)) {
        // NAPALM leaves this one's comment mark.
        Some(&"!Startup config saved at:") => "!",
        Some(_) => "",
        None => line,
    });
    let config = lines.collect::<Vec<_>>().join("\n");
    if query.sanitized { sanitize::cisco(config.trim()) } else { config.trim().to_owned() }
}

/// The whole running config.
pub fn running(device: &mut dyn Device) -> Result<String> {
    let reply = ask::text(device, "show running-config")?;
    reply.read(|text| check(text))?;
    Ok(reply.body)
}

/// Other text must not pass for a config in which nothing is set.
pub fn check(text: &str) -> Result<()> {
    let is_telling =
        |line: &str| ["!", "version ", "hostname "].iter().any(|opening| line.starts_with(opening));
    if !text.lines().any(is_telling) {
        return Err(expected("a config", text));
    }
    Ok(())
}

/// What `filter` leaves of the running config, which holds `words` unless it is blank. A release that lacks the filter
/// gives the whole config.
pub fn filtered(device: &mut dyn Device, filter: &str, words: &str) -> Result<String> {
    let Some(reply) = super::text_if_known(device, &format!("show run | {filter}"))? else {
        return running(device);
    };
    if !reply.body.trim().is_empty() && !reply.body.contains(words) {
        return reply.read(|text| Err(expected("lines of config", text)));
    }
    Ok(reply.body)
}

/// The rest of each line of the top level that starts with `opening`.
pub fn lines<'a>(config: &'a str, opening: &str) -> impl Iterator<Item = &'a str> {
    config.lines().filter_map(move |line| Some(line.strip_prefix(opening)?.trim()))
}

/// As [`lines`], each with all the lines below it, without their indentation.
pub fn blocks<'a>(config: &'a str, opening: &str) -> Vec<(&'a str, Vec<&'a str>)> {
    let mut blocks = Vec::new();
    let mut lines = scan::lines(config).filter(|line| line.trim() != "!").peekable();
    while let Some(line) = lines.next() {
        if let Some(rest) = line.strip_prefix(opening) {
            let below = std::iter::from_fn(|| lines.next_if(|line| scan::is_indented(line)));
            blocks.push((rest.trim(), below.map(str::trim).collect()));
        }
    }
    blocks
}

/// A password as the config holds it, without the digit that says how it is encoded.
pub fn password(setting: &str) -> &str {
    match scan::split_word(setting) {
        (kind, rest) if kind.len() == 1 && kind.parse::<u8>().is_ok() && !rest.is_empty() => rest,
        _ => setting,
    }
}
