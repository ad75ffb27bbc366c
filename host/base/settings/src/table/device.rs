use proxyhost_types::Map;
use proxyhost_types::setting::NoEffect;

proxyhost_types::settings! {
    /// Chooses the driver.
    PROXYTYPE("proxytype"): Option<String>;
    /// False closes the connection after each job.
    ALWAYS_ALIVE("always_alive"): bool = true;
    /// Wait for the first job before logging in.
    SKIP_CONNECT_ON_INIT("skip_connect_on_init"): bool = false;
    /// More settings, as Salt's napalm proxy keeps them. They win over those beside it.
    OPTIONAL_ARGS("optional_args"): Option<Map>;
    /// Keys of the site's own that would otherwise be refused as misspelt settings.
    SITE_KEYS("site_keys"): Vec<String>;
    /// Settings whose value is meant as it is, although it looks like a reference such as `sdb://...`.
    LITERAL_VALUES("literal_values"): Vec<String>;
    /// Jobs are tasks, never processes.
    MULTIPROCESSING("multiprocessing"): NoEffect;
}
