//! Cisco IOS and IOS XE, from the CLI's text.

mod bgp;
mod counters;
mod environment;
mod facts;
mod interfaces;
mod lldp;
mod ntp;
mod optics;
mod reach;
mod route;
mod services;
pub mod tables;
mod vlans;
mod vrfs;

pub const GETTERS: crate::Getters = &[
    ("get_facts", facts::get),
    ("get_interfaces", interfaces::get),
    ("get_interfaces_ip", interfaces::addresses),
    ("get_interfaces_counters", counters::get),
    ("get_arp_table", tables::arp),
    ("get_ipv6_neighbors_table", tables::ipv6_neighbors),
    ("get_mac_address_table", tables::mac),
    ("get_lldp_neighbors", lldp::brief),
    ("get_lldp_neighbors_detail", lldp::detail),
    ("get_config", crate::cisco::config::get),
    ("get_bgp_config", bgp::config::get),
    ("get_bgp_neighbors", bgp::sessions::get),
    ("get_bgp_neighbors_detail", bgp::detail::get),
    ("get_environment", environment::get),
    ("get_network_instances", vrfs::instances),
    ("get_ntp_peers", ntp::peers),
    ("get_ntp_servers", ntp::servers),
    ("get_ntp_stats", ntp::stats),
    ("get_optics", optics::get),
    ("get_probes_config", services::probes),
    ("get_route_to", route::get),
    ("get_snmp_information", services::snmp),
    ("get_users", services::users),
    ("get_vlans", vlans::get),
    ("ping", reach::ping),
    ("traceroute", reach::traceroute),
];
