use std::path::PathBuf;
use std::time::Duration;

use proxyhost_types::{Map, Value};

use crate::forms;

crate::declare::options! {
    "Plugins";

    /// The folder of `.wasm` plugins and of the Python runtime.
    PLUGINS_DIR "plugins_dir": PathBuf;
    /// Set by the host: whether `plugins_dir` was named, and so must exist.
    PLUGINS_DIR_IS_SET "plugins_dir_is_set": bool = false;
    /// The cache of compiled plugins.
    COMPILED_DIR "compiled_dir": Option<PathBuf>;
    /// What each plugin [may do](../operate/sandbox.md), by its name.
    PLUGIN_GRANTS "plugin_grants": Map;
    /// Whether pillar may give grants too, or a list of the kinds that it may give.
    PLUGIN_GRANTS_FROM_PILLAR "plugin_grants_from_pillar": Value = true, form [forms::flag_or_grant_kinds];
    /// The [limits](../operate/sandbox.md#limits) of every plugin.
    PLUGIN_LIMITS "plugin_limits": Map;
    /// If set, only plugins that one of these keys has signed are loaded.
    PLUGIN_TRUSTED_KEYS "plugin_trusted_keys": Option<Vec<String>>;
    /// How long the jobs of a plugin that is being replaced may go on.
    PLUGIN_DRAIN_TIMEOUT "plugin_drain_timeout": Duration = 60, shown;
    /// More names of keys whose values are secrets.
    SECRET_KEYS "secret_keys": Vec<String>;
    /// Folders of packages for a site's Python.
    PYTHON_PATH "python_path": Vec<String>;
    /// Sync before a highstate.
    AUTOLOAD_DYNAMIC_MODULES "autoload_dynamic_modules": bool = true;
    /// Remove what was synced once it has left the file server.
    CLEAN_DYNAMIC_MODULES "clean_dynamic_modules": bool = true, shown;
}
