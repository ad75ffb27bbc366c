//! Changes on Junos, under a lock on the candidate. Junos drops a locked candidate's edits with the session.

use proxyhost_sdk::prelude::*;
use vendor_api::junos::{self, Junos};

use super::{Commit, Load, unanswered};

fn log_of(id: &str) -> String {
    format!("proxyhost commit {id}")
}

/// Without the lock nothing is discarded: the edits would be someone else's.
fn locked<T>(device: &mut Junos, work: impl FnOnce(&mut Junos) -> Result<T>) -> Result<T> {
    device.lock()?;
    let outcome = work(device);
    // If this fails, it ends the session, which has the same effect.
    _ = device.discard();
    outcome
}

/// If the last commit was made to revert: its log message, and when it does so by the router's clock.
fn unconfirmed(device: &mut Junos) -> Result<Option<(String, u64)>> {
    let reply = device.netconf.rpc("<get-commit-information/>")?;
    let found = reply.descendants("commit-history").first().and_then(|last| {
        let (_, rest) = last.text_at("comment")?.split_once("commit confirmed, rollback in ")?;
        let minutes: u64 = rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
        let made: u64 = last.child("date-time")?.attribute("seconds")?.parse().ok()?;
        let due = made.saturating_add(minutes.saturating_mul(60));
        Some((last.text_at("log").unwrap_or_default().to_owned(), due))
    });
    Ok(found)
}

fn clock(device: &mut Junos) -> Result<u64> {
    let reply = device.netconf.rpc("<get-system-uptime-information/>")?;
    let times = reply.descendants("current-time");
    let shown = times.first().and_then(|time| time.child("date-time")?.attribute("seconds")?.parse().ok());
    Ok(shown.unwrap_or_else(|| time::now().as_secs()))
}

fn send_commit(device: &mut Junos, comment: String, revert: Option<Duration>) -> Result<()> {
    let confirm_minutes = revert.map(|delay| delay.as_secs().div_ceil(60).try_into().unwrap_or(u32::MAX));
    let commit = junos::Commit { comment: Some(comment), confirm_minutes, ..Default::default() };
    device.commit(&commit).map(drop).map_err(unanswered)
}

/// Gives the diff. Without a `commit`, the candidate is only compared and discarded.
pub fn change(device: &mut Junos, loads: &[Load], commit: Option<&Commit>) -> Result<String> {
    locked(device, |device| {
        for load in loads.iter().filter(|load| !load.text.trim().is_empty()) {
            // `replace` is a merge that honours `replace:` tags.
            device.load(&load.text, None, if load.replace { "override" } else { "replace" })?;
        }
        let diff = device.diff(0)?.trim().to_owned();
        if let Some(commit) = commit.filter(|_| !diff.is_empty()) {
            if let Some((log, due)) = unconfirmed(device)?
                && due > clock(device)?
            {
                let why = "is waiting to be confirmed, and any other commit would confirm it";
                return Err(Error::execution(format!("Nothing was changed: the last commit ({log}) {why}")));
            }
            send_commit(device, log_of(commit.id), commit.revert)?;
        }
        Ok(diff)
    })
}

pub fn confirm(device: &mut Junos, id: &str) -> Result<bool> {
    locked(device, |device| {
        if unconfirmed(device)?.is_none_or(|(log, _)| log != log_of(id)) {
            return Ok(false);
        }
        send_commit(device, format!("{} confirmed", log_of(id)), None).map(|()| true)
    })
}

pub fn rollback(device: &mut Junos) -> Result<()> {
    locked(device, |device| {
        // After a commit that reverted by itself, `rollback 1` would bring it back.
        let history = device.netconf.rpc("<get-commit-information/>")?;
        let commits = history.descendants("commit-history");
        let log =
            commits.first().and_then(|last| last.text_at("log")).filter(|log| log.starts_with(&log_of("")));
        let log =
            log.ok_or_else(|| Error::execution("The router's last commit is not one of net.load_config's"))?;
        // A confirmation is a commit of its own.
        device.rollback(if log.ends_with(" confirmed") { 2 } else { 1 })?;
        send_commit(device, "proxyhost rollback".into(), None)
    })
}
