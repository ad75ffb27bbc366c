//! Cisco IOS and IOS XE, from the CLI's text.

mod bgp;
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
    ("get_config", crate::cisco::config::get),
    ("get_bgp_neighbors_detail", bgp::detail),
];
