//! The plugins that stand around a job: executors about it, and returners and engines after it.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexSet;
use proxyhost_options as opt;
use proxyhost_types::{Args, Error, Kind, Map, Result, Value};
use tokio_util::sync::CancellationToken;
use tracing::error;

use super::call::invoke;
use super::context::Context;
use super::function::Function;
use super::load::{Job, Return};
use super::minion::Minion;

/// Runs the job's executors up to `direct_call`. `None` means that the function is now to be called.
pub(crate) async fn run_executors(cx: &Context, job: &Job, function: &str) -> Result<Option<Value>> {
    if job.is_urgent() || job.is_scheduled() {
        return Ok(None);
    }
    let Some(chosen) = choose_executors(cx, job).await else { return Ok(None) };
    if !matches!(chosen, Value::Str(_) | Value::List(_)) || !chosen.is_truthy() {
        return Err(Error::invocation(format!(
            "Wrong executors specification: {chosen}. String or non-empty list expected"
        )));
    }
    for name in names(&chosen) {
        if name == "direct_call" {
            return Ok(None);
        }
        let found = cx.functions().extension(&Kind::Executor, &format!("{name}.execute")).await;
        let (plugin, export) =
            found.map_err(|_| Error::invocation(format!("Executor '{name}' is not available")))?;
        let args = Args::new([function.into(), cx.conceal(&plugin, job.load.clone().into()).await?]);
        let answer = invoke(&with_masks(cx), &Function::Plugin(plugin, export), args).await?;
        let mut answer = answer.into_map().unwrap_or_default();
        // The host waits, so that 10,000 delayed jobs hold no instances.
        tokio::time::sleep(answer.read::<Duration>("delay")?.unwrap_or_default()).await;
        if let Some(value) = answer.remove("return") {
            return Ok(Some(value));
        }
    }
    // As in Salt, a list without `direct_call` never runs the function.
    Ok(Some(Value::Nil))
}

/// The job's own choice, or else the driver's, or else the config's.
async fn choose_executors(cx: &Context, job: &Job) -> Option<Value> {
    if let Some(names) = job.load.get("module_executors")
        && names.is_truthy()
    {
        return Some(names.clone());
    }
    let driver = cx.device().driver().plugin();
    if driver.is_some_and(|driver| driver.export(&Kind::Proxy, "module_executors").is_some())
        && let Ok(names) = cx.call_kind(&Kind::Proxy, "module_executors", Args::default()).await
        && names.is_truthy()
    {
        return Some(names);
    }
    opt::MODULE_EXECUTORS.given(&cx.device().facts().opts).cloned()
}

async fn call_returner(cx: &Context, name: &str, load: &Map) -> Result<Value> {
    let (plugin, export) = cx.functions().extension(&Kind::Returner, &format!("{name}.returner")).await?;
    let args = Args::new([cx.conceal(&plugin, load.clone().into()).await?]);
    invoke(&with_masks(cx), &Function::Plugin(plugin, export), args).await
}

/// The context for a call that is handed a load with masks in it.
fn with_masks(cx: &Context) -> Context {
    cx.clone().with_overlay(|overlay| overlay.concealed = true)
}

/// The return and the returners for [`pass_on`], unless no plugin is listening.
pub(crate) fn copy_for_plugins(minion: &Minion, job: &Job, ret: &Return) -> Option<(Map, Value)> {
    let facts = minion.device().facts();
    let common = if job.is_urgent() { None } else { opt::RETURN.given(&facts.opts) };
    let returners: Value =
        job.load.get("ret").into_iter().chain(common).filter(|names| names.is_truthy()).collect();
    let is_heard = returners.is_truthy() || (minion.agenda().has_engines() && !job.is_urgent());
    if !is_heard {
        return None;
    }
    Some((ret.clone().into_load(job), returners))
}

/// Gives a return to the device's engines and to each returner. One that fails stops no other.
pub(crate) async fn pass_on(minion: &Arc<Minion>, job: &Job, mut load: Map, returners: &Value) {
    load.insert("id", minion.id());
    load.extend(["ret_config", "ret_kwargs"].into_iter().filter_map(|key| Some((key, job.load.get(key)?))));
    minion.fire_local(&format!("salt/job/{}/ret/{}", job.jid, minion.id()), &load.clone().into());
    for name in names(returners) {
        // The returns of a device that is stopping still count.
        let cx = Context::new(minion, None, CancellationToken::new());
        if let Err(error) = call_returner(&cx, &name, &load).await {
            let cause = cx.scrub(&error.message);
            error!(device = minion.id(), jid = job.jid, "The returner {name} failed: {cause}");
        }
    }
}

/// Each name once, from lists and comma-separated text.
fn names(value: &Value) -> IndexSet<String> {
    match value {
        Value::List(items) => items.iter().flat_map(names).collect(),
        other => other
            .to_string()
            .split(',')
            .map(str::trim)
            .filter(|name| !name.is_empty())
            .map(Into::into)
            .collect(),
    }
}
