use proxyhost_types::{Map, Value};

use crate::{forms, names};

crate::declare::options! {
    "States";

    /// The top file.
    STATE_TOP "state_top": String = "top.sls", shown;
    /// The only environment whose top file is read.
    STATE_TOP_SALTENV "state_top_saltenv": Option<String>;
    /// How the top files of several environments are merged.
    TOP_FILE_MERGING_STRATEGY "top_file_merging_strategy": String = "merge", one of ["merge", "same", "merge_all"];
    /// With `same`, the environment whose top file serves one that has none.
    DEFAULT_TOP "default_top": String = "base";
    /// Put the master's `master_tops` before the top file's matches.
    MASTER_TOPS_FIRST "master_tops_first": bool = false;
    /// Run states in the order in which they are written.
    STATE_AUTO_ORDER "state_auto_order": bool = true;
    /// Stop a run at its first failure.
    FAILHARD "failhard": bool = false;
    /// Fire an event for each state.
    STATE_EVENTS "state_events": bool = false;
    /// The default of a run's `queue`: a flag or a number.
    STATE_QUEUE "state_queue": Value = false, form [forms::flag_or_number];
    /// The most states of one run that `parallel` lets run at once. It is at most 64, which 0 also means.
    STATE_MAX_PARALLEL "state_max_parallel": usize = 0;
    /// `terse` leaves unchanged states out of a highstate's return.
    STATE_DATA "state_data": Option<String>, one of ["terse", "full"];
    /// Requisites to ignore.
    DISABLED_REQUISITES "disabled_requisites": Vec<String>, form [forms::requisites];
    /// For each state module, or `*`, targets that a device must match for its states to run.
    GLOBAL_STATE_CONDITIONS "global_state_conditions": Option<Map>, naming [names::EXACT_STATES];
    /// Where `file` states act on a device that has files of its own, when a state gives no `on_proxy`: true for the
    /// proxy's machine, and false for the device. If it is not set, such a state is refused.
    FILE_STATES_ON_PROXY "file_states_on_proxy": Option<bool>;
    /// Either keeps a copy of each file that a state replaces, on the proxy's machine.
    BACKUP_MODE "backup_mode": Option<String>, one of ["minion", "both"];
    /// Leave the differences out of the changes of `file.managed`.
    OBFUSCATE_TEMPLATES "obfuscate_templates": bool = false;
    /// What to run once a device has first started: `highstate`, `sls` or `top`.
    STARTUP_STATES "startup_states": Option<String>, form [forms::state_run];
    /// The files for `startup_states: sls`.
    SLS_LIST "sls_list": Value;
    /// The top file for `startup_states: top`.
    TOP_FILE "top_file": Option<String>;
}
