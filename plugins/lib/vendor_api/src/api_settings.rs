//! The settings of every driver that uses only eAPI or NX-API.

proxyhost_sdk::settings! {
    /// The time for a request.
    TIMEOUT("timeout"): std::time::Duration = 60;
}
