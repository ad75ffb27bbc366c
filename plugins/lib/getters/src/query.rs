//! A getter's arguments, checked before any of them goes into a command.

use proxyhost_sdk::{Error, Map, Result, Value};

/// An empty text means that the argument was left out.
#[derive(Default)]
pub struct Query {
    pub vrf: String,
    pub interface: String,
    /// In its canonical form.
    pub neighbor_address: String,
    retrieve: String,
    pub full: bool,
    pub sanitized: bool,
    pub format: String,
}

impl Query {
    pub fn new(getter: &str, args: &Map) -> Result<Self> {
        let mut query = Self::default();
        for (name, value) in args {
            match (getter, name.as_str().unwrap_or_default()) {
                ("get_arp_table", "vrf") => query.vrf = word(name, value)?,
                ("get_lldp_neighbors_detail", "interface") => query.interface = word(name, value)?,
                ("get_bgp_neighbors_detail", "neighbor_address") => {
                    query.neighbor_address = address(&word(name, value)?)?;
                }
                ("get_config", "retrieve") => {
                    query.retrieve = choice(name, value, &["all", "running", "startup", "candidate"])?;
                }
                ("get_config", "format") => query.format = choice(name, value, &["text", "set"])?,
                ("get_config", "full") => query.full = args.read("full")?.unwrap_or(false),
                ("get_config", "sanitized") => query.sanitized = args.read("sanitized")?.unwrap_or(false),
                _ => {
                    let message = format!("{getter}() got an unexpected keyword argument '{name}'");
                    return Err(Error::arguments(message));
                }
            }
        }
        Ok(query)
    }

    /// Whether `get_config` was asked for this store.
    pub fn retrieves(&self, store: &str) -> bool {
        ["", "all", store].contains(&self.retrieve.as_str())
    }

    pub fn wants_neighbor(&self, address: &str) -> bool {
        ["", address].contains(&self.neighbor_address.as_str())
    }
}

/// A name that means nothing to a CLI or to XML.
fn word(name: &Value, value: &Value) -> Result<String> {
    let text = if value.is_nil() { String::new() } else { value.to_string() };
    if text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:%@+=".contains(c)) {
        return Ok(text);
    }
    Err(Error::invocation(format!("{name} must be one word of letters, digits and -_./:%@+=, not {text:?}")))
}

fn address(text: &str) -> Result<String> {
    if text.is_empty() {
        return Ok(String::new());
    }
    crate::names::ip(text)
        .map_err(|_| Error::invocation(format!("neighbor_address must be an IP address, not {text:?}")))
}

fn choice(name: &Value, value: &Value, choices: &[&str]) -> Result<String> {
    let text = word(name, value)?.to_ascii_lowercase();
    if text.is_empty() || choices.contains(&text.as_str()) {
        return Ok(text);
    }
    Err(Error::invocation(format!("{name} must be one of {}, not {text:?}", choices.join(", "))))
}
