proxyhost_sdk::settings! {
    /// The id of a system, where the controller has several.
    SYSTEM("system"): Option<String>;
}
