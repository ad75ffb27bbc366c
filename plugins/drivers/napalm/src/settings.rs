use std::time::Duration;

use proxyhost_sdk::{NoEffect, Refused};

proxyhost_sdk::settings! {
    /// `eos`, `frr`, `ios`, `junos`, `nxos` or `nxos_ssh`.
    DRIVER("driver", "os"): String;
    /// The time for a command on a terminal. It also limits the login and each request, where the default is 30.
    TIMEOUT("timeout"): Duration = 60;
    /// Do not ask for privilege with `enable`.
    FORCE_NO_ENABLE("force_no_enable"): bool = false;
    /// Where IOS keeps the copy for an undo, such as `flash:`. By default the device is asked.
    DEST_FILE_SYSTEM("dest_file_system"): Option<String>;
    /// On IOS, spell out the interfaces of `net.mac`.
    CANONICAL_INT("canonical_int"): bool = false;
    /// On Junos, hold the config's lock for the whole session.
    CONFIG_LOCK("config_lock"): bool = false;
    /// On Junos, make changes in a private candidate.
    CONFIG_PRIVATE("config_private"): bool = false;
    /// On Junos, the same as `config_private`, and it turns `config_lock` off.
    LOCK_DISABLE("lock_disable"): bool = false;
    /// It names a Python library, which cannot be loaded.
    PROVIDER("provider"): Refused;
    /// A change is typed and not copied as a file, and a failed one is always undone.
    FILES(
        "auto_file_prompt", "auto_rollback_on_error", "candidate_cfg", "merge_cfg", "rollback_cfg", "inline_transfer",
    ): NoEffect;
    /// They tune libraries that are not used.
    LIBRARIES(
        "auto_probe", "huge_tree", "ignore_warning", "junos_config_database", "junos_config_groups",
        "junos_config_inherit", "junos_config_options", "eos_autoComplete", "force_cfg_session_invalid",
    ): NoEffect;
    /// As a last choice, allow SHA-1 key exchange, `ssh-rsa`, AES-CBC and `hmac-sha1`, as Salt's proxy of this type does.
    /// Old TLS is allowed only where the site has written it.
    LEGACY_ALGORITHMS("legacy_algorithms"): bool = true;
}
