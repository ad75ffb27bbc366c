use proxyhost_types::Value;

pub(crate) const TITLE: &str = "TLS";

proxyhost_types::settings! {
    /// True for the system's roots, false for no check, or a PEM file of CAs.
    VERIFY("verify", "verify_ssl", "ssl_verify", "enforce_verification"): Value = true;
    /// Another way to name that file.
    CA_BUNDLE("ca_bundle", "ca_file"): Option<String>;
    /// A PEM file with a client certificate, and perhaps its key.
    CLIENT_CERT("client_cert", "cert_file"): Option<String>;
    /// A PEM file with that key, not encrypted. With `cert_file` it may be in `key_file`.
    CLIENT_KEY("client_key"): Option<String>;
}
