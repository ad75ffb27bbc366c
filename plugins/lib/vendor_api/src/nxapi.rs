//! Cisco's NX-API, in its JSON-RPC form. It needs `needs(http)`.

use cli::{Platform, Verdict};
use netconfig::{Refusal, bytes};
use proxyhost_sdk::prelude::*;

/// The device's replies, errors included, each with its `command` added. `method` is `cli` or `cli_ascii`.
pub fn rpc(commands: &[impl AsRef<str>], method: &str) -> Result<Vec<Value>> {
    rpc_by(http::post("ins").timeout(crate::api_timeout()?), commands, method)
}

fn rpc_by(request: http::Request, commands: &[impl AsRef<str>], method: &str) -> Result<Vec<Value>> {
    if commands.is_empty() {
        return Ok(Vec::new());
    }
    let call = |(command, id): (&str, u32)| {
        let params = map! { "cmd" => command, "version" => 1 };
        map! { "jsonrpc" => "2.0", "method" => method, "params" => params, "id" => id }
    };
    let calls: Value = commands.iter().map(AsRef::as_ref).zip(1..).map(call).collect();
    let request = request.json(calls).header("Content-Type", "application/json-rpc");
    let replies = Vec::<Map>::from_value(crate::json_rpc_reply(request.send()?)?)
        .map_err(|error| Error::execution(format!("NX-API's reply {error}")))?;
    let failed = replies.iter().any(|reply| reply.contains("error"));
    if !failed && (replies.len() != commands.len() || !replies.iter().all(|reply| reply.contains("result"))) {
        return Err(Error::execution("NX-API did not give one result for each command"));
    }
    let named = |(mut reply, place): (Map, usize)| {
        let id = reply.read::<usize>("id").ok().flatten().unwrap_or(place);
        reply.insert("command", commands.get(id.wrapping_sub(1)).map(AsRef::as_ref));
        reply.into()
    };
    Ok(replies.into_iter().zip(1..).map(named).collect())
}

/// Each command's `result`, which is nil if it printed nothing. The first rejection is the error.
pub fn results(commands: &[impl AsRef<str>], method: &str) -> Result<Vec<Value>> {
    rpc(commands, method)?.into_iter().map(result).collect()
}

/// What one command gives, within a time that takes the place of the device's `timeout`.
pub fn content_within(command: &str, method: &str, timeout: Duration) -> Result<Value> {
    let reply = rpc_by(http::post("ins").timeout(timeout), &[command], method)?.pop();
    Ok(content(result(reply.unwrap_or_default())?))
}

fn result(reply: Value) -> Result<Value> {
    let mut reply = Map::from_value(reply)?;
    let Some(error) = reply.remove("error") else { return reply.take("result") };
    let command: Value = reply.take("command")?;
    let said = error.descend(["data", "msg"]).or(error.get("message")).unwrap_or(&error).to_string();
    Err(Error::execution(format!("The command \"{command}\" raised the error \"{}\".", said.trim())))
}

/// What a result holds: text for `cli_ascii`, data for `cli`, and nil if nothing.
pub fn content(result: Value) -> Value {
    let mut result = result.into_map().unwrap_or_default();
    result.remove("body").or_else(|| result.remove("msg")).unwrap_or_default()
}

pub fn json(command: &str) -> Result<Value> {
    Ok(content(results(&[command], "cli")?.pop().unwrap_or_default()))
}

pub fn text(command: &str) -> Result<String> {
    let output = content(results(&[command], "cli_ascii")?.pop().unwrap_or_default());
    Ok(Option::from_value(output)?.unwrap_or_default())
}

/// What became of some lines of config.
#[derive(Default)]
pub struct Configured {
    /// What the switch said to the lines that it took.
    pub remarks: Vec<String>,
    /// The first line that it did not take. Those before it stay applied, and those after it may be.
    pub refusal: Option<Refusal>,
}

/// Applies lines. Some complaints come as the text of a successful result, and `platform` knows those.
pub fn apply(lines: &[impl AsRef<str>], platform: &Platform) -> Result<Configured> {
    if let Some(at) = lines.iter().position(|line| bytes::has_strays(line.as_ref())) {
        return Err(Error::invocation(format!("line {} is not UTF-8, which NX-API cannot carry", at + 1)));
    }
    let mut configured = Configured::default();
    for (place, reply) in rpc(lines, "cli")?.into_iter().enumerate() {
        let id =
            reply.get("id").and_then(Value::as_i64).and_then(|id| usize::try_from(id).ok()?.checked_sub(1));
        let error = reply.get("error");
        let said = match error {
            Some(error) => error.descend(["data", "msg"]).or(error.get("message")).or(Some(error)),
            None => reply.descend(["result", "msg"]).or(reply.descend(["result", "body"])),
        };
        let said = said.filter(|said| said.is_truthy()).map(Value::to_string).unwrap_or_default();
        if error.is_some() || platform.judge(&said)? == Verdict::Rejected {
            let at = id.unwrap_or(place);
            configured.refusal = Some(platform.refusal(at, lines.get(at).map_or("", AsRef::as_ref), said)?);
            break;
        }
        if !said.trim().is_empty() {
            configured.remarks.push(said);
        }
    }
    Ok(configured)
}

/// As [`apply`], where a refusal is an error. It gives what the switch said.
pub fn configure(lines: &[impl AsRef<str>]) -> Result<Vec<String>> {
    let configured = apply(lines, &Platform::find("cisco_nxos", &Map::new())?)?;
    let Some(refusal) = configured.refusal else { return Ok(configured.remarks) };
    let (command, said) = (lines.get(refusal.at).map_or("", AsRef::as_ref), refusal.answer.trim());
    Err(Error::execution(format!("The command \"{command}\" raised the error \"{said}\".")))
}

/// Saves the running config, and gives what the switch said. A result without any text is its word of success too.
pub fn save(platform: &Platform) -> Result<String> {
    let said = text(&platform.save)?;
    if !said.trim().is_empty() {
        platform.check_saved(&said)?;
    }
    Ok(said)
}
