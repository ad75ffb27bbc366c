use std::path::PathBuf;
use std::time::Duration;

use proxyhost_types::list;

use crate::forms;

crate::declare::options! {
    "The process";

    /// The id of the device, or of the control proxy, where `--proxyid` gives none.
    ID "id": Option<String>;
    /// More config files, by path or glob.
    INCLUDE "include": Vec<String>;
    /// The files that are included unasked: `proxy.d/*.conf` if it is not set.
    DEFAULT_INCLUDE "default_include": Option<Vec<String>>;
    /// Keys and modules of your own that would be refused as misspelt.
    SITE_KEYS "site_keys": Vec<String>;
    /// The account to switch to once started.
    USER "user": Option<String>;
    /// Goes in front of Salt's paths. Setting it selects the system's folders rather than the user's.
    ROOT_DIR "root_dir": PathBuf = "/", shown;
    /// The folder of the keys.
    PKI_DIR "pki_dir": PathBuf;
    /// The folder of cached files and queued returns.
    CACHEDIR "cachedir": PathBuf;
    /// The folder of what is synced from the file server.
    EXTENSION_MODULES "extension_modules": PathBuf;
    /// The folder of the control sockets.
    SOCK_DIR "sock_dir": PathBuf;
    /// The folder of what devices save: grains, schedules, beacons and deferred calls.
    SAVED_DIR "saved_dir": PathBuf;
    /// Set by the host: the folder that holds `.deferred`, where a user's configs share that.
    DEFERRED_DIR "deferred_dir": Option<PathBuf>;
    /// Set by the host: the config that its records in that folder belong to.
    DEFERRED_OWNER "deferred_owner": Option<String>;
    /// The file that holds a daemon's process id.
    PIDFILE "pidfile": PathBuf;
    /// The options whose paths get the id added.
    APPEND_MINIONID_CONFIG_DIRS "append_minionid_config_dirs": Vec<String> =
        list!["cachedir", "pidfile", "default_include", "extension_modules"], shown, form [forms::paths_by_id];
    /// The log.
    LOG_FILE "log_file": PathBuf;
    /// How much is logged to the console.
    LOG_LEVEL "log_level": String = "warning", shown,
        one of ["quiet", "critical", "error", "warning", "warn", "info", "profile", "debug", "trace", "garbage", "all"];
    /// How much is logged to the file, if that differs.
    LOG_LEVEL_LOGFILE "log_level_logfile": Option<String>,
        one of ["quiet", "critical", "error", "warning", "warn", "info", "profile", "debug", "trace", "garbage", "all"];
    /// The form of each line of the log.
    LOG_FORMAT "log_format": String = "text", one of ["text", "json"];
    /// The port, or `HOST:PORT`, at which to serve metrics.
    METRICS_LISTEN "metrics_listen": Option<String>;
    /// Add a metric for each device.
    METRICS_PER_DEVICE "metrics_per_device": bool = false;
    /// How long a stopping host waits for its jobs.
    SHUTDOWN_TIMEOUT "shutdown_timeout": Duration = 30, shown;
    /// What `minion.restart` runs, as a list or a line.
    MINION_RESTART_COMMAND "minion_restart_command": proxyhost_types::Value;
    /// False keeps commands inside the service's cgroup. Pillar may set it too.
    SYSTEMD_SCOPE "systemd.scope": bool = true;
    /// Set by the host: the path of the file `proxy`.
    CONF_FILE "conf_file": PathBuf;
    /// Set by the host: whether it was started with `-d`.
    DAEMON "daemon": bool = false;
}
