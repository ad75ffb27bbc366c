//! Makes one call: finds its function, checks it, and runs it in the task, on the driver or in a fresh instance.

use std::sync::Arc;

use proxyhost_fair::Place;
use proxyhost_options as opt;
use proxyhost_types::{Args, Error, Export, Kind, Manifest, Map, Result, Value, map};
use tokio_util::task::AbortOnDropHandle;

use super::config_template::run_with_config;
use super::context::Context;
use super::function::{BoxFuture, Function};
use super::host::CallHost;
use super::mailbox::Request;
use super::view::Functions;
use crate::aside;
use crate::catalog::Loaded;
use crate::config::{Overlay, module_of};
use crate::deferred::{Admission, Firing};
use crate::policy::{Callee, named_output, safety};
use crate::runtime::{Call, Guest};

/// The longest chain of functions calling functions.
const MAX_CALL_DEPTH: usize = 32;
/// A chain moves to a new task, and so to an empty stack, this often. State runs within state runs take much of one.
const CALLS_PER_TASK: usize = 4;

pub(super) async fn by_name(cx: &Context, kind: &Kind, name: &str, args: Args) -> Result<Value> {
    if *kind == Kind::Proxy && !cx.functions().driver_exports_lifecycle() {
        match name.rsplit('.').next() {
            Some("ping") => return cx.driver().ask(Request::Ping).await,
            Some("grains") => return cx.driver().ask(Request::Grains).await,
            _ => {}
        }
    }
    invoke(cx, &find(cx, kind, name).await?, args).await
}

pub(super) async fn with_rendered(cx: &Context, name: &str, args: Args) -> Result<Value> {
    let mut function = find(cx, &Kind::Module, name).await?;
    if let Function::Plugin(_, export) = &mut function
        && export.template.is_some()
        && let Some(template) = &mut Arc::make_mut(export).template
    {
        template.verbatim = true;
    }
    invoke(cx, &function, args).await
}

/// Calls a plugin's function, such as a beacon's or a returner's.
pub(crate) async fn call_extension(cx: &Context, kind: &Kind, name: &str, args: Args) -> Result<Value> {
    let (plugin, export) = cx.functions().extension(kind, name).await?;
    invoke(cx, &Function::Plugin(plugin, export), args).await
}

/// Resolves a name. If it is the driver's, that version of the driver stays for the rest of the job.
pub(super) async fn find(cx: &Context, kind: &Kind, name: &str) -> Result<Function> {
    let lists_all = module_of(name) == "sys" || name == "mine.valid";
    prepare(cx, if lists_all { None } else { Some(module_of(name)) }).await;
    let function = cx.functions().resolve(kind, name)?;
    if matches!(&function, Function::Plugin(plugin, _) if plugin.code.is_driver()) && cx.driver().pin().await
    {
        return cx.functions().resolve(kind, name);
    }
    Ok(function)
}

pub(crate) fn invoke<'a>(
    caller: &'a Context,
    function: &'a Function,
    mut args: Args,
) -> BoxFuture<'a, Result<Value>> {
    Box::pin(async move {
        if let Some(sandbox) = &caller.chain().sandbox {
            sandbox.check_grant(function.callee(), &caller.device().facts())?;
            sandbox.check_arguments(function.callee(), &args)?;
        }
        let rehearses = safety::screen(function.callee(), &mut args)?;
        let given = without_defaults(function.callee(), &args)?;
        let args = function.signature().bind(args)?;
        check_place(caller, function)?;
        caller.facts().check_for(function).await?;
        let cx = if rehearses { caller.with_opts(map! { "test" => true }) } else { caller.clone() };
        let cx = cx.with_chain(|chain| {
            chain.names.push(function.signature().name.clone());
            let given = given.unwrap_or_else(|| args.clone());
            if let Some(path) = named_output(function.signature(), &given, chain.sandbox.as_deref()) {
                chain.output = Some(path);
            }
            if let Function::Plugin(plugin, export) = function {
                chain.arguments = (reads_arguments(plugin, export) && !caller.is_guest()).then_some(given);
            }
        });
        check_depth(&cx.chain().names)?;
        match function {
            Function::Builtin(_, builtin) => {
                let (call, needs_task) =
                    (builtin.call, cx.chain().names.len().is_multiple_of(CALLS_PER_TASK));
                let (minion, work) =
                    (caller.minion().clone(), Box::pin(async move { call(&cx, args).await }));
                let work = async move { aside::movable(minion.id(), work).await };
                if !needs_task {
                    return work.await;
                }
                AbortOnDropHandle::new(tokio::spawn(work)).await.map_err(Error::exception)?
            }
            Function::Plugin(plugin, export) => match &export.template {
                Some(template) => Box::pin(run_with_config(&cx, plugin, export, template, args)).await,
                None => run_plugin(&cx, plugin, export, args).await,
            },
        }
    })
}

/// The bound arguments with None for each default, if a plugin's function has any default that could name something.
///
/// A plugin chooses its own defaults, so only the rest may be used with the caller's rights.
fn without_defaults(callee: Callee, args: &Args) -> Result<Option<Map>> {
    let Callee::Plugin(_, export) = callee else { return Ok(None) };
    if !export.signature.params.iter().any(|param| param.default.as_ref().is_some_and(Value::is_truthy)) {
        return Ok(None);
    }
    let mut bare = export.signature.clone();
    for default in bare.params.iter_mut().filter_map(|param| param.default.as_mut()) {
        *default = Value::Nil;
    }
    bare.bind(args.clone()).map(Some)
}

