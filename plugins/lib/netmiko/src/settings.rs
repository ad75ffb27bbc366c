//! The settings of every driver that uses this library.

use std::time::Duration;

proxyhost_sdk::settings! {
    /// Takes the place of every `read_timeout` of netmiko's methods.
    READ_TIMEOUT_OVERRIDE("read_timeout_override"): Option<Duration>;
}
