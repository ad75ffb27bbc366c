proxyhost_types::settings! {
    /// Accept only this `SHA256:...`, or one of a list. No file is used.
    FINGERPRINT("host_key_fingerprint"): Vec<String>;
    /// Use this file, and not `known_hosts` in the `pki_dir`. It may hold hashed names, wildcards and `@revoked` lines.
    KNOWN_HOSTS_FILE("known_hosts_file"): Option<String>;
    /// Refuse a key that is not on record.
    STRICT("strict_host_keys", "ssh_strict", "hostkey_verify"): bool = false;
    /// Accept a changed key, with a warning in the log.
    IGNORE("ignore_host_keys"): bool = false;
    /// Check nothing and remember nothing.
    NONE("no_host_keys"): bool = false;
    /// Look in `~/.ssh/known_hosts` first. That file is never written.
    SYSTEM("system_host_keys"): bool = false;
    /// Look in `alt_key_file` first. That file is never written.
    ALT("alt_host_keys"): bool = false;
    /// See `alt_host_keys`.
    ALT_FILE("alt_key_file"): Option<String>;
    /// False, as Salt's nxos proxy has it, means `strict_host_keys` and `system_host_keys`.
    KEY_ACCEPT("key_accept"): bool = true;
}
