//! Output that IOS and NX-OS print alike.

pub mod bgp_summary;
pub mod config;
pub mod health;
pub mod interfaces;
pub mod lldp;
pub mod mac_table;
pub mod route;

use proxyhost_sdk::Result;

use crate::Device;
use crate::ask::{self, Reply};

/// For [`ask::unless`]: the release lacks the command, or its feature is off.
pub const NO_SUCH_COMMAND: &[&str] =
    &["invalid input", "invalid command", "ambiguous command", "syntax error"];

/// A command's output, or `None` if the device has no such command.
pub fn text_if_known(device: &mut dyn Device, command: &str) -> Result<Option<Reply<String>>> {
    ask::unless(NO_SUCH_COMMAND, ask::text(device, command))
}
