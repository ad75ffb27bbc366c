//! Cisco NX-OS, from the CLI's text.

mod bgp;
mod environment;
mod facts;
mod interfaces;
mod ntp;
mod route;
mod tables;

use crate::nxos;

pub const GETTERS: crate::Getters = &[
    ("get_facts", facts::get),
    ("get_interfaces", interfaces::get),
    ("get_interfaces_ip", interfaces::addresses),
    ("get_interfaces_counters", nxos::counters::get),
    ("get_arp_table", tables::arp),
    ("get_mac_address_table", tables::mac),
    ("get_lldp_neighbors", nxos::lldp::brief),
    ("get_lldp_neighbors_detail", nxos::lldp::detail),
    ("get_config", crate::cisco::config::get),
    ("get_bgp_neighbors", bgp::neighbors),
    ("get_environment", environment::get),
    ("get_network_instances", nxos::segments::instances),
    ("get_ntp_peers", ntp::peers),
    ("get_ntp_servers", ntp::servers),
    ("get_ntp_stats", nxos::ntp::stats),
    ("get_optics", nxos::optics::get),
    ("get_route_to", route::get),
    ("get_snmp_information", nxos::services::snmp),
    ("get_users", nxos::services::users),
    ("get_vlans", nxos::segments::vlans),
    ("ping", nxos::reach::ping),
    ("traceroute", nxos::reach::traceroute),
    ("_get_checkpoint_file", nxos::checkpoint::get),
];
