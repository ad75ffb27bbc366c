//! The settings of every driver that uses this library.

use proxyhost_sdk::Map;

proxyhost_sdk::settings! {
    /// Changes or adds platforms. It may also be in the config or in pillar.
    CLI_PLATFORMS("cli_platforms"): Option<Map>;
    /// The folder of an ntc-templates `index`, or its `salt://` URL. It may also be in the config or in pillar.
    TEXTFSM_PATH("textfsm_path"): Option<String>;
}
