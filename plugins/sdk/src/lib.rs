//! Write a proxyhost driver or plugin in Rust.
//!
//! Start with [`macro@proxy`] for a driver or [`macro@plugin`] for plain functions. Reach the device with
//! [`terminal`], [`ssh`], [`netconf`], [`http`], [`snmp`] or [`tcp`], and Salt with [`salt`].
//!
//! ```ignore
//! use proxyhost_sdk::prelude::*;
//!
//! struct Acme { shell: Shell }
//!
//! /// Acme switches over SSH.
//! #[proxy(name = "acme", needs(ssh))]
//! impl Acme {
//!     fn init() -> Result<Self> {
//!         Ok(Self { shell: ssh::connect()?.shell(r"[>#] ?$")? })
//!     }
//!
//!     /// Run one command.
//!     pub fn cli(&mut self, command: &str) -> Result<String> {
//!         self.shell.run(command)
//!     }
//! }
//! ```

#[doc(hidden)]
pub mod bindings;
pub mod datagram;
#[doc(hidden)]
pub mod export;
pub mod files;
pub mod http;
mod io;
#[cfg(feature = "json")]
pub mod json;
pub mod log;
pub mod netconf;
mod options;
mod quote;
pub mod salt;
pub mod snmp;
pub mod ssh;
pub mod state;
pub mod tcp;
pub mod terminal;
pub mod text;
pub mod time;
pub mod xml;

pub use io::{Channel, Shell};
pub use proxyhost_macros::{guest_module as module, plugin, proxy};
pub use proxyhost_types::setting::{NoEffect, Refused};
pub use proxyhost_types::{
    Args, Code, Error, FromValue, Kwargs, Map, Rest, Result, Value, list, map, settings,
};
pub use quote::quote;

/// The endpoint that stands for the device itself, as its `proxy` settings describe it.
pub const DEVICE: &str = "device";

/// Random bytes that are fit for keys: `count` of them, but at most 65,536.
pub fn random(count: u32) -> Vec<u8> {
    bindings::host::system::random(count)
}

/// Everything that most plugins use.
pub mod prelude {
    pub use std::time::Duration;

    #[cfg(feature = "json")]
    pub use crate::json;
    pub use crate::{
        Args, Channel, Code, Error, FromValue, Kwargs, Map, Rest, Result, Shell, Value, datagram, files,
        http, list, log, map, module, netconf, plugin, proxy, quote, salt, snmp, ssh, state, tcp, terminal,
        text, time, xml,
    };
}
