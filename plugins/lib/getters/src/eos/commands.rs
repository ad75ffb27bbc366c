//! Asking EOS, whose release 4.23 renamed many commands and dropped their old names.

use proxyhost_sdk::{Result, Value};

use crate::ask::{self, Reply};
use crate::{Device, scan};

/// How a command starts today, and how it started before.
const RENAMED: [(&str, &str); 4] = [
    ("show ipv6 bgp peers", "show ipv6 bgp neighbors"),
    ("show snmp v2-mib", "show snmp"),
    ("show system environment", "show environment"),
    ("show users accounts", "show user-account"),
];
const UNKNOWN: &[&str] = &["invalid input", "invalid command"];

pub fn json(device: &mut dyn Device, command: &str) -> Result<Reply<Value>> {
    by_either_name(command, |command| ask::json(device, command))
}

pub fn text(device: &mut dyn Device, command: &str) -> Result<Reply<String>> {
    by_either_name(command, |command| ask::text(device, command))
}

fn by_either_name<T>(command: &str, mut send: impl FnMut(&str) -> Result<T>) -> Result<T> {
    let error = match send(command) {
        Err(error) => error,
        reply => return reply,
    };
    let older = RENAMED.iter().find_map(|(new, old)| Some(format!("{old}{}", command.strip_prefix(new)?)));
    let Some(older) = older else { return Err(error) };
    // Any other failure would only be repeated.
    ask::unless::<()>(UNKNOWN, Err(error.clone()))?;
    ask::unless(UNKNOWN, send(&older))?.ok_or(error)
}

/// The sections of the running config in which some line holds `words`.
pub fn section(device: &mut dyn Device, words: &str) -> Result<String> {
    let reply = ask::text(device, &format!("show running-config | section {words}"))?;
    reply.read(|text| {
        if text.contains(words) || scan::lines(text).all(|line| line.starts_with('!')) {
            return Ok(());
        }
        Err(scan::expected(&format!("lines with '{words}'"), text))
    })?;
    Ok(reply.body)
}
