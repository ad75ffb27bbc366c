use crate::Secret;

proxyhost_types::settings! {
    /// The base of every path, which may hold a login. Without it the base is made of `transport`, `host` and `port`.
    URL("url"): Option<String>;
    /// For Bearer authentication.
    TOKEN("token"): Option<Secret>;
    /// Follow up to five redirects, within the base's scheme, host and port.
    FOLLOW_REDIRECTS("follow_redirects"): bool = true;
}
