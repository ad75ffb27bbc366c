use std::time::Duration;

use proxyhost_sdk::NoEffect;

proxyhost_sdk::settings! {
    /// `ssh` or `nxapi`.
    CONNECTION("connection"): String = "ssh";
    /// Save the running config after each change.
    SAVE_CONFIG("save_config"): bool = true;
    /// The time for a command over SSH. It also limits the login and each request, where the default is 30.
    TIMEOUT("timeout"): Duration = 60;
    /// The prompt is found without them.
    PROMPT("prompt_name", "prompt_regex"): NoEffect;
}