/// Whether a plugin has asked, by this very name, to read the local files that its callers name. The arguments of
/// a returner or the like are data, which a plugin may have shaped.
fn reads_arguments(plugin: &Loaded, export: &Export) -> bool {
    matches!(export.kind, Kind::Module | Kind::Proxy | Kind::State)
        && plugin.code.manifest().needs.calls.iter().any(|name| name == "cp.get_argument_str")
}

fn check_depth(names: &[String]) -> Result<()> {
    if names.len() <= MAX_CALL_DEPTH {
        return Ok(());
    }
    let (first, last) = (&names[0], names[MAX_CALL_DEPTH - 3..].join(" -> "));
    Err(Error::reentrant(format!(
        "calls are nested more than {MAX_CALL_DEPTH} deep: {first} -> ... -> {last}"
    )))
}

/// With no master this machine is the operator's own, and `cmd.run 'reload'` aimed at a router is not meant for it.
fn check_place(cx: &Context, function: &Function) -> Result<()> {
    let name = &function.signature().name;
    let runs_here = matches!(function, Function::Builtin(Kind::Module, _)) && module_of(name) == "cmd";
    // Pillar files run as they would on a master.
    if !runs_here || !cx.upstream().takes_jobs_from_this_machine() || cx.overlay().detached {
        return Ok(());
    }
    let has_device = cx
        .device()
        .driver()
        .plugin()
        .is_some_and(|driver| !driver.code.manifest().needs.transports.is_empty());
    let is_granted = cx.chain().sandbox.as_ref().is_some_and(|it| it.grant().lists_call(name));
    if !has_device || is_granted || opt::CMD_ON_PROXY.get(&cx.opts()) {
        return Ok(());
    }
    Err(Error::denied(format!(
        "{name} would run on this machine, not on {}. To run a command on the device, use net.cli, or its \
         driver's own function for that. To run it here, set cmd_on_proxy: true in the config",
        cx.id()
    )))
}

/// Runs a plugin's function, on the driver or in a fresh instance. `args` are bound.
pub(super) async fn run_plugin(
    cx: &Context,
    plugin: &Arc<Loaded>,
    export: &Export,
    args: Map,
) -> Result<Value> {
    let call = Call::Invoke { kind: export.kind.clone(), name: export.signature.name.clone(), args };
    // A timer's call may be waiting for the device to show its key.
    if firing(cx).is_some() && cx.minion().records().has_unconfirmed_call().await? {
        cx.driver().ping().await?;
    }
    if export.on_driver {
        return cx.driver().ask(Request::Invoke(plugin.clone(), call)).await;
    }
    let mut guest = plugin.code.guest();
    let _place = take_place(cx, &mut *guest).await?;
    let Some(_admission) = admit(cx).await? else { return Ok(Value::Nil) };
    let result = guest.call(CallHost::new(cx, plugin, false)?, call).await;
    guest.close().await;
    result
}

/// A call from a guest takes no place, or callers could fill them all and wait for each other.
async fn take_place(cx: &Context, guest: &mut dyn Guest) -> Result<Option<(Place, Box<dyn Send + Sync>)>> {
    if cx.is_guest() {
        return Ok(None);
    }
    let share = cx.process().instances().take(cx.id()).await;
    Ok(Some((share, guest.admit().await?)))
}

/// Only for the job's own function, and not for those that it calls.
fn firing(cx: &Context) -> Option<&Firing> {
    if cx.chain().names.len() == 1 { cx.job()?.firing() } else { None }
}

/// The last check before a function runs. `None` if a timer called it, and it is not to run here and now.
pub(crate) async fn admit(cx: &Context) -> Result<Option<Admission>> {
    let Some(firing) = firing(cx) else { return Ok(Some(Admission::default())) };
    let peer_of = |id: &str| Some(cx.process().owner()?.minion(id)?.records().peer().clone());
    cx.minion().records().admit(firing, cx.chain().turn.is_some(), peer_of).await
}

/// Asks the plugins that decide for themselves what they offer, unless their last answers still stand.
pub(super) async fn prepare(cx: &Context, module: Option<&str>) {
    for plugin in cx.functions().unasked(module) {
        let grounds = cx.functions().grounds();
        let answer = offer_of(cx, &plugin).await;
        cx.device().offers().note(plugin, grounds, answer, &cx.process().catalog().active());
    }
}

fn offer_of<'a>(caller: &'a Context, plugin: &'a Arc<Loaded>) -> BoxFuture<'a, Result<Arc<Loaded>>> {
    Box::pin(async move {
        // The answer outlasts this call, so it must not be made from a state run's options or pillar.
        let cx = caller
            .clone()
            .with_overlay(|overlay| *overlay = Overlay { detached: overlay.detached, ..Overlay::default() })
            .with_chain(|chain| {
                chain.names.push(Functions::question(plugin));
                (chain.output, chain.arguments) = (None, None);
            });
        let mut guest = plugin.code.guest();
        let _place = take_place(&cx, &mut *guest).await?;
        let call = Call::Invoke { kind: Kind::Offer, name: String::new(), args: Map::new() };
        let answer = guest.call(CallHost::new(&cx, plugin, true)?, call).await;
        guest.close().await;
        let manifest = Manifest::from_map(answer.map(Value::into_map)?.unwrap_or_default())?;
        plugin.offering(manifest.functions).map_err(|why| Error::unavailable(format!("{why:#}")))
    })
}
