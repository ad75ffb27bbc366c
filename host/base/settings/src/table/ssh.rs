use std::time::Duration;

use proxyhost_types::setting::{NoEffect, Refused};
use proxyhost_types::{Map, Value, list};

use crate::Secret;

proxyhost_types::settings! {
    /// The file of a private key: Ed25519, ECDSA or RSA. A certificate in `KEY-cert.pub` is used too.
    KEY_FILE("priv", "key_file", "ssh_private_key_file"): Option<String>;
    /// The key's passphrase.
    PASSPHRASE("priv_passwd", "passphrase"): Option<Secret>;
    /// Try the keys in `~/.ssh` although there is a password. `key_file` is used in any case.
    USE_KEYS("use_keys"): bool = false;
    /// Whether to try the agent's keys. By default they are tried with an `agent_socket`, or with neither a password
    /// nor a key.
    ALLOW_AGENT("allow_agent"): Option<bool>;
    /// Never try the agent's keys.
    IDENTITIES_ONLY("identities_only"): bool = false;
    /// By default `$SSH_AUTH_SOCK`.
    AGENT_SOCKET("agent_socket"): Option<String>;
    /// Which to try, in order.
    AUTH_METHODS("auth_methods"): Vec<String> = list!["publickey", "password", "keyboard-interactive"];
    /// The time for which a refused password is not tried again.
    AUTH_RETRY_INTERVAL("auth_retry_interval"): Duration = 60;
    /// The time for the TCP connection. The whole login gets `timeout`, or if it is more, the sum of this,
    /// `banner_timeout` and `auth_timeout`.
    CONN_TIMEOUT("conn_timeout"): Option<Duration>;
    /// See `conn_timeout`.
    BANNER_TIMEOUT("banner_timeout"): Option<Duration>;
    /// See `conn_timeout`.
    AUTH_TIMEOUT("auth_timeout"): Option<Duration>;
    /// Protocol-level probes: false for none, or the seconds between them.
    KEEPALIVE("keepalive"): Value = true;
    /// The time between probes. By default it is the number in `keepalive`, or else 60.
    KEEPALIVE_INTERVAL("keepalive_interval"): Option<Duration>;
    /// How many probes may go unanswered.
    KEEPALIVE_COUNT_MAX("keepalive_count_max"): usize = 3;
    /// As a last choice, allow SHA-1 key exchange, `ssh-rsa`, AES-CBC and `hmac-sha1`. A driver may declare another default.
    LEGACY_ALGORITHMS("legacy_algorithms"): bool = false;
    /// Lists of names not to use, under `kex`, `keys`, `ciphers`, `macs` and `pubkeys`.
    DISABLED_ALGORITHMS("disabled_algorithms"): Option<Map>;
    /// salt-ssh's list of `Name=value`, for the options that mean one of these settings. Another is an error.
    SSH_OPTIONS("ssh_options"): Vec<String>;
    /// The same as flags of `ssh`, as Salt's nxos proxy has them: `-o`, `-p`, `-l`, `-i` and `-J`.
    SSH_ARGS("ssh_args"): Option<String>;
    /// A file in OpenSSH's format. `~/.ssh/config` is read only if this names it.
    SSH_CONFIG_FILE("ssh_config_file", "ssh_config"): Option<String>;
    /// Any of these settings, for the last jump host.
    JUMP_SETTINGS("jump_settings"): Option<Map>;
    /// A connection is made by the host itself. Use `jump_host` for a route, and `key_file` for a key.
    FOREIGN_ROUTES("proxy_command", "sock", "sock_telnet", "sock_fd", "bind_addr", "pkey"): Refused;
    /// RSA keys sign with SHA-2, and then with SHA-1 under `legacy_algorithms`.
    DISABLE_SHA2_FIX("disable_sha2_fix"): NoEffect;
}
