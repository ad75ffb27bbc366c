//! Cisco NX-OS, from NX-API's JSON.

pub mod facts;
mod interfaces;
pub mod lldp;
mod rows;
pub mod tables;

pub const GETTERS: crate::Getters = &[
    ("get_facts", facts::get),
    ("get_interfaces", interfaces::get),
    ("get_interfaces_ip", interfaces::addresses),
    ("get_arp_table", tables::arp),
    ("get_mac_address_table", tables::mac),
    ("get_lldp_neighbors", lldp::brief),
    ("get_lldp_neighbors_detail", lldp::detail),
    ("get_config", crate::cisco::config::get),
];
