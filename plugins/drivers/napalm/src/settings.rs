use std::time::Duration;

use proxyhost_sdk::{Map, NoEffect, Refused, Result, map};

proxyhost_sdk::settings! {
    /// `eos`, `frr`, `ios`, `iosxr`, `iosxr_netconf`, `junos`, `nxos` or `nxos_ssh`.
    DRIVER("driver", "os"): String;
    /// The time for a command on a terminal. It also limits the login and each request, where the default is 30.
    TIMEOUT("timeout"): Duration = 60;
    /// Do not ask for privilege with `enable`.
    FORCE_NO_ENABLE("force_no_enable"): bool = false;
    /// Where IOS keeps the copy for an undo, such as `flash:`. By default the device is asked.
    DEST_FILE_SYSTEM("dest_file_system"): Option<String>;
    /// On IOS, spell out the interfaces of `net.mac`.
    CANONICAL_INT("canonical_int"): bool = false;
    /// On Junos and IOS XR, hold the config's lock for the whole session.
    CONFIG_LOCK("config_lock"): bool = false;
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
    /// They tune libraries that are not used.
    LIBRARIES(
        "auto_probe", "huge_tree", "ignore_warning",
        "eos_autoComplete", "force_cfg_session_invalid",
    ): NoEffect;
    /// As a last choice, allow SHA-1 key exchange, `ssh-rsa`, AES-CBC and `hmac-sha1`, as Salt's proxy of this type does.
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
