use std::time::Duration;

use proxyhost_types::Value;

use crate::forms;

crate::declare::options! {
    "Automation";

    /// [Scheduled jobs](../operate/automation.md), by name.
    SCHEDULE "schedule": Value;
    /// Returners for every scheduled job.
    SCHEDULE_RETURNER "schedule_returner": Value, form [forms::name_or_names];
    /// [Beacons](../operate/automation.md), by name.
    BEACONS "beacons": Value;
    /// The period of a beacon that gives no `interval`.
    LOOP_INTERVAL "loop_interval": Duration = 1, shown;
    /// [Engines](../operate/automation.md).
    ENGINES "engines": Value;
    /// [Returners](../operate/automation.md#returners) for every job.
    RETURN "return": Value, form [forms::name_or_names];
    /// The executors of a job that names none.
    MODULE_EXECUTORS "module_executors": Value, form [forms::name_or_names];
    /// What to put in the mine. Pillar and grains may set it too.
    MINE_FUNCTIONS "mine_functions": Value;
    /// Update the mine on a schedule.
    MINE_ENABLED "mine_enabled": bool = true, shown;
    /// The minutes between updates.
    MINE_INTERVAL "mine_interval": f64 = 60, shown;
    /// Send the master a return for each update.
    MINE_RETURN_JOB "mine_return_job": bool = false, shown;
    /// Read `mine_functions` and `mine_interval` from pillar too.
    PROXY_MINES_PILLAR "proxy_mines_pillar": bool = true, shown;
}
