use proxyhost_types::{Map, list, map};

crate::declare::options! {
    "What may run";

    /// Execution modules to turn off, by their name or that of Salt's file, or single functions.
    DISABLE_MODULES "disable_modules": Vec<String> = list![], shown;
    /// If set, the only execution modules.
    WHITELIST_MODULES "whitelist_modules": Vec<String> = list![], shown;
    /// With no master, let `cmd.*` run on the proxy's machine for a device that has no `cmd` of its own.
    CMD_ON_PROXY "cmd_on_proxy": bool = false;
    /// Globs that a job's command line must not fit. Pillar may set it too.
    CMD_BLACKLIST_GLOB "cmd_blacklist_glob": Vec<String>;
    /// If set, globs of which a job's command line must fit one. Pillar may set it too.
    CMD_WHITELIST_GLOB "cmd_whitelist_glob": Vec<String>;
    /// False gives commands a shell even when they come from a template or a plugin.
    CMD_SAFE "cmd_safe": bool = true;
    /// For each kind, such as `modules`, the only names to sync.
    EXTMOD_WHITELIST "extmod_whitelist": Map = map! {}, shown;
    /// For each kind, names not to sync.
    EXTMOD_BLACKLIST "extmod_blacklist": Map = map! {}, shown;
    /// If set, the only renderers.
    RENDERER_WHITELIST "renderer_whitelist": Vec<String>;
    /// Renderers that may not be used.
    RENDERER_BLACKLIST "renderer_blacklist": Vec<String>;
}
