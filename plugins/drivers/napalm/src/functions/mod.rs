//! Salt's functions and states, with their arguments and the shapes of their returns.

pub mod bgp;
pub mod commit;
pub mod load;
pub mod netmiko;
pub mod read;
mod staged;
pub mod states;
mod when;
