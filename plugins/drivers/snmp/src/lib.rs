//! Any SNMP agent, for reading.

mod octets;

use octets::{hex, shown};
use proxyhost_sdk::prelude::*;
use proxyhost_sdk::snmp::Binding;
use vendor_api::job::answered;

const SYSTEM: &str = "1.3.6.1.2.1.1";
const IF_TABLE: &str = "1.3.6.1.2.1.2.2.1";
const IF_X_TABLE: &str = "1.3.6.1.2.1.31.1.1.1";

/// Makes a row's value from an OID and what the agent has there.
type Convert = fn(&str, Value) -> Value;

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

    /// No connection stands, so only a request shows that the device has gone down.
    fn alive(&mut self) -> bool {
        self.ping()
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
        Ok(table(get_each(&oids)?, types))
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
            names.into_iter().zip(get_each(&oids)?.into_iter().map(|it| shown(&it.oid, it.value))).collect();
        facts.insert("uptime", facts.get("uptime").and_then(Value::as_f64).map(|ticks| ticks / 100.0));
        Ok(facts)
    }

    /// Describe each interface by its name, with its counters. The speed is in Mbit/s.
    pub fn interfaces(&mut self) -> Result<Map> {
        let mut rows = Map::new();
        let mut read = |table: &str, column: u32, key: &str, convert: Convert| -> Result<()> {
            let column = format!("{table}.{column}");
            // An agent that garbles one value loses the whole answer, so the known rows are asked for one by one.
            let found = match snmp::walk(&column) {
                Err(error) if error.code == Code::Execution && !rows.is_empty() => {
                    get_each(&rows.keys().map(|index| format!("{column}.{index}")).collect::<Vec<_>>())?
                }
                found => found?,
            };
            for Binding { oid, value, .. } in found {
                let index = oid.rsplit('.').next().and_then(|arc| arc.parse::<u32>().ok());
                let (slot, value) = (rows.slot(index), convert(&oid, value));
                let mut row = std::mem::take(slot).into_map().unwrap_or_else(|| map! { "index" => index });
                // The extended table is read last and wins, where it has anything to say.
                if value.is_truthy() || !row.contains(key) {
                    row.insert(key, value);
                }
                *slot = row.into();
            }
            Ok(())
        };
        let is_up: Convert = |_, status| status.as_i64().map(|status| status == 1).into();
        read(IF_TABLE, 8, "is_up", is_up)?;
        read(IF_TABLE, 7, "is_enabled", is_up)?;
        read(IF_TABLE, 2, "name", shown)?;
        read(IF_TABLE, 6, "mac_address", |_, address| hex(address.as_bytes().unwrap_or_default()).into())?;
        read(IF_TABLE, 5, "speed", |_, bits| bits.as_f64().map(|bits| bits / 1e6).into())?;
        for (column, key) in
            [(4, "mtu"), (10, "rx_octets"), (16, "tx_octets"), (14, "rx_errors"), (20, "tx_errors")]
        {
            read(IF_TABLE, column, key, shown)?;
        }
        read(IF_X_TABLE, 15, "speed", |_, megabits| megabits.as_f64().into())?;
        for (column, key) in [(1, "name"), (18, "description"), (6, "rx_octets"), (10, "tx_octets")] {
            read(IF_X_TABLE, column, key, shown)?;
        }
        let mut named = Map::new();
        for (index, row) in rows {
            let mut row = row.into_map().unwrap_or_default();
            let name =
                row.remove("name").filter(Value::is_truthy).unwrap_or_else(|| index.clone()).to_string();
            // Names need not be unique.
            named.insert(if named.contains(&name) { format!("{name} #{index}") } else { name }, row);
        }
        Ok(named)
    }
}

fn table(bindings: Vec<Binding>, types: bool) -> Map {
    let entry = |Binding { oid, kind, value }: Binding| {
        let value = shown(&oid, value);
        (oid, if types { map! { "type" => kind.as_str(), "value" => value }.into() } else { value })
    };
    bindings.into_iter().map(entry).collect()
}

/// As `snmp::get`, but an object that the agent garbles or refuses is None, unless that is so for all of them.
fn get_each(oids: &[String]) -> Result<Vec<Binding>> {
    let failure = match snmp::get(oids) {
        Err(error) if error.code == Code::Execution && oids.len() > 1 => error,
        found => return found,
    };
    let (mut found, mut spoilt) = (Vec::new(), 0);
    for oid in oids {
        match snmp::get(&[oid]) {
            Err(error) if error.code == Code::Execution => {
                log::warning(format!("{oid}: {error}"));
                spoilt += 1;
                let oid = oid.trim().trim_start_matches('.').into();
                found.push(Binding { oid, kind: snmp::Kind::Other("unreadable".into()), value: Value::Nil });
            }
            one => found.extend(one?),
        }
    }
    if spoilt == oids.len() { Err(failure) } else { Ok(found) }
}
