//! Finds misspelt keywords in all the states of a run before the first one starts, so that none is half applied.

use std::collections::HashSet;

use proxyhost_builtins::rendering::{self, Template};
use proxyhost_core::Context;
use proxyhost_core::safety::{self, Slip};
use proxyhost_types::{Args, Kind, Map, Result, Value, map};

use super::arguments::{is_reserved, steering};
use super::templates::is_plain_text;
use super::{Runner, slots};
use crate::compile::Chunk;
use crate::modules::module;
use crate::outcome::{is_dry, items, saltenv};

#[derive(Clone, Copy)]
enum Moment<'a> {
    /// No state has run. It holds the paths that the run's `file` states manage.
    Start(&'a HashSet<&'a str>),
    /// The state is about to run.
    Turn,
}

/// The templates that would get a built-in's other keywords as variables.
#[derive(Default)]
struct Templates {
    found: Vec<Template>,
    /// Whether one is missing, or may be written anew, so that an earlier state could still change what they read.
    may_change: bool,
}

impl Runner<'_> {
    /// One message for each state that has a keyword wrong.
    pub async fn vet(&mut self, chunks: &[Chunk]) -> Result<(), Vec<String>> {
        let managed = chunks.iter().filter(|chunk| chunk.state == "file").map(|chunk| &*chunk.name).collect();
        let mut errors = Vec::new();
        for chunk in chunks {
            self.pace.before_step(self.only_computes(chunk)).await;
            self.prepare(chunk).await;
            if let Err(error) =
                vet_chunk(&self.caller.context_for(chunk, true), chunk, Moment::Start(&managed)).await
            {
                let place =
                    chunk.low.get("__sls__").map(|sls| format!(" in SLS '{sls}'")).unwrap_or_default();
                errors.push(format!("State '{}'{place}: {}", chunk.id, error.message));
            }
        }
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }
}

/// Judges the keywords that had to wait for a template which an earlier state writes.
pub async fn vet_in_turn(cx: &Context, chunk: &Chunk) -> Result<()> {
    let may_render =
        chunk.state == "module" || chunk.low.contains("template") || chunk.low.contains("template_name");
    // In a dry run no such template has been written. A reaction has the keywords of a state that was just judged.
    if !may_render
        || is_dry(cx)
        || chunk.fun == "mod_watch"
        || !cx.functions().is_builtin(&Kind::State, &chunk.function())
    {
        return Ok(());
    }
    vet_chunk(&cx.with_opts(map! { "test" => true }), chunk, Moment::Turn).await
}

async fn vet_chunk(cx: &Context, chunk: &Chunk, moment: Moment<'_>) -> Result<()> {
    if let Some(test) = chunk.low.get("test") {
        safety::settle("test", &mut test.clone())?;
    }
    let mut keywords = chunk.low.clone();
    keywords.retain(|key, _| !is_reserved(&key.to_string()));
    let (function, also) = (chunk.function(), steering());
    if cx.functions().is_builtin(&Kind::State, &function) {
        if chunk.state == "module" {
            keywords.remove("name");
            // In the older syntax, the function's arguments stand among the state's own.
            let is_mixed = !keywords.keys().any(|key| key.to_string().contains('.'));
            let also = if is_mixed { &also[..] } else { &[] };
            let (calls, others) = module::planned(cx, &chunk.name, keywords);
            for (name, args) in calls {
                // A function that nothing could be refused for is not worth starting Python for.
                if args != Args::default() {
                    cx.prepare(name.split('.').next()).await;
                    vet_call(cx, &Kind::Module, &name, &name, args, also, moment).await?;
                }
            }
            keywords = others;
        } else if function == "netconfig.managed" {
            let args = Args { positional: Vec::new(), keywords };
            return vet_call(cx, &Kind::Module, "net.load_template", &function, args, &also, moment).await;
        } else if function == "netconfig.saved" {
            let all = Args { positional: Vec::new(), keywords: keywords.clone() };
            vet_call(cx, &Kind::State, &function, &function, all, &also, moment).await?;
            // It hands on what it does not take itself.
            let own =
                cx.functions().with_signature(&Kind::State, &function, |signature| signature.params.clone());
            for param in own.unwrap_or_default() {
                keywords.remove(&param.name);
            }
            let args = Args { positional: Vec::new(), keywords };
            return vet_call(cx, &Kind::State, "file.managed", &function, args, &also, moment).await;
        } else if chunk.state == "pkg" {
            // These states hand on whatever the driver's function names.
            let acts = match &*chunk.fun {
                "uptodate" => "pkg.upgrade",
                "removed" => "pkg.remove",
                "purged" => "pkg.purge",
                _ => "pkg.install",
            };
            for param in cx.functions().signature(acts).unwrap_or_default().params {
                keywords.remove(&param.name);
            }
        }
    }
    vet_call(cx, &Kind::State, &function, &function, Args { positional: Vec::new(), keywords }, &also, moment)
        .await
}

