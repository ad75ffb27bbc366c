//! A getter's arguments, checked before any of them goes into a command.

use proxyhost_sdk::{Error, Map, Result, Value};

/// The names of a getter's parameters, in NAPALM's order.
pub fn parameters(getter: &str) -> &'static [&'static str] {
    match getter {
        "get_arp_table" => &["vrf"],
        "get_bgp_config" => &["group", "neighbor"],
        "get_bgp_neighbors_detail" => &["neighbor_address"],
        "get_config" => &["retrieve", "full", "sanitized", "format"],
        "get_lldp_neighbors_detail" => &["interface"],
        "get_network_instances" => &["name"],
        "get_route_to" => &["destination", "protocol", "longer"],
        "ping" => &["destination", "source", "ttl", "timeout", "size", "count", "vrf", "source_interface"],
        "traceroute" => &["destination", "source", "ttl", "timeout", "vrf"],
        _ => &[],
    }
}

/// An empty text means that the argument was left out. Each text is one word that is safe in a command and in XML.
#[derive(Default)]
pub struct Query {
    pub vrf: String,
    pub interface: String,
    /// In its canonical form. It is also `neighbor`, of `get_bgp_config`.
    pub neighbor_address: String,
    pub group: String,
    /// Of a network instance.
    pub name: String,
    retrieve: String,
    pub full: bool,
    pub sanitized: bool,
    pub format: String,
    pub destination: String,
    /// In lower case.
    pub protocol: String,
    pub longer: bool,
    pub source: String,
    pub source_interface: String,
    pub ttl: i64,
    /// Seconds for each probe.
    pub timeout: i64,
    pub size: i64,
    pub count: i64,
    /// The device's setting, where it has one, and not an argument.
    pub config_options: Option<Map>,
}

impl Query {
    /// NAPALM's defaults.
    pub const DEFAULT_TTL: i64 = 255;
    pub const DEFAULT_TIMEOUT: i64 = 2;
    pub const DEFAULT_SIZE: i64 = 100;

    pub fn new(getter: &str, args: &Map) -> Result<Self> {
        Self::read(getter, args, address)
    }

    /// As `new`, where a neighbour may have a name in place of an address.
    pub fn with_named_peers(getter: &str, args: &Map) -> Result<Self> {
        Self::read(getter, args, |name, value| Ok(crate::names::ip_or_text(&word(name, value)?)))
    }

    fn read(getter: &str, args: &Map, peer: fn(&Value, &Value) -> Result<String>) -> Result<Self> {
        let (ttl, timeout, size) = (Self::DEFAULT_TTL, Self::DEFAULT_TIMEOUT, Self::DEFAULT_SIZE);
        let mut query = Self { ttl, timeout, size, count: 5, ..Self::default() };
        for (name, value) in args {
            let key = name.as_str().unwrap_or_default();
            if !parameters(getter).contains(&key) {
                return Err(Error::arguments(format!(
                    "{getter}() got an unexpected keyword argument '{name}'"
                )));
            }
            // Salt's functions pass None for an argument that was left out.
            if value.is_nil() {
                continue;
            }
            match key {
                "vrf" => query.vrf = word(name, value)?,
                "interface" => query.interface = word(name, value)?,
                "neighbor" | "neighbor_address" => query.neighbor_address = peer(name, value)?,
                "group" => query.group = word(name, value)?,
                "name" => query.name = word(name, value)?,
                "retrieve" => {
                    query.retrieve = choice(name, value, &["all", "running", "startup", "candidate"])?
                }
                "format" => query.format = choice(name, value, &["text", "set"])?,
                "full" => query.full = args.read(key)?.unwrap_or(false),
                "sanitized" => query.sanitized = args.read(key)?.unwrap_or(false),
                "longer" => query.longer = args.read(key)?.unwrap_or(false),
                "destination" => query.destination = word(name, value)?,
                "protocol" => query.protocol = word(name, value)?.to_ascii_lowercase(),
                "source" => query.source = word(name, value)?,
                "source_interface" => query.source_interface = word(name, value)?,
                "ttl" => query.ttl = amount(name, value, 255)?,
                "timeout" => query.timeout = amount(name, value, 3600)?,
                "size" => query.size = amount(name, value, 65_535)?,
                "count" => query.count = amount(name, value, 100_000)?,
                _ => {}
            }
        }
        // With no destination, a device would start to ask questions.
        if matches!(getter, "ping" | "traceroute") && query.destination.is_empty() {
            return Err(Error::arguments(format!("{getter}() needs a destination")));
        }
        Ok(query)
    }

    /// Whether `get_config` was asked for this store.
    pub fn retrieves(&self, store: &str) -> bool {
        ["", "all", store].contains(&self.retrieve.as_str())
    }

    /// `ipv4` or `ipv6`, for a device that looks up only an address or a prefix.
    pub fn destination_family(&self) -> Result<&'static str> {
        let address = self.destination.split('/').next().unwrap_or_default();
        if crate::names::ip(address).is_err() {
            let message = format!("destination must be an address or a prefix, not {:?}", self.destination);
            return Err(Error::invocation(message));
        }
        Ok(if address.contains(':') { "ipv6" } else { "ipv4" })
    }

    pub fn wants_instance(&self, name: &str) -> bool {
        ["", name].contains(&self.name.as_str())
    }

    pub fn wants_neighbor(&self, address: &str) -> bool {
        ["", address].contains(&self.neighbor_address.as_str())
    }
}

/// A name that means nothing to a CLI or to XML.
fn word(name: &Value, value: &Value) -> Result<String> {
    let text = value.to_string();
    // A shell would take a leading dash for an option.
    if !text.starts_with('-') && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:%@+=".contains(c)) {
        return Ok(text);
    }
    Err(Error::invocation(format!("{name} must be one word of letters, digits and -_./:%@+=, not {text:?}")))
}

fn address(name: &Value, value: &Value) -> Result<String> {
    let text = word(name, value)?;
    if text.is_empty() {
        return Ok(text);
    }
    crate::names::ip(&text)
        .map_err(|_| Error::invocation(format!("{name} must be an IP address, not {text:?}")))
}

fn amount(name: &Value, value: &Value, most: i64) -> Result<i64> {
    match value.to_string().parse() {
        Ok(number) if (1..=most).contains(&number) => Ok(number),
        _ => Err(Error::invocation(format!("{name} must be a whole number from 1 to {most}, not {value}"))),
    }
}

fn choice(name: &Value, value: &Value, choices: &[&str]) -> Result<String> {
    let text = word(name, value)?.to_ascii_lowercase();
    if text.is_empty() || choices.contains(&text.as_str()) {
        return Ok(text);
    }
    Err(Error::invocation(format!("{name} must be one of {}, not {text:?}", choices.join(", "))))
}
