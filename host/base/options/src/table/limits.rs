use proxyhost_types::{Map, list, map};

use crate::{forms, names};

crate::declare::options! {
    "What may run";

    /// Execution modules to turn off, for jobs, states, templates and plugins alike. An entry is a module (`cmd`), the
    /// file that holds it in Salt or at your site (`cmdmod`), a glob, or one function.
    DISABLE_MODULES "disable_modules": Vec<String> = list![], shown, naming [names::MODULES];
    /// If set, the only execution modules, named in the same ways.
    WHITELIST_MODULES "whitelist_modules": Vec<String> = list![], shown, naming [names::MODULES];
    /// State modules to turn off, or single functions.
    DISABLE_STATES "disable_states": Vec<String>, naming [names::STATES];
    /// If set, the only state modules.
    WHITELIST_STATE_MODULES "whitelist_state_modules": Vec<String>, naming [names::STATES];
    /// Returners to turn off.
    DISABLE_RETURNERS "disable_returners": Vec<String>, naming [names::RETURNERS];
    /// Beacons to turn off.
    DISABLE_BEACONS "disable_beacons": Vec<String>, naming [names::BEACONS];
    /// Engines to turn off.
    DISABLE_ENGINES "disable_engines": Vec<String>, naming [names::ENGINES];
    /// Executors to turn off. A job that names one fails.
    DISABLE_EXECUTORS "disable_executors": Vec<String>, naming [names::EXECUTORS];
    /// Sources of grains to turn off: a plugin's file, a proxytype for its driver's, or `core` for the proxy's machine.
    DISABLE_GRAINS "disable_grains": Vec<String>, naming [names::GRAINS];
    /// Proxytypes to turn off. Their devices do not start.
    DISABLE_PROXYS "disable_proxys": Vec<String>, naming [names::PROXIES];
    /// False sends the master no returns. Returners and `proxyhost call` still get them.
    PUB_RET "pub_ret": bool = true;
    /// If above 0, the most jobs that one device runs at once. Others wait their turn for up to 6 hours. Scheduled jobs,
    /// deferred calls and the functions that find or kill jobs never wait.
    PROCESS_COUNT_MAX "process_count_max": i64 = -1;
    /// With no master, let `cmd.*` run on the proxy's machine for a device that has no `cmd` of its own.
    CMD_ON_PROXY "cmd_on_proxy": bool = false;
    /// Globs that a job's command line must not fit. Pillar may set it too.
    CMD_BLACKLIST_GLOB "cmd_blacklist_glob": Vec<String>;
    /// If set, globs of which a job's command line must fit one. Pillar may set it too.
    CMD_WHITELIST_GLOB "cmd_whitelist_glob": Vec<String>;
    /// False gives commands a shell even when they come from a template or a plugin.
    CMD_SAFE "cmd_safe": bool = true;
    /// For each kind, such as `modules`, the only names to sync. A name is a file's, with or without its ending.
    EXTMOD_WHITELIST "extmod_whitelist": Map = map! {}, shown, form [forms::plugins_by_kind];
    /// For each kind, names not to sync.
    EXTMOD_BLACKLIST "extmod_blacklist": Map = map! {}, shown, form [forms::plugins_by_kind];
    /// If set, the only renderers.
    RENDERER_WHITELIST "renderer_whitelist": Vec<String>, naming [names::RENDERERS];
    /// Renderers that may not be used.
    RENDERER_BLACKLIST "renderer_blacklist": Vec<String>, naming [names::RENDERERS];
    /// The same as `renderer_blacklist`.
    DISABLE_RENDERS "disable_renders": Vec<String>, naming [names::RENDERERS];
}
