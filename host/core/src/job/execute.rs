//! Runs one job on one device, and words the outcome as Salt's `thread_return` does.

use std::panic::AssertUnwindSafe;

use futures::FutureExt;
use proxyhost_format::args;
use proxyhost_options as opt;
use proxyhost_types::{Code, Error, Kind, Map, Result, Signature, Value};
use tracing::warn;

use super::call;
use super::context::Context;
use super::extension::run_executors;
use super::function::Function;
use super::load::{Job, Return};
use crate::config::{DIAGNOSTIC, module_of};
use crate::device::Device;
use crate::policy::{check_no_host_option, safety};

const BLACKOUT: &str = "Minion in blackout mode. Set 'minion_blackout' to False in pillar or grains to resume \
                        operations. Only saltutil.refresh_pillar allowed in blackout mode.";

pub(crate) async fn execute(cx: &Context, job: &Job) -> Return {
    let Value::List(names) = job.fun() else { return one(cx, job, &job.fun().to_string(), job.arg()).await };
    let mut returns = Vec::new();
    for (index, name) in names.iter().enumerate() {
        let arg = job.arg().get(index).and_then(Value::as_list).unwrap_or_default();
        returns.push(one(cx, job, &name.to_string(), arg).await);
    }
    gather(cx.device(), names, &returns)
}

/// The return of a job that ended as a whole. A master fails on that of several functions, unless it has one for each.
pub(crate) fn for_each_function(device: &Device, job: &Job, ret: Return) -> Return {
    let Value::List(names) = job.fun() else { return ret };
    gather(device, names, &vec![ret; names.len()])
}

fn gather(device: &Device, names: &[Value], returns: &[Return]) -> Return {
    let ordered = opt::MULTIFUNC_ORDERED.get(&device.facts().opts);
    let each = |field: fn(&Return) -> &Value| {
        let values = returns.iter().map(field);
        if ordered { values.collect() } else { Value::Map(names.iter().zip(values).collect()) }
    };
    Return {
        value: each(|ret| &ret.value),
        retcode: each(|ret| &ret.retcode),
        success: each(|ret| &ret.success),
        out: None,
    }
}

async fn one(cx: &Context, job: &Job, name: &str, arg: &[Value]) -> Return {
    let function = match call::find(cx, &Kind::Module, name).await {
        Ok(function) => function,
        Err(error) if error.code == Code::Unavailable => return not_available(cx, name, error.message),
        Err(error) => return failure(cx, name, None, error),
    };
    cx.set_retcode(0);
    // A fault in a built-in is that job's alone.
    let outcome = AssertUnwindSafe(run(cx, job, &function, arg)).catch_unwind().await;
    match outcome.unwrap_or_else(|_| Err(Error::exception("proxyhost panicked; its log has the place"))) {
        Ok(value) => {
            let failed =
                ["result", "success"].iter().any(|key| value.get(key).is_some_and(|flag| !flag.is_truthy()));
            let retcode = if cx.retcode() == 0 { i32::from(failed) } else { cx.retcode() };
            Return::new(value, retcode, function.signature().outputter.as_deref())
        }
        Err(error) => failure(cx, name, Some(function.signature()), error),
    }
}

async fn run(cx: &Context, job: &Job, function: &Function, arg: &[Value]) -> Result<Value> {
    let signature = function.signature();
    let facts = cx.device().facts();
    if [&facts.pillar, &facts.grains].into_iter().any(|tree| blacks_out(tree, &signature.name)) {
        return Err(Error::invocation(BLACKOUT));
    }
    if !DIAGNOSTIC.contains(&module_of(&signature.name)) {
        check_no_host_option(cx.device().driver().plugin().as_deref(), &facts)?;
    }
    drop(facts);
    if let Some(value) = Box::pin(run_executors(cx, job, &signature.name)).await? {
        return Ok(value);
    }
    let mut args = job.scheduled_args().cloned().unwrap_or_else(|| args::from_job(arg));
    safety::screen_job(function.callee(), &args)?;
    if signature.kwargs.is_some() {
        args.keywords.extend(job.load.iter().map(|(key, value)| (format!("__pub_{key}"), value)));
    }
    call::invoke(cx, function, args).await
}

fn blacks_out(tree: &Map, name: &str) -> bool {
    let allowed = tree.get("minion_blackout_whitelist").and_then(Value::as_list).unwrap_or_default();
    tree.get("minion_blackout").is_some_and(Value::is_truthy)
        && name != "saltutil.refresh_pillar"
        && !allowed.iter().any(|item| item.as_str() == Some(name))
}

/// Like Salt, this offers the docs of the functions whose names start with the unknown one.
fn not_available(cx: &Context, name: &str, message: String) -> Return {
    let similar =
        cx.functions().list(&Kind::Module).into_iter().filter(|signature| signature.name.starts_with(name));
    let mut docs: Map = similar.map(|signature| (signature.name, signature.doc)).collect();
    if docs.is_empty() {
        return Return::new(message, 1, Some("nested"));
    }
    docs.insert(name, message);
    Return::new(docs, 1, Some("nested"))
}

fn failure(cx: &Context, name: &str, signature: Option<&Signature>, error: Error) -> Return {
    let message = cx.scrub(&error.message);
    let jid = cx.job().map(|job| job.jid.as_str());
    match error.code {
        // These repeat the caller's arguments, which may be secret.
        Code::Invocation | Code::Arguments => {
            warn!(device = cx.id(), jid, "{name} was refused; its return says why")
        }
        // These may quote a command, its output or a line of config.
        Code::Execution | Code::Timeout => warn!(device = cx.id(), jid, "{name} failed; its return says why"),
        _ => warn!(device = cx.id(), jid, "{name} failed: {message}"),
    }
    let text = match error.code {
        Code::Invocation => format!("ERROR executing '{name}': {message}"),
        Code::Arguments => {
            format!(
                "Passed invalid arguments to {name}: {message}\n{}",
                signature.map_or("", |signature| &signature.doc)
            )
        }
        Code::Exception => format!("The minion function caused an exception: {message}"),
        _ => format!("ERROR: {message}"),
    };
    Return::new(text, 1, Some("nested"))
}
