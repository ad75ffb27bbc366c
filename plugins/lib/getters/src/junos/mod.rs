//! Juniper Junos, from NETCONF's XML.

mod bgp;
mod bgp_config;
mod config;
mod environment;
mod facts;
mod instances;
mod interfaces;
mod lldp;
mod optics;
mod probes;
mod reply;
mod routes;
mod rpm;
mod services;
mod sessions;
mod tables;

pub const GETTERS: crate::Getters = &[
    ("get_facts", facts::get),
    ("get_interfaces", interfaces::get),
    ("get_interfaces_ip", interfaces::addresses),
    ("get_interfaces_counters", interfaces::counters),
    ("get_optics", optics::get),
    ("get_environment", environment::get),
    ("get_arp_table", tables::arp),
    ("get_ipv6_neighbors_table", tables::ipv6_neighbors),
    ("get_mac_address_table", tables::mac),
    ("get_vlans", tables::vlans),
    ("get_lldp_neighbors", lldp::brief),
    ("get_lldp_neighbors_detail", lldp::detail),
    ("get_config", config::get),
    ("get_bgp_config", bgp_config::get),
    ("get_bgp_neighbors", sessions::get),
    ("get_bgp_neighbors_detail", bgp::detail),
    ("get_route_to", routes::get),
    ("get_network_instances", instances::get),
    ("get_ntp_peers", services::ntp_peers),
    ("get_ntp_servers", services::ntp_servers),
    ("get_ntp_stats", services::ntp_stats),
    ("get_snmp_information", services::snmp),
    ("get_users", services::users),
    ("get_probes_config", rpm::config),
    ("get_probes_results", rpm::results),
    ("ping", probes::ping),
    ("traceroute", probes::traceroute),
];