/// `shown` is the function as the SLS file names it.
async fn vet_call(
    cx: &Context,
    kind: &Kind,
    name: &str,
    shown: &str,
    mut args: Args,
    also: &[&str],
    moment: Moment<'_>,
) -> Result<()> {
    // A slot has no value yet. The call itself checks it.
    args.keywords.retain(|key, value| !(safety::is_word(&key.to_string()) && slots::is_slot(value)));
    let mut slips: Vec<Slip> = cx.functions().vet(kind, name, args.clone(), also)?;
    if slips.is_empty() {
        return Ok(());
    }
    let Args { positional, mut keywords } = args;
    let params =
        cx.functions().with_signature(kind, name, |signature| signature.params.clone()).unwrap_or_default();
    keywords.extend(params.into_iter().map(|param| param.name).zip(positional));
    let templates = if cx.functions().is_builtin(kind, name) {
        templates(cx, name, keywords, moment).await?
    } else {
        Templates::default()
    };
    if templates.may_change {
        // A safety word cannot wait: by the state's turn, others would have written without it.
        slips.retain(|slip| safety::is_word(&slip.meant));
    }
    rendering::refuse_unused(cx, shown, slips, &templates.found).await
}

async fn templates(cx: &Context, function: &str, given: Map, moment: Moment<'_>) -> Result<Templates> {
    let get = |key: &str| given.get(key).filter(|value| value.is_truthy());
    let (text, urls) = match function {
        "net.load_template" if is_plain_text(&given) => (None, None),
        "net.load_template" => (get("template_source").cloned(), get("template_name").cloned()),
        "cp.get_template" => (None, get("path").cloned()),
        _ if get("template").is_none() => (None, None),
        "file.managed" => {
            let delimiter = get("contents_delimiter").map_or(":".into(), Value::to_string);
            let stored = |key: &str, tree: Map| -> Option<Value> {
                let paths = items(get(key)?).iter().map(Value::to_string);
                Some(paths.filter_map(|path| tree.lookup(&path, &delimiter).cloned()).collect())
            };
            let contents = get("contents").cloned();
            let contents = contents.or_else(|| stored("contents_pillar", cx.pillar()));
            (contents.or_else(|| stored("contents_grains", cx.grains())), get("source").cloned())
        }
        "cmd.script" | "cmd.wait_script" | "cmd.script_retcode" => {
            let first_word = get("name").and_then(|name| name.as_str()?.split(' ').next());
            (None, get("source").cloned().or(first_word.map(Value::from)))
        }
        _ => (None, None),
    };
    let saltenv = get("saltenv").map_or_else(|| saltenv(cx).to_owned(), Value::to_string);
    let (mut found, mut may_change) = (Vec::new(), false);
    if let Some(text) = text {
        let text = items(&text).iter().map(Value::to_string).collect::<Vec<_>>().join("\n");
        found.push(Template { name: "<string>".into(), saltenv, text, ..Template::default() });
    } else {
        for url in urls.iter().flat_map(items) {
            let url = url.to_string();
            let template = rendering::read(cx, &url, Some(saltenv.clone())).await?;
            // A job sees each salt:// file as it was when first asked for.
            if let Moment::Start(managed) = moment
                && !url.starts_with("salt://")
            {
                may_change |= template.is_none() || managed.contains(url.trim_start_matches("file://"));
            }
            found.extend(template);
        }
    }
    let mut context = given.clone();
    for key in ["defaults", "context"] {
        context.extend(get(key).and_then(Value::as_map).into_iter().flatten());
    }
    let found = found.into_iter().map(|template| Template { context: context.clone(), ..template }).collect();
    Ok(Templates { found, may_change })
}
