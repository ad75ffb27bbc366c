//! Runs a scheduled job, and returns it.

use std::sync::Arc;

use jiff::Zoned;
use proxyhost_options as opt;
use proxyhost_types::{Kind, Map, Value, map};
use tracing::warn;

use crate::agenda::{call_of, is_deferred};
use crate::deferred::Firing;
use crate::job::attend::attend;
use crate::job::context::Context;
use crate::job::extension::pass_on;
use crate::job::function::Function;
use crate::job::load::{Job, Return};
use crate::job::minion::Minion;
use crate::upstream::Filing;

pub(super) fn start(minion: Arc<Minion>, name: &str, entry: Map, running: Arc<()>) {
    let Ok((function, args)) = call_of(&entry) else { return };
    let mut firing = None;
    if is_deferred(name) {
        firing = Firing::new(name, &entry).filter(|firing| is_still_its_plugins(&minion, firing));
        if firing.is_none() || entry.contains("held") {
            return minion.records().review_soon();
        }
    }
    let mut shown = args.positional.clone();
    shown.extend(entry.get("kwargs").cloned());
    let mut fields = map! { "id" => minion.id(), "fun" => function, "fun_args" => shown, "schedule" => name };
    if let Some(Value::Map(mut metadata)) = entry.get("metadata").cloned() {
        let now = Zoned::now();
        metadata.insert("_TOS", now.strftime("%z").to_string());
        metadata.insert("_TS", now.strftime("%a %b %e %T %Y").to_string());
        metadata.insert("_TT", now.timestamp().strftime("%Y %B %d %a %H %m").to_string());
        fields.insert("metadata", metadata);
    }
    let settings = [("return_config", "ret_config"), ("return_kwargs", "ret_kwargs")];
    fields.extend(settings.into_iter().filter_map(|(from, to)| Some((to, entry.get(from)?))));
    let is_listed = entry.read("jid_include") != Ok(Some(false));
    let job = Arc::new(Job::scheduled(fields, args, is_listed, firing));
    let Some(registered) = minion.running().register(&job) else {
        return warn!(
            device = minion.id(),
            "Skipping the scheduled job {name}: the device has too many jobs"
        );
    };
    let (process, name) = (minion.process().clone(), name.to_owned());
    process.tasks().spawn(async move {
        let Some(ret) = attend(&minion, &registered).await else { return };
        drop(running);
        if let Some(firing) = job.firing() {
            minion.records().review().await;
            // Only the try that settles a deferred call is news.
            if !firing.ran() || minion.agenda().has_pending_call(&name) || ret.value.is_nil() {
                return;
            }
        }
        return_scheduled(&minion, &job, &entry, ret).await;
    });
}

/// Whether the function still belongs to the plugin that deferred it. Any other by that name, a built-in above all,
/// would run with rights that the plugin never had. The call waits for its plugin to come back.
fn is_still_its_plugins(minion: &Arc<Minion>, firing: &Firing) -> bool {
    let found = Context::without_job(minion).functions().resolve(&Kind::Module, &firing.function);
    matches!(found, Ok(Function::Plugin(owner, _)) if owner.name == firing.plugin)
}

/// Gives a scheduled job's return to the master and the returners, as its entry says.
pub(crate) async fn return_scheduled(minion: &Arc<Minion>, job: &Job, entry: &Map, ret: Return) {
    let device = minion.device();
    let common = opt::SCHEDULE_RETURNER.given(&device.facts().opts).cloned();
    let returners: Value =
        entry.get("returner").cloned().into_iter().chain(common).filter(Value::is_truthy).collect();
    let wish = entry.get("return_job");
    let is_wanted = wish.is_none_or(Value::is_truthy) && entry.read("return_job") != Ok(Some(false));
    if is_wanted && device.facts().returns_to_master() {
        let filing = if returners.is_truthy() {
            // A returner sees our jid, so the master must too.
            Filing::OwnJid
        } else if wish.and_then(Value::as_str) == Some("nocache") {
            Filing::Uncached
        } else {
            Filing::NewJid
        };
        if let Err(error) = minion.process().upstream().return_scheduled(device.id(), job, &ret, filing).await
        {
            warn!(device = device.id(), jid = job.jid, "Cannot send a scheduled job's return: {error}");
        }
    }
    let mut load = ret.into_load(job);
    load.extend(job.describe());
    pass_on(minion, job, load, &returners).await;
}
