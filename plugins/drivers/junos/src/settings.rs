use proxyhost_sdk::{NoEffect, Refused};

proxyhost_sdk::settings! {
    /// There is only NETCONF over SSH, and no console.
    CONSOLE("mode"): Refused;
    /// They are for a console.
    CONSOLE_OPTIONS("baud", "attempts"): NoEffect;
    /// The facts are read for the grains in any case, as in Salt.
    GATHER_FACTS("gather_facts"): NoEffect;
    /// The text in an XML reply is always trimmed, and only `reply_mb` limits a reply's size.
    XML("normalize", "huge_tree"): NoEffect;
    /// A device that does not answer is tried again in any case.
    AUTO_PROBE("auto_probe"): NoEffect;
    /// They are NAPALM's. Use `proxytype: napalm`, or take the lock with `junos.lock`.
    NAPALM_LOCKS("config_lock", "config_private"): Refused;
    /// As a last choice, allow SHA-1 key exchange, `ssh-rsa`, AES-CBC and `hmac-sha1`, as Salt's proxy of this type does.
    LEGACY_ALGORITHMS("legacy_algorithms"): bool = true;
}
