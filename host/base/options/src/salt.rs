//! Salt's options that the host does not read, from versions 3006 to 3008.
//!
//! One that restricts something must never be passed over, so it is refused unless its value restricts nothing.

use proxyhost_types::{FromValue, Map, Value};

/// Options that would restrict salt-proxy in a way that the host cannot.
pub(crate) struct Refused {
    pub names: &'static [&'static str],
    /// When they are refused, for the reference.
    pub when: &'static str,
    /// Given the value and the whole config.
    pub restricts: fn(&Value, &Map) -> bool,
    pub remedy: &'static str,
}

/// The default of the plugins' limit `reply_mb`, which bounds a body here.
const HTTP_BODY_BYTES: u64 = 16 << 20;

pub(crate) const REFUSED: &[Refused] = &[
    Refused {
        names: &["fips_mode"],
        when: "True",
        restricts: |value, _| is_on(value),
        remedy: "proxyhost has no FIPS mode. For a master in that mode, set encryption_algorithm and signing_algorithm.",
    },
    Refused {
        names: &["sudo_user"],
        when: "Set",
        restricts: |value, _| is_on(value),
        remedy: "Set user, which the whole host then runs as.",
    },
    Refused {
        names: &["modules_max_memory", "minion_memory_headroom", "minion_memory_max"],
        when: "Above 0",
        restricts: |value, _| is_on(value) && !f64::from_value(value.clone()).is_ok_and(|bytes| bytes <= 0.0),
        remedy: "Use memory_mb in plugin_limits, or the service's MemoryMax.",
    },
    Refused {
        names: &["always_verify_signature"],
        when: "True without `verify_master_pubkey_sign`",
        restricts: |value, config| {
            is_on(value) && !crate::is_masterless(config) && !crate::VERIFY_MASTER_PUBKEY_SIGN.get(config)
        },
        remedy: "Set verify_master_pubkey_sign, which checks the signature at every sign-in.",
    },
    Refused {
        names: &["source_interface_name", "source_ret_port", "source_publish_port"],
        when: "Set, with a master",
        restricts: |value, config| is_on(value) && !crate::is_masterless(config),
        remedy: "Use source_address. The system chooses the ports.",
    },
    Refused {
        names: &["proxy_host"],
        when: "Set",
        restricts: |value, _| is_on(value),
        remedy: "proxyhost does not go through an HTTP proxy. Give it a direct route to its devices.",
    },
    Refused {
        names: &["ca_bundle"],
        when: "Set",
        restricts: |value, _| is_on(value),
        remedy: "Set it under each device's proxy.",
    },
    Refused {
        names: &["http_max_body"],
        when: "Below 16 MiB",
        restricts: |value, _| u64::from_value(value.clone()).is_ok_and(|bytes| bytes < HTTP_BODY_BYTES),
        remedy: "Use reply_mb in plugin_limits.",
    },
    Refused {
        names: &["file_ignore_glob", "file_ignore_regex", "fileserver_ignoresymlinks", "disable_fileservers"],
        when: "Set, with no master",
        restricts: |value, config| is_on(value) && crate::is_masterless(config),
        remedy: "Move what must not be served out of file_roots.",
    },
    Refused {
        names: &["fileserver_backend"],
        when: "Without `roots`, with no master",
        restricts: |value, config| {
            let backends = Vec::<String>::from_value(value.clone()).unwrap_or_default();
            crate::is_masterless(config) && !backends.iter().any(|backend| backend == "roots")
        },
        remedy: "With no master, files come only from file_roots.",
    },
    Refused {
        names: &["disable_matchers", "disable_serializers", "disable_metaproxys"],
        when: "Set",
        restricts: |value, _| is_on(value),
        remedy: "These are part of the host, and cannot be turned off.",
    },
    Refused {
        names: &["disable_utils"],
        when: "Set",
        restricts: |value, _| is_on(value),
        remedy: "List them under utils in extmod_blacklist.",
    },
    Refused {
        names: &["skip_grains"],
        when: "True",
        restricts: |value, _| is_on(value),
        remedy: "Use disable_grains or grains_blacklist.",
    },
];

/// Options that change what salt-proxy does but restrict nothing, with what to do instead.
pub(crate) const NO_EFFECT: &[(&[&str], &str)] = &[
    (
        &[
            "module_dirs",
            "states_dirs",
            "grains_dirs",
            "returner_dirs",
            "utils_dirs",
            "proxy_dirs",
            "beacons_dirs",
        ],
        "Move those modules to _modules, _states and their kin on the file server.",
    ),
    (&["providers"], "Give your module the __virtualname__ that it should answer to."),
    (&["open_mode"], "Remove it. The master's key is always checked."),
    (
        &["master_tries", "auth_tries", "ping_interval", "restart_on_error"],
        "Remove it. proxyhost never stops trying to reach a master.",
    ),
    (&["discovery"], "Set master."),
    (&["random_startup_delay"], "Remove it. proxy_max_logins paces the start."),
    (&["cache_jobs"], "Ask the master's job cache, or use the returner rawfile_json."),
    (&["grains_refresh_every"], "Schedule saltutil.refresh_grains."),
    (
        &["id_function", "minion_id_lowercase", "minion_id_remove_domain", "append_domain"],
        "Set id, or give --proxyid.",
    ),
    (&["state_aggregate", "snapper_states"], "Remove it. States run one by one, with no snapshots."),
    (&["pillar_mask_output"], "pillar.items answers as in Salt 3007. Use pillar.obfuscate."),
    (&["log_granular_levels", "log_rotate_max_bytes"], "Use log_level, and logrotate."),
];

/// The rest. They are the master's, tune Salt's own machinery, or govern a feature that is not here at all.
const HARMLESS: &str = include_str!("salt_harmless.txt");

pub(crate) fn refused(name: &str) -> Option<&'static Refused> {
    REFUSED.iter().find(|refused| refused.names.contains(&name))
}

pub(crate) fn no_effect(name: &str) -> Option<&'static str> {
    NO_EFFECT.iter().find(|(names, _)| names.contains(&name)).map(|(_, remedy)| *remedy)
}

pub(crate) fn is_harmless(name: &str) -> bool {
    HARMLESS.split_ascii_whitespace().any(|harmless| harmless == name)
}

/// `"False"` is off, and text that is no flag is on.
pub(crate) fn is_on(value: &Value) -> bool {
    bool::from_value(value.clone()).unwrap_or_else(|_| value.is_truthy())
}
