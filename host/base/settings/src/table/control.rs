proxyhost_types::settings! {
    /// The devices that it stands for.
    IDS("ids"): Option<Vec<String>>;
    /// False makes the devices log in one after another at the start.
    PARALLEL_STARTUP("parallel_startup"): bool = true;
}
