//! Calls a plugin's function whose manifest asks the host to read and render its config.
//!
//! That is done in the caller's context, before the plugin is in the chain of calls and before the driver's turn is
//! taken. So the template sees what the caller may see, and it can query the device.

use std::collections::HashSet;
use std::sync::Arc;

use proxyhost_render::config;
use proxyhost_types::{Error, Export, Kind, Map, Result, TemplateParams, Value, map};

use super::call::run_plugin;
use super::context::Context;
use super::view::tells_of_failure;
use crate::catalog::Loaded;
use crate::policy::{Callee, safety};

pub(super) async fn run_with_config(
    cx: &Context,
    plugin: &Arc<Loaded>,
    export: &Arc<Export>,
    template: &TemplateParams,
    mut args: Map,
) -> Result<Value> {
    refuse_twin_parameters(export)?;
    let variables = variables(template, &args);
    let supplied = async {
        safety::refuse_slips(Callee::Plugin(plugin, export), &args)?;
        config::supply(Arc::new(cx.clone()), template, &mut args).await
    };
    if let Err(error) = supplied.await {
        return answer_for(cx, export, template, cx.sight().scrub_error(error, &variables));
    }
    let mut outcome = run_plugin(cx, plugin, export, args).await;
    cx.sight().scrub_failure(&mut outcome, &variables);
    // Some functions tell of a failure in a shape of their own, and by the job's return code.
    if let Ok(Value::Map(returned)) = &mut outcome
        && (cx.retcode() != 0 || tells_of_failure(returned))
    {
        for key in message_keys(template) {
            cx.sight().scrub_said(returned.get_mut(&key.to_string()), &variables);
        }
        cx.sight().scrub_said(returned.get_mut("warnings"), &variables);
    }
    outcome
}

/// A manifest may give a template no default, but only the first parameter of each name is checked for that.
fn refuse_twin_parameters(export: &Export) -> Result<()> {
    let mut names = HashSet::new();
    match export.signature.params.iter().find(|param| !names.insert(&param.name)) {
        Some(twin) => {
            Err(Error::denied(format!("{} has two parameters called '{}'", export.signature.name, twin.name)))
        }
        None => Ok(()),
    }
}

/// What a function gives when there is no config to call it with.
fn answer_for(cx: &Context, export: &Export, template: &TemplateParams, error: Error) -> Result<Value> {
    if export.kind == Kind::State {
        return Ok(map! { "result" => false, "changes" => Map::new(), "comment" => error.message }.into());
    }
    let Some(mut answer) = template.on_error.clone() else { return Err(error) };
    answer.extend(message_keys(template).map(|key| (key, &error.message)));
    if !tells_of_failure(&answer) {
        cx.set_retcode(1);
    }
    Ok(answer.into())
}

/// The arguments that hold a template's variables.
fn variables(template: &TemplateParams, args: &Map) -> Map {
    let names = [&template.defaults, &template.context, &template.variable].into_iter().flatten();
    names.map(|name| (name, args.get(name))).collect()
}

/// The keys of `on_error` that hold the message.
fn message_keys(template: &TemplateParams) -> impl Iterator<Item = &Value> {
    let entries = template.on_error.iter().flatten();
    entries.filter(|(_, value)| value.as_str() == Some(TemplateParams::MESSAGE)).map(|(key, _)| key)
}
