//! The settings of every driver that uses this library.

use proxyhost_sdk::Map;

proxyhost_sdk::settings! {
    /// Changes or adds platforms. It may also be in the config or in pillar.
    CLI_PLATFORMS("cli_platforms"): Option<Map>;
    /// Whether a login may change the config, as some platforms do to turn paging off. The platform has the default.
    ALLOW_AUTO_CHANGE("allow_auto_change"): Option<bool>;
    /// The folder of an ntc-templates `index`, or its `salt://` URL. It may also be in the config or in pillar.
    TEXTFSM_PATH("textfsm_path"): Option<String>;
}

/// Settings that the host declares, and that this library reads too.
pub mod of_host {
    proxyhost_sdk::settings! {
        /// The account.
        USERNAME("username", "user"): Option<String>;
        /// Of commands and their output.
        ENCODING("encoding"): Option<String>;
    }
}
