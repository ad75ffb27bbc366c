use proxyhost_types::setting::{NoEffect, Refused};

proxyhost_types::settings! {
    /// With `_telnet` at its end, the device is reached by telnet.
    DEVICE_TYPE("device_type"): Option<String>;
    /// A command that gains privilege, other than `enable`, `enable LEVEL`, `sudo -s` and `sudo -i`.
    ENABLE_COMMAND("enable_command"): Option<String>;
    /// Of commands and their output: `utf-8`, `ascii` or `latin-1`.
    ENCODING("encoding"): String = "utf-8";
    /// There are no serial lines. Reach the console through a terminal server.
    SERIAL_SETTINGS("serial_settings"): Refused;
    /// Nothing is polled, and jobs take turns.
    PACE(
        "fast_cli", "global_delay_factor", "global_cmd_verify", "delay_factor_compat", "blocking_timeout",
        "session_timeout", "connection_timeout", "auto_connect", "_legacy_mode",
    ): NoEffect;
    /// A line ends in a line feed.
    LINE_ENDS("default_enter", "response_return", "disable_lf_normalization"): NoEffect;
    /// A file for all that the terminal shows, without the secrets. It may hold `{host}` and `{port}`.
    SESSION_LOG("session_log"): Option<String>;
    /// Also log what is typed, which most devices echo anyway.
    SESSION_LOG_RECORD_WRITES("session_log_record_writes"): bool = false;
    /// `write` starts the log afresh once in each run of proxyhost, and `append` never does.
    SESSION_LOG_FILE_MODE("session_log_file_mode"): String = "write";
    /// Logins are told of in the log of proxyhost, at the level `debug`.
    VERBOSE("verbose"): NoEffect;
}
