//! Arista EOS, from its JSON where it has any.

mod bgp;
mod commands;
mod config;
mod environment;
mod facts;
mod interfaces;
mod lldp;
mod probes;
mod routes;
mod services;
mod sessions;
mod tables;
mod vrfs;

pub const GETTERS: crate::Getters = &[
    ("get_facts", facts::get),
    ("get_interfaces", interfaces::get),
    ("get_interfaces_ip", interfaces::addresses),
    ("get_interfaces_counters", interfaces::counters),
    ("get_optics", interfaces::optics),
    ("get_environment", environment::get),
    ("get_arp_table", tables::arp),
    ("get_mac_address_table", tables::mac),
    ("get_vlans", tables::vlans),
    ("get_lldp_neighbors", lldp::brief),
    ("get_lldp_neighbors_detail", lldp::detail),
    ("get_config", config::get),
    ("get_bgp_config", config::bgp),
    ("get_bgp_neighbors", sessions::get),
    ("get_bgp_neighbors_detail", bgp::detail),
    ("get_route_to", routes::get),
    ("get_network_instances", vrfs::get),
    ("get_ntp_servers", services::ntp_servers),
    ("get_ntp_stats", services::ntp_stats),
    ("get_snmp_information", services::snmp),
    ("get_users", services::users),
    ("ping", probes::ping),
    ("traceroute", probes::traceroute),
];
