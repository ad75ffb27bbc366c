//! Cisco NX-OS, from the CLI's text.

mod facts;
mod interfaces;
mod tables;

pub const GETTERS: crate::Getters = &[
    ("get_facts", facts::get),
    ("get_interfaces", interfaces::get),
    ("get_interfaces_ip", interfaces::addresses),
    ("get_arp_table", tables::arp),
    ("get_mac_address_table", tables::mac),
    ("get_lldp_neighbors", crate::nxos::lldp::brief),
    ("get_lldp_neighbors_detail", crate::nxos::lldp::detail),
    ("get_config", crate::cisco::config::get),
];
