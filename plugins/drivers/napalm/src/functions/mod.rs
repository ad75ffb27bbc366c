//! Salt's functions and states, with their arguments and the shapes of their returns.

pub mod apis;
pub mod call;
pub mod check;
pub mod commands;
pub mod commit;
mod compliance;
pub mod edit;
pub mod formula;
pub mod inspect;
pub mod junos;
pub mod load;
pub mod netmiko;
pub mod ntp;
pub mod probes;
pub mod read;
pub mod routing;
mod service;
pub mod snmp;
mod staged;
pub mod states;
pub mod users;
mod when;
