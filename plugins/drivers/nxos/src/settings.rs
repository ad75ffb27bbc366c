use std::time::Duration;

use proxyhost_sdk::NoEffect;

proxyhost_sdk::settings! {
    /// `ssh` or `nxapi`.
    CONNECTION("connection"): String = "ssh";
    /// Save the running config after each change.
    SAVE_CONFIG("save_config"): bool = true;
    /// The time for a command or a request. It also limits the login over SSH, where the default is 30.
    TIMEOUT("timeout"): Duration = 60;
    /// The prompt is found without them.
    PROMPT("prompt_name", "prompt_regex"): NoEffect;
    /// It is for a minion on the switch itself. The driver keeps the cookie that NX-API gives it.
    COOKIE("cookie"): NoEffect;
    /// Salt 3007 does not read it either. Use `save_config`.
    NO_SAVE_CONFIG("no_save_config"): NoEffect;
}
