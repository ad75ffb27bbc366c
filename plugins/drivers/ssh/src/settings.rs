proxyhost_sdk::settings! {
    /// The shell of `cmd.run`.
    SHELL("shell"): String = "/bin/sh";
    /// The seconds for the login, and for the driver's own short commands. It does not limit `cmd.run`.
    TIMEOUT("timeout"): f64 = 30;
}
