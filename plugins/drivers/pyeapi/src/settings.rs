use proxyhost_sdk::{NoEffect, Refused};

proxyhost_sdk::settings! {
    /// Salt's proxy of this type makes no use of them either.
    PYEAPI("return_node", "path", "autorefresh", "config_defaults"): NoEffect;
    /// It is an object of Python's. Use `verify`, `cert_file` and `key_file`.
    CONTEXT("context"): Refused;
}
