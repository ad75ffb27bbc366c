use std::time::Duration;

use crate::Secret;

proxyhost_types::settings! {
    /// `2c` or `3`. The default is `2c` if there is a `community`. Version 3 needs `username`.
    VERSION("version"): Option<String>;
    /// For version 2c.
    COMMUNITY("community"): Option<Secret>;
    /// For version 3.
    CONTEXT("context"): Option<String>;
    /// At least 8 characters.
    AUTH_PASSWORD("auth_password"): Option<Secret>;
    /// Also `MD5`, `SHA-224`, `SHA-256`, `SHA-384` or `SHA-512`.
    AUTH_PROTOCOL("auth_protocol"): String = "SHA";
    /// At least 8 characters.
    PRIV_PASSWORD("priv_password"): Option<Secret>;
    /// Also `AES-192` or `AES-256`, or Cisco's `AES-192-C` or `AES-256-C`.
    PRIV_PROTOCOL("priv_protocol"): String = "AES";
    /// The time for each try.
    TIMEOUT("timeout"): Duration = 2;
    /// Further tries.
    RETRIES("retries"): u32 = 2;
    /// Values in each request of a walk.
    MAX_REPETITIONS("max_repetitions"): u32 = 25;
}
