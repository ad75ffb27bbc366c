//! The steps behind each kind of run.

use std::collections::HashSet;

use proxyhost_builtins::rendering::mark;
use proxyhost_builtins::{rendering, setting};
use proxyhost_core::{Context, aside};
use proxyhost_options as opt;
use proxyhost_types::{Args, Error, Map, Value, map};

use crate::compile::top::{self, Matches};
use crate::compile::{self, Chunk, High, Loader};
use crate::disabled;
use crate::run::{Pace, Report, Runner, templates};
use crate::session::{COMPILE_ERROR, Halt, KEYWORDS, STATE_FAILURE, Session, flag, split};

type Answer = Result<Value, Halt>;

pub async fn run_sls(cx: &Context, mods: Value, asked: Map) -> Answer {
    if asked.contains("whitelist") {
        return Err(Error::invocation("'whitelist' is for a highstate; name the SLS files alone").into());
    }
    let refusals = disabled::refusals(cx, &split(Some(&mods)));
    if !refusals.is_empty() {
        return Err(refusals.into());
    }
    let session = Session::for_files(cx, "state.sls", asked).await?;
    let forms = match session.asked.get("sync_mods") {
        Some(Value::Bool(all)) => split(all.then(|| "all".into()).as_ref()),
        forms => split(forms),
    };
    for form in forms {
        let keywords = map! { "saltenv" => session.env() };
        cx.call(&format!("saltutil.sync_{form}"), Args { positional: Vec::new(), keywords }).await?;
    }
    let high = of_names(&session, &mods).await?;
    run_high(session, high).await
}

pub async fn run_top(cx: &Context, top_file: Option<&str>, asked: Map) -> Answer {
    if top_file.is_none() && !disabled::refusals(cx, &["highstate".into()]).is_empty() {
        let name = "Salt highstate run is disabled. To re-enable, run state.enable highstate";
        cx.set_retcode(COMPILE_ERROR);
        return Ok(map! { "name" => name, "result" => "False", "comment" => "Disabled" }.into());
    }
    let mut session = Session::for_files(cx, "state.highstate", asked).await?;
    session.opts.extend(top_file.map(|file| (opt::STATE_TOP.name, file)));
    let mut matches = top::matches(&session).await?;
    if matches.is_empty() {
        return Ok(no_states(
            cx,
            "No Top file or master_tops data matches found. Please see master log for details.",
        ));
    }
    let whitelist = split(session.asked.get("whitelist").filter(|names| names.is_truthy()));
    if !whitelist.is_empty() {
        matches.values_mut().for_each(|names| names.retain(|name| whitelist.contains(name)));
        matches.retain(|_, names| !names.is_empty());
    }
    if !matches.is_empty() && opt::AUTOLOAD_DYNAMIC_MODULES.read(&session.opts)? {
        let keywords = map! { "saltenv" => Value::from_iter(matches.keys()), "refresh" => false };
        if let Err(error) = cx.call("saltutil.sync_all", Args { positional: Vec::new(), keywords }).await {
            tracing::warn!(device = cx.id(), "Cannot sync plugins before the highstate: {error}");
        }
    }
    let high = Loader::new(&session).load(&matches).await?;
    if high.states.is_empty() {
        return Ok(no_states(cx, "No states found for this minion"));
    }
    run_high(session, high).await
}

fn no_states(cx: &Context, comment: &str) -> Value {
    cx.set_retcode(STATE_FAILURE);
    let result = map! {
        "result" => false, "comment" => comment, "name" => "No States", "changes" => Map::new(), "__run_num__" => 0,
    };
    map! { "no_|-states_|-states_|-None" => result }.into()
}

pub async fn run_high(mut session: Session, high: High) -> Answer {
    let Prepared { chunks, files, pace } = prepare(&session, high).await?;
    let mut runner = Runner::new(&mut session, files, pace);
    runner.vet(&chunks).await?;
    let report = runner.all(chunks).await;
    Ok(conclude(&session, report))
}

pub async fn run_id(cx: &Context, id: &str, mods: Value, asked: Map) -> Answer {
    let mut session = Session::for_files(cx, "state.sls_id", asked).await?;
    let Prepared { chunks, files, pace } = prepare(&session, of_names(&session, &mods).await?).await?;
    if !chunks.iter().any(|chunk| chunk.id == id) {
        let message =
            format!("No matches for ID '{id}' found in SLS '{mods}' within saltenv '{}'", session.env());
        return Err(Error::invocation(message).into());
    }
    let mut runner = Runner::new(&mut session, files, pace);
    runner.vet(&chunks).await?;
    let report = runner.one_id(chunks, id).await;
    Ok(conclude(&session, report))
}

