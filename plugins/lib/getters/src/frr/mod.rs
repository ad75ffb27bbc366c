//! FRRouting, from the JSON of vtysh. It is a routing suite, so it has no counters, sensors, accounts or tables
//! of layer 2: those are the operating system's.

mod bgp;
mod config;
mod facts;
mod interfaces;
mod probes;
mod routes;
mod vrfs;

pub const GETTERS: crate::Getters = &[
    ("get_facts", facts::get),
    ("get_interfaces", interfaces::get),
    ("get_interfaces_ip", interfaces::addresses),
    ("get_config", config::get),
    ("get_bgp_config", config::bgp),
    ("get_bgp_neighbors", bgp::sessions),
    ("get_bgp_neighbors_detail", bgp::detail),
    ("get_route_to", routes::get),
    ("get_network_instances", vrfs::get),
    ("ping", probes::ping),
    ("traceroute", probes::traceroute),
];
