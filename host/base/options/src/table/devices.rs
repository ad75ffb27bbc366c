use std::time::Duration;

use proxyhost_types::{Map, list, map};

crate::declare::options! {
    "Devices";

    /// `proxytype` and the driver's settings. It takes the place of `proxy` in pillar.
    PROXY "proxy": Option<Map>;
    /// Accepted as in Salt. It is `proxytype: deltaproxy` that makes an id stand for a fleet.
    METAPROXY "metaproxy": String = "proxy", shown, one of ["proxy", "deltaproxy"];
    /// Ask the driver's `alive` now and then, and reopen a dead connection, unless `get_reboot_active` is true.
    PROXY_KEEP_ALIVE "proxy_keep_alive": bool = true, shown;
    /// The minutes between those checks.
    PROXY_KEEP_ALIVE_INTERVAL "proxy_keep_alive_interval": f64 = 1, shown;
    /// False closes the connection after each job. `always_alive` under `proxy` does so for one device.
    PROXY_ALWAYS_ALIVE "proxy_always_alive": bool = true, shown;
    /// Logins in progress at once. Retries may use half.
    PROXY_MAX_LOGINS "proxy_max_logins": usize = 64, shown;
    /// The time after which a login no longer counts towards that, so that devices that hang keep no others out.
    PROXY_LOGIN_PATIENCE "proxy_login_patience": Duration = 10, shown;
    /// The longest wait between attempts to connect.
    PROXY_RETRY_MAX "proxy_retry_max": Duration = 60, shown;
    /// Grains, which win over those from anywhere else.
    GRAINS "grains": Map = map! {}, shown;
    /// Globs of grains to drop from those of the host, the driver and plugins.
    GRAINS_BLACKLIST "grains_blacklist": Vec<String> = list![], shown;
    /// Merge grains that are mappings, rather than replace them.
    GRAINS_DEEP_MERGE "grains_deep_merge": bool = false, shown;
    /// Use the driver's grains.
    PROXY_MERGE_GRAINS_IN_MODULE "proxy_merge_grains_in_module": bool = true, shown;
    /// Lay each device's pillar over its options.
    PROXY_MERGE_PILLAR_IN_OPTS "proxy_merge_pillar_in_opts": bool = false, shown;
    /// How to. `none` and `aggregate` merge as `recurse` does, but never join lists.
    PROXY_MERGE_PILLAR_IN_OPTS_STRATEGY "proxy_merge_pillar_in_opts_strategy": String = "smart", shown,
        one of ["smart", "recurse", "overwrite", "list", "none", "aggregate"];
    /// Join lists in that merge.
    PROXY_DEEP_MERGE_PILLAR_IN_OPTS "proxy_deep_merge_pillar_in_opts": bool = false, shown;
    /// Named targets.
    NODEGROUPS "nodegroups": Map = map! {}, shown;
    /// Return the results of a job of several functions as a list.
    MULTIFUNC_ORDERED "multifunc_ordered": bool = false, shown;
    /// Make every job a dry run, unless it says otherwise.
    TEST "test": bool = false, shown;
    /// The folder of TextFSM templates. `proxy` and pillar may set it too.
    TEXTFSM_PATH "textfsm_path": Option<String>;
    /// How long a request of `http.query` may take, with its redirects.
    HTTP_REQUEST_TIMEOUT "http_request_timeout": Duration = 3600;
}
