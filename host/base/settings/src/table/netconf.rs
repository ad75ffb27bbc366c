proxyhost_types::settings! {
    /// `1.0` or `1.1`. By default the newest that both sides have.
    VERSION("netconf_version"): Option<String>;
}
