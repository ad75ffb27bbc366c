//! Any SNMP agent, for reading.

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::snmp::Binding;
use vendor_api::job::answered;

const SYSTEM: &str = "1.3.6.1.2.1.1";
const IF_TABLE: &str = "1.3.6.1.2.1.2.2.1";
const IF_X_TABLE: &str = "1.3.6.1.2.1.31.1.1.1";

pub struct Agent;

/// Any SNMP agent, with version 2c or 3. OIDs are numbers and dots.
#[proxy(name = "snmp", settings(), needs(snmp))]
impl Agent {
    fn init() -> Result<Self> {
        snmp::get(&[format!("{SYSTEM}.3.0")]).map(|_| Self)
    }

    fn ping(&mut self) -> bool {
        answered(Self::init())
    }

    fn grains(&mut self) -> Result<Map> {
        let mut facts = self.facts()?;
        facts.remove("uptime");
        Ok(map! { "hostname" => facts.get("hostname"), "snmp" => facts })
    }

    /// Give `{oid: value}`, with None for what the agent lacks. With `types`, each is `{type, value}`.
    pub fn get(&mut self, oids: Rest, kwargs: Kwargs) -> Result<Map> {
        let mut kwargs = kwargs.clean();
        let types = vendor_api::job::pop(&mut kwargs, "types")?.unwrap_or(false);
        vendor_api::job::refuse_rest(kwargs)?;
        let oids: Vec<_> = oids.0.iter().map(Value::to_string).collect();
        if oids.is_empty() {
            return Err(Error::invocation("give at least one OID"));
        }
        Ok(table(snmp::get(&oids)?, types))
    }

    /// As `snmp.get`, for everything at or below an OID.
    pub fn walk(&mut self, oid: String, #[default(false)] types: bool) -> Result<Map> {
        let mut found = snmp::walk(&oid)?;
        if found.is_empty() {
            found = snmp::get(&[oid])?;
            found.retain(|binding| !binding.value.is_nil());
        }
        Ok(table(found, types))
    }

    /// Give `{description, object_id, uptime, contact, hostname, location}`. The uptime is in seconds.
    pub fn facts(&mut self) -> Result<Map> {
        let names = ["description", "object_id", "uptime", "contact", "hostname", "location"];
        let oids: Vec<_> = (1..=names.len()).map(|arc| format!("{SYSTEM}.{arc}.0")).collect();
        let mut facts: Map =
            names.into_iter().zip(snmp::get(&oids)?.into_iter().map(|it| shown(it.value))).collect();
        facts.insert("uptime", facts.get("uptime").and_then(Value::as_f64).map(|ticks| ticks / 100.0));
        Ok(facts)
    }

    /// Describe each interface by its name, with its counters. The speed is in Mbit/s.
    pub fn interfaces(&mut self) -> Result<Map> {
        let mut rows = Map::new();
        let mut read = |table: &str, column: u32, key: &str, convert: fn(Value) -> Value| -> Result<()> {
            for Binding { oid, value, .. } in snmp::walk(&format!("{table}.{column}"))? {
                let index = oid.rsplit('.').next().and_then(|arc| arc.parse::<u32>().ok());
                let (slot, value) = (rows.slot(index), convert(value));
                let mut row = std::mem::take(slot).into_map().unwrap_or_else(|| map! { "index" => index });
                // The extended table is read last and wins, where it has anything to say.
                if value.is_truthy() || !row.contains(key) {
                    row.insert(key, value);
                }
                *slot = row.into();
            }
            Ok(())
        };
        let is_up: fn(Value) -> Value = |status| (status.as_i64() == Some(1)).into();
        read(IF_TABLE, 2, "name", shown)?;
        read(IF_TABLE, 8, "is_up", is_up)?;
        read(IF_TABLE, 7, "is_enabled", is_up)?;
        read(IF_TABLE, 6, "mac_address", |address| hex(address.as_bytes().unwrap_or_default()).into())?;
        read(IF_TABLE, 5, "speed", |bits| bits.as_f64().map(|bits| bits / 1e6).into())?;
        for (column, key) in
            [(4, "mtu"), (10, "rx_octets"), (16, "tx_octets"), (14, "rx_errors"), (20, "tx_errors")]
        {
            read(IF_TABLE, column, key, shown)?;
        }
        read(IF_X_TABLE, 15, "speed", |megabits| megabits.as_f64().into())?;
        for (column, key) in [(1, "name"), (18, "description"), (6, "rx_octets"), (10, "tx_octets")] {
            read(IF_X_TABLE, column, key, shown)?;
        }
        let mut named = Map::new();
        for (index, row) in rows {
            let mut row = row.into_map().unwrap_or_default();
            let name = row.remove("name").unwrap_or_else(|| index.clone()).to_string();
            // Names need not be unique.
            named.insert(if named.contains(&name) { format!("{name} #{index}") } else { name }, row);
        }
        Ok(named)
    }
}

fn table(bindings: Vec<Binding>, types: bool) -> Map {
    let entry = |Binding { oid, kind, value }: Binding| {
        let value = shown(value);
        (oid, if types { map! { "type" => kind.as_str(), "value" => value }.into() } else { value })
    };
    bindings.into_iter().map(entry).collect()
}

/// Octets are text if they read as text, and otherwise hexadecimal.
fn shown(value: Value) -> Value {
    let Value::Bytes(bytes) = &value else { return value };
    let text = str::from_utf8(bytes)
        .ok()
        .filter(|text| !text.contains(|c: char| c.is_control() && !"\t\r\n".contains(c)));
    text.map_or_else(|| hex(bytes).into(), Value::from)
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02X}")).collect::<Vec<_>>().join(":")
}
