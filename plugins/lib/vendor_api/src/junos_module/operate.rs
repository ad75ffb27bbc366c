//! Operational commands and RPCs.

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::xml::Element;

use super::load::Ignored;
use super::output::{Output, contents};
use super::{change, finish, message, quoting, timeout, within};
use crate::job::{dry_run, no_dry_run, pop, refuse_rest};
use crate::junos::{Junos, checked_format, command_only_reads, request, rpc_only_reads, shaped};
use crate::netconf::reply::ChangeError;

pub fn cli(junos: &mut Junos, command: Option<String>, mut kwargs: Map) -> Result<Map> {
    let format = pop(&mut kwargs, "format")?.filter(|it: &String| !it.is_empty()).unwrap_or("text".into());
    let dest = pop(&mut kwargs, "dest")?;
    let (wait, is_dry) = (timeout(&mut kwargs)?, dry_run(&mut kwargs)?);
    refuse_rest(kwargs)?;
    let Some(command) = command else {
        return finish(junos, Err(Error::invocation("Please provide the CLI command to be executed.")));
    };
    if is_dry && !command_only_reads(&command) {
        return Err(no_dry_run("this command"));
    }
    let outcome = Output::open(dest, is_dry).and_then(|file| {
        let reply = within(junos, wait).and_then(|junos| junos.command(&command, checked_format(&format)?));
        let reply = reply.map_err(quoting("Execution failed due to"))?;
        file.write(junos, || contents(&reply, &format))?;
        shaped(&reply, &format).map(message)
    });
    finish(junos, outcome)
}

pub fn rpc(junos: &mut Junos, cmd: Option<String>, dest: Option<String>, mut kwargs: Map) -> Result<Map> {
    let Some(cmd) = cmd else {
        return finish(junos, Err(Error::invocation("Please provide the rpc to execute.")));
    };
    let (format, wait) = (pop(&mut kwargs, "format")?.unwrap_or("xml".to_owned()), timeout(&mut kwargs)?);
    let ignored = Ignored::read(&mut kwargs)?;
    let cmd = cmd.replace('_', "-");
    // Some RPCs, such as get-probe-results, take the name of a test.
    let names_test = rpc_only_reads(&cmd) && kwargs.get("test").and_then(Value::as_str).is_some();
    let is_dry = if names_test { state::is_dry_run() } else { dry_run(&mut kwargs)? };
    if is_dry && !rpc_only_reads(&cmd) {
        return Err(no_dry_run(&cmd));
    }
    let outcome = Output::open(dest, is_dry).and_then(|file| {
        let reply = any_rpc(junos, &cmd, &format, kwargs, wait, &ignored);
        let reply = reply.map_err(|error| error.reword(quoting("RPC execution failed due to")))?;
        file.write(junos, || contents(&reply, &format))?;
        Ok(map! { "rpc_reply" => shaped(&reply, &format)? })
    });
    finish(junos, outcome)
}

pub fn ping(junos: &mut Junos, dest_ip: Option<String>, kwargs: Map) -> Result<Map> {
    let Some(host) = dest_ip else {
        return finish(junos, Err(Error::invocation("Please specify the destination ip to ping.")));
    };
    let mut options = map! { "host" => host, "count" => 5 };
    options.extend(kwargs);
    // A ping changes nothing, so it is its own dry run.
    dry_run(&mut options)?;
    let reply = within(junos, timeout(&mut options)?).and_then(|junos| junos.call("ping", "xml", options));
    finish(junos, reply.map(message).map_err(quoting("Execution failed due to")))
}

/// RPCs that use the candidate work on what `junos.load` has staged there.
fn any_rpc(
    junos: &mut Junos,
    rpc: &str,
    format: &str,
    kwargs: Map,
    wait: Option<Duration>,
    ignored: &Ignored,
) -> Result<Element, ChangeError> {
    let reads_candidate = matches!(rpc, "get-config" | "get-configuration")
        && kwargs.get("database").and_then(Value::as_str) != Some("committed");
    let only_checks = kwargs.get("check").is_some_and(Value::is_truthy);
    let request = request(rpc, format, kwargs)?;
    within(junos, wait)?;
    if !rpc_only_reads(rpc) {
        // It may begin something that lasts as long as the session.
        junos.netconf.keep_session();
    }
    if (rpc.ends_with("-configuration") || rpc == "edit-config")
        && !rpc_only_reads(rpc)
        && let Some(reply) = change::send_by_hand(junos, rpc, &request)?
    {
        return Ok(reply);
    }
    match rpc {
        "load-configuration" => Ok(change::raw_load(junos, request, ignored)?),
        "commit" | "commit-configuration" => change::raw_commit(junos, &request, only_checks),
        "discard-changes" => Ok(change::raw_discard(junos, &request)?),
        _ => {
            if reads_candidate {
                change::show_staged(junos)?;
            }
            Ok(junos.netconf.rpc(&request)?)
        }
    }
}
