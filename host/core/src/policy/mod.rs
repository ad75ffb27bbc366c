//! What a call may do: a plugin's sandbox, the safety words of any call, and the checks on a device's settings.
//!
//! It judges what it is handed. It knows no running device and no job, and it calls nothing.

mod callee;
mod outputs;
pub mod safety;
mod sandbox;
mod settings;

pub(crate) use self::callee::Callee;
pub(crate) use self::outputs::named_output;
pub(crate) use self::sandbox::Sandbox;
pub(crate) use self::settings::{
    check_no_host_option, check_settings, check_without_driver, settings_for_transfer,
};
