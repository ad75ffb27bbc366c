use proxyhost_types::Value;

pub(crate) const TITLE: &str = "TLS";

proxyhost_types::settings! {
    /// True for the system's roots, a PEM file of CAs, `first-use` to pin the first key that is seen, or false for no check.
    VERIFY("verify", "verify_ssl", "ssl_verify", "enforce_verification"): Value = true;
    /// Another way to name that file.
    CA_BUNDLE("ca_bundle", "ca_file"): Option<String>;
    /// A PEM file with a client certificate, and perhaps its key.
    CLIENT_CERT("client_cert", "cert_file"): Option<String>;
    /// A PEM file with that key, not encrypted. With `cert_file` it may be in `key_file`.
    CLIENT_KEY("client_key"): Option<String>;
    /// Allow TLS 1.0 and 1.1, CBC, RSA key exchange, 1,024-bit keys and version 1 certificates. No driver's default
    /// counts for this.
    LEGACY_ALGORITHMS("legacy_algorithms"): bool = false;
}

/// Whether a text in `verify` asks for a pin, and names no file.
pub fn is_first_use(text: &str) -> bool {
    text.trim().replace('_', "-").eq_ignore_ascii_case("first-use")
}