pub async fn run_single(cx: &Context, fun: &str, name: Value, keywords: Map) -> Answer {
    let Some((state, fun)) = fun.split_once('.') else {
        cx.set_retcode(COMPILE_ERROR);
        return Ok("Invalid function passed".into());
    };
    let for_run = |key: &Value| key.as_str().is_some_and(|key| KEYWORDS.contains(&key));
    let (asked, mut low): (Map, Map) = keywords.into_iter().partition(|(key, _)| for_run(key));
    low.extend([("state", state), ("fun", fun)]);
    low.extend([("__id__", &name), ("name", &name)]);
    let chunk = Chunk::new(with_typed_slots(cx, low));
    let mut session = Session::open(cx, "state.single", asked).await?;
    session.opts.insert(opt::STATE_EVENTS.name, false);
    let mut runner = Runner::new(&mut session, Vec::new(), Pace::new(false));
    runner.vet(std::slice::from_ref(&chunk)).await?;
    let errors = crate::run::arguments::verify(cx, &chunk);
    if !errors.is_empty() {
        return Err(errors.into());
    }
    let report = runner.all(vec![chunk]).await;
    Ok(conclude(&session, report))
}

/// Slots on a command line are the operator's own. A template or a plugin may be handing on anyone's text.
pub fn with_typed_slots(cx: &Context, mut given: Map) -> Map {
    if cx.is_from_command_line() {
        given.values_mut().for_each(mark::add);
    }
    given
}

pub async fn run_file(cx: &Context, path: &str, asked: Map) -> Answer {
    let session = Session::for_files(cx, "state.template", asked).await?;
    let path = format!("{}.sls", path.strip_suffix(".sls").unwrap_or(path));
    let Ok(bytes) = tokio::fs::read(&path).await else {
        return Err(vec![format!("Specified SLS {path} on local filesystem cannot be found.")].into());
    };
    let high = Loader::new(&session).load_text(&path, rendering::decode(&path, &bytes)?).await?;
    run_high(session, high).await
}

pub async fn run_text(cx: &Context, text: String, asked: Map) -> Answer {
    let session = Session::for_files(cx, "state.template_str", asked).await?;
    let mut high = Loader::new(&session).load_text("<template-str>", text).await?;
    // Salt reports these states as belonging to no file.
    for body in high.states.values_mut() {
        if let Value::Map(body) = body
            && body.get("__sls__").and_then(Value::as_str) == Some("<template-str>")
        {
            body.remove("__sls__");
        }
    }
    run_high(session, high).await
}

async fn of_names(session: &Session, mods: &Value) -> Result<High, Halt> {
    Loader::new(session).load(&Matches::from([(session.env().to_owned(), split(Some(mods)))])).await
}

pub async fn verified(session: &Session, mods: &Value) -> Result<High, Halt> {
    let high = of_names(session, mods).await?;
    aside::enter_if(high.is_large()).await;
    compile::verify(&high.states)?;
    Ok(high)
}

pub async fn of_top(session: &Session) -> Result<High, Halt> {
    let high = Loader::new(session).load(&top::matches(session).await?).await?;
    aside::enter_if(high.is_large()).await;
    Ok(high)
}

pub async fn usage(session: &Session) -> Answer {
    let (matches, mut usage) = (top::matches(session).await?, Map::new());
    for env in session.envs().await? {
        let names = session.sls_names(&env).await?;
        let named: HashSet<_> = matches.get(&env).into_iter().flatten().collect();
        let (used, unused): (Vec<_>, Vec<_>) = names.iter().partition(|name| named.contains(name));
        let counts = map! {
            "count_all" => names.len(), "count_used" => used.len(), "count_unused" => unused.len(),
            "used" => used, "unused" => unused,
        };
        usage.insert(env, counts);
    }
    Ok(usage.into())
}

struct Prepared {
    chunks: Vec<Chunk>,
    /// The names of the files that they may require.
    files: Vec<String>,
    pace: Pace,
}

async fn prepare(session: &Session, mut high: High) -> Result<Prepared, Halt> {
    match session.asked.get("exclude") {
        Some(Value::List(items)) => high.exclude.extend_from_slice(items),
        names => {
            high.exclude.extend(split(names.filter(|names| names.is_truthy())).into_iter().map(Value::from))
        }
    }
    let mut pace = Pace::new(high.is_large());
    pace.before_all().await;
    let files = std::mem::take(&mut high.files);
    let doubted = std::mem::take(&mut high.doubted);
    let chunks = compile::chunks(high, &session.opts)?;
    templates::check(&session.opts, &chunks, &doubted)?;
    Ok(Prepared { chunks, files, pace })
}

fn conclude(session: &Session, Report { mut results, succeeded }: Report) -> Value {
    session.cx.set_retcode(if succeeded { 0 } else { STATE_FAILURE });
    if flag(&session.asked, "terse") || setting(&session.cx, opt::STATE_DATA.name).as_str() == Some("terse") {
        let is = |result: &Value, key| result.get(key).is_some_and(Value::is_truthy);
        results.retain(|_, result| !is(result, "result") || is(result, "changes"));
    }
    results.into()
}
