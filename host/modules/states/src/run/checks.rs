//! `onlyif`, `unless`, `creates` and `check_cmd`. Their commands run wherever `cmd.run` does.

use proxyhost_builtins::rendering::mark;
use proxyhost_core::Context;
use proxyhost_types::{Args, Code, Error, FromValue, Kind, Map, Result, Value, map};

use super::slots;
use crate::compile::Chunk;
use crate::outcome::call;
use crate::place::Place;

/// Arguments of a state that also apply to the commands of its conditions.
pub const CHECK_OPTIONS: [&str; 7] =
    ["cwd", "runas", "env", "prepend_path", "timeout", "success_retcodes", "shell"];

/// The state's result, if its conditions say that it need not run.
pub async fn before(cx: &Context, chunk: &Chunk) -> Result<Option<Map>> {
    let (mut skip, mut comments) = (false, Vec::new());
    for key in ["onlyif", "unless"] {
        let conditions = Vec::<Value>::from_value(chunk.written(key).cloned().unwrap_or_default())?;
        if conditions.is_empty() {
            continue;
        }
        let holds = all_hold(cx, chunk, key, conditions).await.map_err(|error| error.context(key))?;
        skip |= holds == (key == "unless");
        comments.push(format!("{key} condition is {holds}"));
    }
    if let Some(paths) = chunk.low.read::<Vec<String>>("creates")? {
        let exist = all_exist(cx, chunk, &paths).await?;
        skip |= exist;
        comments.push(match chunk.low.get("creates") {
            _ if !exist => "Creates files not found".into(),
            Some(Value::Str(path)) => format!("{path} exists"),
            _ => "All files in creates exist".into(),
        });
    }
    if !skip {
        return Ok(None);
    }
    let comment = comments.join("\n");
    Ok(Some(map! { "result" => true, "changes" => Map::new(), "comment" => comment, "skip_watch" => true }))
}

/// Lets `check_cmd` decide the result.
pub async fn after(cx: &Context, chunk: &Chunk, result: &mut Map) -> Result<()> {
    for command in chunk.low.read::<Vec<String>>("check_cmd")?.unwrap_or_default() {
        let passed = succeeds(cx, command, Map::new()).await?;
        let verdict = if passed { "succeeded" } else { "failed" };
        result.extend(
            map! { "result" => passed, "comment" => format!("check_cmd determined the state {verdict}") },
        );
        if !passed {
            break;
        }
    }
    Ok(())
}

async fn all_hold(cx: &Context, chunk: &Chunk, key: &str, conditions: Vec<Value>) -> Result<bool> {
    let excluded: Vec<String> = chunk.low.read("cmd_opts_exclude")?.unwrap_or_default();
    let options = CHECK_OPTIONS.into_iter().filter(|option| !excluded.iter().any(|name| name == option));
    let options: Map = options.filter_map(|option| Some((option, chunk.low.get(option)?))).collect();
    for condition in conditions {
        let holds = match condition {
            Value::Bool(holds) => holds,
            Value::Map(function) => function_holds(cx, chunk, function).await?,
            Value::Str(command) => match succeeds(cx, mark::plain(&command).into(), options.clone()).await {
                // As in Salt, a command that cannot start, say for want of its `cwd`, keeps the state from running.
                Err(error) if error.code == Code::Execution => key == "unless",
                other => other?,
            },
            _ => return Err(Error::invocation("a condition is a command, or a mapping with 'fun'")),
        };
        if !holds {
            return Ok(false);
        }
    }
    Ok(true)
}

async fn succeeds(cx: &Context, command: String, mut options: Map) -> Result<bool> {
    options.extend([("ignore_retcode", true), ("python_shell", true)]);
    Ok(call(cx, "cmd.retcode", command, options).await? == Value::Int(0))
}

async fn function_holds(cx: &Context, chunk: &Chunk, mut keywords: Map) -> Result<bool> {
    for argument in keywords.values_mut() {
        slots::fill(cx, argument).await?;
    }
    let function = keywords.remove("fun").ok_or_else(|| Error::invocation("no `fun` argument"))?;
    let positional = Vec::from_value(keywords.remove("args").unwrap_or_default())?;
    let path = Option::<String>::from_value(keywords.remove("get_return").unwrap_or_default())?;
    if lacks_place(cx, &function.to_string(), &positional, &keywords) {
        let place = Place::of_state(cx, chunk)?.map_or_else(|| Place::choose(cx, None), Ok)?;
        keywords.insert("on_proxy", place == Place::Proxy);
    }
    cx.set_retcode(0);
    let returned = cx.call(&function.to_string(), Args { positional, keywords }).await?;
    let steps = path.iter().flat_map(|path| path.split(':'));
    Ok(cx.retcode() == 0 && returned.descend(steps).is_some_and(Value::is_truthy))
}

/// Whether this is a call of `file.file_exists` or its kin that does not say where to look.
fn lacks_place(cx: &Context, function: &str, positional: &[Value], keywords: &Map) -> bool {
    let takes_one = cx.functions().with_signature(&Kind::Module, function, |signature| {
        signature.params.iter().skip(positional.len()).any(|param| param.name == "on_proxy")
    });
    takes_one == Some(true)
        && cx.functions().is_builtin(&Kind::Module, function)
        && !keywords.contains("on_proxy")
}

/// The files are looked for where the state acts.
async fn all_exist(cx: &Context, chunk: &Chunk, paths: &[String]) -> Result<bool> {
    let of_state = Place::of_state(cx, chunk)?;
    for path in paths {
        let exists = match of_state {
            #[cfg(unix)]
            Some(place) => crate::file::exists(cx, place, path).await?,
            None if Place::of_commands(cx) == Place::Device => {
                let test = format!("test -e {}", shlex::try_quote(path).map_err(Error::invocation)?);
                succeeds(cx, test, Map::new()).await?
            }
            _ => tokio::fs::metadata(path).await.is_ok(),
        };
        if !exists {
            return Ok(false);
        }
    }
    Ok(true)
}
