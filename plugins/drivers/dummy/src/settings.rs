proxyhost_sdk::settings! {
    /// Makes the start fail, as in Salt's tests.
    RAISE_MINION_ERROR("raise_minion_error"): bool = false;
    /// The same, with another error.
    RAISE_COMMANDEXEC_ERROR("raise_commandexec_error"): bool = false;
}
