//! Cisco NX-OS, from NX-API's JSON. `nxos_ssh` shares the getters that read text, or JSON that its CLI also gives.

pub mod bgp;
pub mod checkpoint;
pub mod counters;
pub mod environment;
pub mod facts;
mod interfaces;
pub mod lldp;
pub mod ntp;
pub mod optics;
pub mod reach;
mod rows;
pub mod segments;
pub mod services;
pub mod tables;

pub const GETTERS: crate::Getters = &[
    ("get_facts", facts::get),
    ("get_interfaces", interfaces::get),
    ("get_interfaces_ip", interfaces::addresses),
    ("get_interfaces_counters", counters::get),
    ("get_arp_table", tables::arp),
    ("get_mac_address_table", tables::mac),
    ("get_lldp_neighbors", lldp::brief),
    ("get_lldp_neighbors_detail", lldp::detail),
    ("get_config", crate::cisco::config::get),
    ("get_bgp_neighbors", bgp::neighbors),
    ("get_environment", environment::get),
    ("get_network_instances", segments::instances),
    ("get_ntp_peers", ntp::peers),
    ("get_ntp_servers", ntp::servers),
    ("get_ntp_stats", ntp::stats),
    ("get_optics", optics::get),
    ("get_snmp_information", services::snmp),
    ("get_users", services::users),
    ("get_vlans", segments::vlans),
    ("ping", reach::ping),
    ("traceroute", reach::traceroute),
    ("_get_checkpoint_file", checkpoint::get),
];
