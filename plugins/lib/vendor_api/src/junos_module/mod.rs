//! The work of Salt's `junos` module, which a junos proxy offers as `junos.*` and a napalm proxy as `napalm.junos_*`.
//!
//! Most functions return `{out, message}`, where `out` says whether they succeeded. A driver needs `netconf`, and
//! the calls `cp.hash_file`, `cp.get_file_str`, `cp.write_output`, `deferred.*`, `scp.put` and `slsutil.*`. With
//! `cp.get_argument_str`, it may also send a local file that its caller has named.

pub mod by_name;
mod change;
pub mod config;
mod database;
pub mod facts;
pub mod files;
pub mod install;
mod load;
pub mod operate;
mod output;
pub mod power;
pub mod table;

use proxyhost_sdk::prelude::*;

use crate::job::{dry_run, pop, refuse_dry_run, refuse_rest};
use crate::junos::Junos;

/// A function's return, with the device's warnings. A failure fails the job too.
pub fn finish(junos: &mut Junos, outcome: Result<Map>) -> Result<Map> {
    let succeeded = outcome.is_ok();
    if !succeeded {
        salt::set_retcode(1)?;
    }
    let mut ret = outcome.unwrap_or_else(|error| message(error.message));
    ret.insert("out", succeeded);
    let warnings = junos.netconf.take_warnings();
    if !warnings.is_empty() {
        ret.insert("warnings", warnings);
    }
    Ok(ret)
}

/// Salt's wording around an error.
fn quoting(lead: &'static str) -> impl Fn(Error) -> Error {
    move |error| Error { message: format!("{lead} \"{error}\""), ..error }
}

fn message(text: impl Into<Value>) -> Map {
    map! { "message" => text }
}

/// Salt takes the longer of its two names for the time that an RPC may take.
fn timeout(kwargs: &mut Map) -> Result<Option<Duration>> {
    Ok(pop::<Duration>(kwargs, "dev_timeout")?.max(pop(kwargs, "timeout")?))
}

/// Reads the last keywords of a function that changes nothing, and so is its own dry run. It gives the timeout.
fn options_of_read(mut kwargs: Map) -> Result<Option<Duration>> {
    dry_run(&mut kwargs)?;
    let wait = timeout(&mut kwargs)?;
    refuse_rest(kwargs).map(|()| wait)
}

/// As [`options_of_read`], for a function that changes the device and cannot preview that.
fn options_of_write(function: &str, mut kwargs: Map) -> Result<Option<Duration>> {
    refuse_dry_run(function, &mut kwargs)?;
    options_of_read(kwargs)
}

/// Starts a job, in which each RPC may take this long.
fn within(junos: &mut Junos, wait: Option<Duration>) -> Result<&mut Junos> {
    junos.netconf.revive()?;
    junos.netconf.timeout = wait.or(junos.usual_timeout);
    Ok(junos)
}
