//! The settings of every driver that uses eAPI.

proxyhost_sdk::settings! {
    /// Start each eAPI request with `enable`.
    SEND_ENABLE("send_enable"): bool = true;
}
