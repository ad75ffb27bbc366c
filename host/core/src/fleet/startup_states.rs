//! The state run that `startup_states` asks for, once a device has first started.

use std::sync::Arc;

use proxyhost_options as opt;
use proxyhost_types::Value;
use tracing::{error, info, warn};

use crate::job::{Job, Minion, run_job};

pub(super) async fn run(minion: &Arc<Minion>) {
    let (process, device, facts) = (minion.process(), minion.device(), minion.device().facts());
    let option = |key| facts.opts.get(key).cloned().unwrap_or_default();
    let kind = option(opt::STARTUP_STATES.name);
    if !kind.is_truthy() || !process.is_lasting() || facts.is_control() {
        return;
    }
    let (fun, argument) = match kind.to_string().to_ascii_lowercase().as_str() {
        "sls" => ("state.sls", Some(opt::SLS_LIST.name)),
        "top" => ("state.top", Some(opt::TOP_FILE.name)),
        "highstate" | "true" => ("state.highstate", None),
        _ => return error!(device = device.id(), "startup_states must be highstate, sls or top, not {kind}"),
    };
    if let Some(key) = argument.filter(|key| !option(key).is_truthy()) {
        return error!(device = device.id(), "startup_states: {kind} needs the option {key}");
    }
    let arg: Vec<Value> = argument.map(option).into_iter().collect();
    let job = Arc::new(Job::local(device.id(), "glob", fun, arg, "startup_states"));
    let ret = run_job(minion, &job).await;
    if ret.is_success() {
        info!(device = device.id(), jid = job.jid, "The startup states ran");
    } else {
        let faults = device.store().scrub(&faults(&ret.value));
        error!(device = device.id(), jid = job.jid, "The startup states failed: {faults}");
    }
    if device.facts().returns_to_master()
        && let Err(error) = process.upstream().return_startup_states(device.id(), &job, ret).await
    {
        warn!(device = device.id(), "Cannot return the startup states: {error}");
    }
}

/// The ids of the failed states, or why none could run.
fn faults(returned: &Value) -> String {
    let Some(results) = returned.as_map() else {
        // Further lines quote the rendered file, which may hold secrets.
        let errors =
            returned.as_list().unwrap_or(std::slice::from_ref(returned)).iter().map(Value::to_string);
        return errors
            .filter_map(|error| Some(error.lines().next()?.to_owned()))
            .collect::<Vec<_>>()
            .join("; ");
    };
    let failed = results.values().filter(|state| state.get("result") == Some(&Value::Bool(false)));
    let ids = failed.filter_map(|state| state.get("__id__").or(state.get("comment")));
    ids.map(Value::to_string).collect::<Vec<_>>().join(", ")
}
