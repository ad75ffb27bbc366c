//! The shapes of routes, BGP's summary and config, VLANs and VRFs.

use proxyhost_sdk::{Map, Value, map};

records! {
    /// A peer in `get_bgp_neighbors`. `address_family` maps each family's name to its [`Prefixes`].
    Session {
        local_as: i64,
        remote_as: i64,
        remote_id: String,
        is_up: bool,
        is_enabled: bool,
        description: String,
        uptime: i64,
        address_family: Map,
    }

    /// The counts of one address family.
    Prefixes {
        received_prefixes: i64,
        accepted_prefixes: i64,
        sent_prefixes: i64,
    }

    /// A peer group in `get_bgp_config`. `neighbors` maps each address to its [`NeighborConfig`].
    GroupConfig {
        r#type: String,
        description: String,
        apply_groups: Vec<String>,
        multihop_ttl: i64,
        multipath: bool,
        local_address: String,
        local_as: i64,
        remote_as: i64,
        import_policy: String,
        export_policy: String,
        remove_private_as: bool,
        prefix_limit: Map,
        neighbors: Map,
    }

    /// A peer in `get_bgp_config`.
    NeighborConfig {
        description: String,
        import_policy: String,
        export_policy: String,
        local_address: String,
        authentication_key: String,
        nhs: bool,
        route_reflector_client: bool,
        local_as: i64,
        remote_as: i64,
        prefix_limit: Map,
    }

    /// One path in `get_route_to`.
    Route {
        protocol: String,
        current_active: bool,
        last_active: bool,
        age: i64,
        next_hop: String,
        outgoing_interface: String,
        selected_next_hop: bool,
        preference: i64,
        inactive_reason: String,
        routing_table: String,
        protocol_attributes: Map,
    }

    /// A row of `get_ipv6_neighbors_table`.
    Ipv6Neighbor {
        interface: String,
        mac: String,
        ip: String,
        age: f64,
        state: String,
    }

    /// An entry of `get_vlans`.
    Vlan {
        name: String,
        interfaces: Vec<String>,
    }
}

/// An entry of `get_network_instances`.
pub fn network_instance(
    name: &str,
    kind: &str,
    route_distinguisher: impl Into<Value>,
    interfaces: impl IntoIterator<Item = String>,
) -> Map {
    let interfaces: Map = interfaces.into_iter().map(|interface| (interface, Map::new())).collect();
    map! {
        "name" => name,
        "type" => kind,
        "state" => map! { "route_distinguisher" => route_distinguisher.into() },
        "interfaces" => map! { "interface" => interfaces },
    }
}
