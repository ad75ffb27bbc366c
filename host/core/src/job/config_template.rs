//! Calls a plugin's function whose manifest asks the host to read and render its config.
//!
//! That is done in the caller's context, before the plugin is in the chain of calls and before the driver's turn is
//! taken. So the template sees what the caller may see, and it can query the device.

use std::sync::Arc;

use proxyhost_render::config;
use proxyhost_types::{Error, Export, Kind, Map, Result, TemplateParams, Value, map};

use super::call::run_plugin;
use super::context::Context;
use super::view::tells_of_failure;
use crate::catalog::Loaded;
use crate::policy::{Callee, safety};

/// `given` is `args` without the plugin's defaults.
pub(super) async fn run_with_config(
    cx: &Context,
    plugin: &Arc<Loaded>,
    export: &Arc<Export>,
    template: &TemplateParams,
    mut args: Map,
    given: Map,
) -> Result<Value> {
    let is_plugins_own = comes_from_default(template, &args, &given);
    drop(given);
    let variables = variables(template, &args);
    let supplied = async {
        safety::refuse_slips(Callee::Plugin(plugin, export), &args)?;
        let author = if is_plugins_own { cx.inside(plugin)?.0 } else { cx.clone() };
        config::supply(Arc::new(author), template, &mut args).await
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

/// Whether the plugin has chosen the text or the file. It is then read and rendered with the plugin's own rights.
fn comes_from_default(template: &TemplateParams, args: &Map, given: &Map) -> bool {
    let is_set = |args: &Map, name: &String| args.get(name).is_some_and(Value::is_truthy);
    [&template.text, &template.file]
        .into_iter()
        .flatten()
        .any(|name| is_set(args, name) && !is_set(given, name))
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
