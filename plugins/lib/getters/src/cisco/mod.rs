//! Output that IOS and NX-OS print alike.

pub mod config;
pub mod interfaces;
pub mod lldp;
pub mod mac_table;
