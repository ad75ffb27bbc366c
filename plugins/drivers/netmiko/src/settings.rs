use std::time::Duration;

proxyhost_sdk::settings! {
    /// A platform, such as `cisco_ios`. With `_telnet` at its end, it is reached by telnet.
    DEVICE_TYPE("device_type"): Option<String>;
    /// Takes the place of every `read_timeout`.
    READ_TIMEOUT_OVERRIDE("read_timeout_override"): Option<Duration>;
}
