//! Arista EOS, from eAPI's JSON.

mod bgp;
mod config;
mod facts;
mod interfaces;
mod lldp;
mod tables;

pub const GETTERS: crate::Getters = &[
    ("get_facts", facts::get),
    ("get_interfaces", interfaces::get),
    ("get_interfaces_ip", interfaces::addresses),
    ("get_arp_table", tables::arp),
    ("get_mac_address_table", tables::mac),
    ("get_lldp_neighbors", lldp::brief),
    ("get_lldp_neighbors_detail", lldp::detail),
    ("get_config", config::get),
    ("get_bgp_neighbors_detail", bgp::detail),
];
