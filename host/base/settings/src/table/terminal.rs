use proxyhost_types::setting::{NoEffect, Refused};

proxyhost_types::settings! {
    /// With `_telnet` at its end, the device is reached by telnet.
    DEVICE_TYPE("device_type"): Option<String>;
    /// A command that gains privilege, in place of the platform's. The secret is typed after it, whatever it is.
    ENABLE_COMMAND("enable_command"): Option<String>;
    /// Of commands and their output: `utf-8`, `latin-1`, or another that agrees with ASCII, such as `gbk`.
    ENCODING("encoding"): String = "utf-8";
    /// There are no serial lines. Reach the console through a terminal server.
    SERIAL_SETTINGS("serial_settings"): Refused;
    /// Nothing is polled, and jobs take turns.
    PACE(
        "fast_cli", "global_delay_factor", "global_cmd_verify", "delay_factor_compat", "blocking_timeout",
        "session_timeout", "connection_timeout", "auto_connect", "_legacy_mode",
    ): NoEffect;
    /// What ends a typed line, in place of the platform's choice: `"\n"`, `"\r"` or `"\r\n"`.
    DEFAULT_ENTER("default_enter"): Option<String>;
    /// A line of output ends in a line feed.
    LINE_ENDS("response_return", "disable_lf_normalization"): NoEffect;
    /// A file for all that the terminal shows, without the secrets. It may hold `{host}` and `{port}`.
    SESSION_LOG("session_log"): Option<String>;
    /// Also log what is typed, which most devices echo anyway.
    SESSION_LOG_RECORD_WRITES("session_log_record_writes"): bool = false;
    /// `write` starts the log afresh once in each run of proxyhost, and `append` never does.
    SESSION_LOG_FILE_MODE("session_log_file_mode"): String = "write";
    /// Logins are told of in the log of proxyhost, at the level `debug`.
    VERBOSE("verbose"): NoEffect;
}
