proxyhost_sdk::settings! {
    /// A platform, such as `cisco_ios`. With `_telnet` at its end, it is reached by telnet.
    DEVICE_TYPE("device_type"): Option<String>;
    /// As a last choice, allow SHA-1 key exchange, `ssh-rsa`, AES-CBC and `hmac-sha1`, as Salt's proxy of this type does.
    LEGACY_ALGORITHMS("legacy_algorithms"): bool = true;
}
