proxyhost_sdk::settings! {
    /// The base of every path. It is required.
    URL("url"): Option<String>;
}
