//! The shapes that getters return.

use proxyhost_sdk::{Map, Result, Value, map};

use crate::{names, odd};

/// A struct that turns into a map of its fields.
macro_rules! records {
    ($($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Default)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $type,)*
        }

        impl From<$name> for Value {
            fn from(record: $name) -> Self {
                map! { $(stringify!($field).trim_start_matches("r#") => record.$field),* }.into()
            }
        }
    )*};
}

mod health;
mod probes;
mod routing;
mod services;

pub use self::health::*;
pub use self::probes::*;
pub use self::routing::*;
pub use self::services::*;

records! {
    Facts {
        hostname: String,
        fqdn: String,
        vendor: &'static str,
        model: String,
        os_version: String,
        serial_number: String,
        /// Seconds.
        uptime: f64,
        interface_list: Vec<String>,
    }

    Interface {
        is_up: bool,
        is_enabled: bool,
        description: String,
        mac_address: String,
        mtu: i64,
        /// Mbit/s.
        speed: f64,
        /// -1 if unknown.
        last_flapped: f64,
    }

    /// A row of the MAC address table.
    MacEntry {
        mac: String,
        interface: String,
        vlan: i64,
        r#static: bool,
        active: bool,
        moves: i64,
        last_move: f64,
    }

    /// An LLDP neighbour.
    Neighbor {
        parent_interface: String,
        remote_port: String,
        remote_port_description: String,
        remote_chassis_id: String,
        remote_system_name: String,
        remote_system_description: String,
        remote_system_capab: Vec<&'static str>,
        remote_system_enable_capab: Vec<&'static str>,
    }

    /// A BGP peer.
    Peer {
        up: bool,
        local_as: i64,
        remote_as: i64,
        router_id: String,
        routing_table: String,
        local_address: String,
        local_address_configured: bool,
        local_port: i64,
        remote_address: String,
        remote_port: i64,
        multihop: bool,
        multipath: bool,
        remove_private_as: bool,
        import_policy: String,
        export_policy: String,
        input_messages: i64,
        output_messages: i64,
        input_updates: i64,
        output_updates: i64,
        messages_queued_out: i64,
        connection_state: String,
        previous_connection_state: String,
        last_event: String,
        suppress_4byte_as: bool,
        local_as_prepend: bool,
        holdtime: i64,
        configured_holdtime: i64,
        keepalive: i64,
        configured_keepalive: i64,
        active_prefix_count: i64,
        received_prefix_count: i64,
        accepted_prefix_count: i64,
        suppressed_prefix_count: i64,
        advertised_prefix_count: i64,
        flap_count: i64,
    }

    Configs {
        running: String,
        startup: String,
        candidate: String,
    }
}

pub fn arp_entry(interface: &str, mac: String, ip: &str, age: f64) -> Result<Value> {
    Ok(map! { "interface" => interface, "mac" => mac, "ip" => names::ip(ip)?, "age" => age }.into())
}

/// Peers by routing table, and then by AS number.
pub fn peers_by_table(peers: Vec<Peer>) -> Value {
    let mut tables = Map::new();
    for peer in peers {
        append(branch(&mut tables, &peer.routing_table), peer.remote_as.into(), peer.into());
    }
    tables.into()
}

/// Neighbours by the local port that hears them.
pub fn neighbors_by_port<T: Into<Value>>(neighbors: impl IntoIterator<Item = (String, T)>) -> Value {
    let mut ports = Map::new();
    for (port, neighbor) in neighbors {
        append(&mut ports, port.into(), neighbor.into());
    }
    ports.into()
}

/// A neighbour as `get_lldp_neighbors` gives it.
pub fn brief_neighbor(hostname: &str, port: &str) -> Map {
    map! { "hostname" => hostname, "port" => port }
}

/// NAPALM's names, in its order, for the LLDP capabilities that a neighbour `has`. That is asked with
/// Cisco's letter for each, and the word that other vendors' names for it start with.
pub(crate) fn capabilities(has: impl Fn(&str, &str) -> bool) -> Vec<&'static str> {
    const ALL: [(&str, &str, &str); 8] = [
        ("bridge", "B", "bridge"),
        ("docsis-cable-device", "C", "docsis"),
        ("other", "O", "other"),
        ("repeater", "P", "repeater"),
        ("router", "R", "router"),
        ("station", "S", "station"),
        ("telephone", "T", "telephone"),
        ("wlan-access-point", "W", "wlan"),
    ];
    ALL.iter().filter(|(_, letter, word)| has(letter, word)).map(|(name, ..)| *name).collect()
}

/// What `get_interfaces_ip` returns: prefix lengths by interface, family and address.
#[derive(Default)]
pub struct Addresses(Map);

impl Addresses {
    /// Lists `ipv4` or `ipv6` under the interface, even if it gets no address.
    pub fn family(&mut self, interface: &str, family: &str) -> &mut Map {
        branch(branch(&mut self.0, interface), family)
    }

    pub fn add(&mut self, interface: &str, address: &str, prefix_length: i64) -> Result<()> {
        let family = if address.contains(':') { "ipv6" } else { "ipv4" };
        self.family(interface, family).insert(names::ip(address)?, map! { "prefix_length" => prefix_length });
        Ok(())
    }

    /// Takes `ADDRESS/LENGTH`, or a bare address that then gets `default_length`.
    pub fn add_network(&mut self, interface: &str, network: &str, default_length: i64) -> Result<()> {
        match network.split_once('/') {
            Some((address, _)) => self.add(interface, address, odd::value(names::prefix_length(network), -1)),
            None => self.add(interface, network, default_length),
        }
    }
}

impl From<Addresses> for Value {
    fn from(addresses: Addresses) -> Self {
        addresses.0.into()
    }
}

/// The map under `key`, which is made if need be.
pub fn branch<'a>(map: &'a mut Map, key: &str) -> &'a mut Map {
    fn as_map(slot: &mut Value) -> &mut Map {
        match slot {
            Value::Map(map) => map,
            empty => {
                *empty = Map::new().into();
                as_map(empty)
            }
        }
    }
    as_map(map.slot(key))
}

/// Adds to the list under `key`, which is made if need be.
pub fn append(map: &mut Map, key: Value, item: Value) {
    match map.slot(key) {
        Value::List(items) => items.push(item),
        empty => *empty = Value::List(vec![item]),
    }
}
