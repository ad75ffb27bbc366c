use proxyhost_sdk::prelude::*;
use proxyhost_sdk::{NoEffect, Refused};

proxyhost_sdk::settings! {
    /// `eos`, `frr`, `ios`, `iosxr`, `iosxr_netconf`, `junos`, `nxos` or `nxos_ssh`.
    DRIVER("driver", "os"): String;
    /// The time for each command and request. It also limits the login, where the default is 30.
    TIMEOUT("timeout"): Duration = 60;
    /// Do not ask for privilege with `enable`.
    FORCE_NO_ENABLE("force_no_enable"): bool = false;
    /// Where IOS keeps the copy for an undo, such as `flash:`. By default the device is asked.
    DEST_FILE_SYSTEM("dest_file_system"): Option<String>;
    /// On IOS, spell out the interfaces of `net.mac`.
    CANONICAL_INT("canonical_int"): bool = false;
    /// On Junos and IOS XR, hold the config's lock for the whole session.
    CONFIG_LOCK("config_lock"): Value = false;
    /// On Junos, make changes in a private candidate.
    CONFIG_PRIVATE("config_private"): bool = false;
    /// On Junos, the same as `config_private`, and it turns `config_lock` off.
    LOCK_DISABLE("lock_disable"): bool = false;
    /// On `iosxr_netconf`, the form of configs and diffs: `cli` for lines, or `xml`.
    CONFIG_ENCODING("config_encoding"): String = "cli";
    /// On `eos`, `https`, which is the default, `http` or `ssh`. On `nxos`, `https` or `http`. For a terminal, `ssh`,
    /// which is the default, or `telnet`.
    TRANSPORT("transport", "eos_transport", "nxos_protocol"): Option<String>;
    /// The config that Junos's getters read: `committed` or `candidate`.
    JUNOS_CONFIG_DATABASE("junos_config_database"): String = "committed";
    /// What they see of groups: `inherit`, or `defaults` to see those of Junos too.
    JUNOS_CONFIG_INHERIT("junos_config_inherit"): String = "inherit";
    /// Their attribute `groups`, which has Junos mark what is inherited.
    JUNOS_CONFIG_GROUPS("junos_config_groups"): String = "groups";
    /// The attributes of their `get-configuration`, in place of the three settings above.
    JUNOS_CONFIG_OPTIONS("junos_config_options"): Option<Map>;
    /// It names a Python library, which cannot be loaded.
    PROVIDER("provider"): Refused;
    /// A change is typed and not copied as a file, and a failed one is always undone.
    FILES(
        "auto_file_prompt", "auto_rollback_on_error", "candidate_cfg", "merge_cfg", "rollback_cfg", "inline_transfer",
    ): NoEffect;
    /// On `eos`, let eAPI take commands that are cut short, such as `int Et1`.
    AUTO_COMPLETE("eos_autoComplete"): bool = false;
    /// On `eos`, where eAPI is. Any other path is refused.
    EAPI_PATH("path"): String = "/command-api";
    /// A warning of Junos never fails a job, and the job's comment shows it.
    IGNORE_WARNING("ignore_warning"): NoEffect;
    /// The only limit on a reply is `reply_mb`.
    HUGE_TREE("huge_tree"): NoEffect;
    /// A device that cannot be reached is always tried again.
    AUTO_PROBE("auto_probe"): NoEffect;
    /// Each change on EOS has a config session of its own, so none is kept.
    SESSION_INVALID("force_cfg_session_invalid"): NoEffect;
    /// They tune ncclient, which is not used. The keys in `~/.ssh` are tried if no password or key is set.
    NCCLIENT(
        "look_for_keys", "environment", "errors_params", "manager_params", "nc_params", "use_libssh",
    ): NoEffect;
    /// They check a host key in ncclient's way. Use `host_key_fingerprint`.
    NCCLIENT_HOST_KEYS("hostkey_b64", "unknown_host_cb"): Refused;
    /// As a last choice, allow SHA-1 key exchange, `ssh-rsa`, AES-CBC and `hmac-sha1`, as Salt's proxy of this type does.
    /// Old TLS is allowed only where the site has written it.
    LEGACY_ALGORITHMS("legacy_algorithms"): bool = true;
}

pub fn junos_config_options(settings: &Map) -> Result<Map> {
    if let Some(options) = JUNOS_CONFIG_OPTIONS.read(settings)? {
        return Ok(options);
    }
    Ok(map! {
        "database" => JUNOS_CONFIG_DATABASE.read(settings)?,
        "inherit" => JUNOS_CONFIG_INHERIT.read(settings)?,
        "groups" => JUNOS_CONFIG_GROUPS.read(settings)?,
    })
}

/// A pillar that NAPALM's authors published, and that sites have copied, has this flag in a list of one.
pub fn config_lock(settings: &Map) -> Result<bool> {
    match Vec::<bool>::from_value(CONFIG_LOCK.read(settings)?).as_deref() {
        Ok([flag]) => Ok(*flag),
        _ => Err(Error::invocation("'config_lock' must be true or false")),
    }
}

/// NAPALM hands `read_timeout_override` to netmiko, so sites raise that for a slow device.
pub fn command_timeout(settings: &Map) -> Result<Duration> {
    let optional_args: Map = settings.read("optional_args")?.unwrap_or_default();
    let raised: Option<Duration> = optional_args.read("read_timeout_override")?;
    Ok(TIMEOUT.read(settings)?.max(raised.unwrap_or_default()))
}

/// The further members of each eAPI request's `params`.
pub fn eapi_params(settings: &Map) -> Result<Map> {
    if EAPI_PATH.read(settings)?.trim_matches('/') != "command-api" {
        return Err(Error::invocation("'path' is refused: eAPI is only reached at /command-api"));
    }
    Ok(if AUTO_COMPLETE.read(settings)? {
        map! { "autoComplete" => true }
    } else {
        Map::new()
    })
}
