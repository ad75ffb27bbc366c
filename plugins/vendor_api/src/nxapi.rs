//! Cisco's NX-API, in its JSON-RPC form. It needs `needs(http)`.

use proxyhost_sdk::prelude::*;

/// The device's replies, errors included, each with its `command` added. `method` is `cli` or `cli_ascii`.
pub fn rpc(commands: &[impl AsRef<str>], method: &str) -> Result<Vec<Value>> {
    if commands.is_empty() {
        return Ok(Vec::new());
    }
    let call = |(command, id): (&str, u32)| {
        let params = map! { "cmd" => command, "version" => 1 };
        map! { "jsonrpc" => "2.0", "method" => method, "params" => params, "id" => id }
    };
    let calls: Value = commands.iter().map(AsRef::as_ref).zip(1..).map(call).collect();
    let request = http::post("ins").json(calls).header("Content-Type", "application/json-rpc");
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
    let result = |reply: Value| {
        let mut reply = Map::from_value(reply)?;
        let Some(error) = reply.remove("error") else { return reply.take("result") };
        let command: Value = reply.take("command")?;
        let said = error.descend(["data", "msg"]).or(error.get("message")).unwrap_or(&error).to_string();
        Err(Error::execution(format!("The command \"{command}\" raised the error \"{}\".", said.trim())))
    };
    rpc(commands, method)?.into_iter().map(result).collect()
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

/// Applies lines. There is no candidate: those before a rejected one stay applied.
pub fn configure(lines: &[impl AsRef<str>]) -> Result<Vec<Value>> {
    results(lines, "cli")
}
