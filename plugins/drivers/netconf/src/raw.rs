//! An operation that the user wrote. Those that use the candidate are followed, so that a commit in a later job
//! has what was staged for it.

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::xml::Element;
use vendor_api::netconf::reply::ChangeError;
use vendor_api::netconf::staged::Staged;
use vendor_api::netconf::{CANDIDATE, Client};

use crate::push::read_back;
use crate::snapshot::{RUNNING, pending_diff, snapshot};
use crate::{no_dry_run, timer};

/// RFC 6241's default for a confirmed commit.
const CONFIRM_TIMEOUT: u64 = 600;

pub fn send(client: &mut Client, operation: &str, timeout: Option<Duration>, dry: bool) -> Result<Element> {
    let request = parse(operation)?;
    let name = request.name.as_str();
    if name == "get" || name.starts_with("get-") {
        client.revive()?;
        client.timeout = timeout;
        if store(&request, "source") == Some(CANDIDATE) {
            Staged::show(client, pending_diff)?;
        }
        return client.rpc(operation);
    }
    if dry {
        return Err(no_dry_run(&format!("<{name}>")));
    }
    let mut staged = Staged::begin(client, pending_diff)?;
    client.timeout = timeout;
    // It may begin something that lasts as long as the session, such as a confirmed commit.
    client.keep_session();
    let outcome = write(client, &mut staged, &request, operation);
    client.remember_locks()?;
    outcome
}

fn parse(operation: &str) -> Result<Element> {
    xml::parse(operation).map_err(|error| Error::invocation(format!("the operation is not valid: {error}")))
}

/// The datastore that an operation names as its `source` or `target`.
fn store<'a>(request: &'a Element, role: &str) -> Option<&'a str> {
    match request.text_at("datastore") {
        // As RFC 8526 has it: ds:candidate.
        Some(identity) => identity.rsplit(':').next(),
        None => Some(&request.child(role)?.children.first()?.name),
    }
}

fn write(client: &mut Client, staged: &mut Staged, request: &Element, operation: &str) -> Result<Element> {
    let name = request.name.as_str();
    if let Some(answer) = staged.send_by_hand(client, name, operation)? {
        return Ok(answer);
    }
    let has_candidate = client.has(":candidate");
    match (name, store(request, "target")) {
        ("edit-config" | "edit-data" | "copy-config", Some(CANDIDATE)) | ("load-configuration", _)
            if has_candidate =>
        {
            staged.add(client, name, operation.into(), |_| Ok(()))
        }
        ("edit-config" | "edit-data" | "copy-config" | "delete-config", _) => {
            Ok(client.apply("edit", operation)?)
        }
        ("commit" | "commit-configuration", _) if request.child("check").is_none() => {
            commit(client, staged, request, operation)
        }
        ("cancel-commit", _) => Ok(client.apply("cancellation", operation)?),
        ("discard-changes", _) => {
            let answer = client.rpc(operation)?;
            finish(client, staged)?;
            Ok(answer)
        }
        ("lock", Some(store)) => {
            let answer = client.rpc(operation)?;
            client.note_lock(store, true);
            Ok(answer)
        }
        ("unlock", Some(store)) => {
            if store == CANDIDATE && (staged.is_locked() || client.holds(CANDIDATE)) {
                staged.give_up("the candidate was unlocked before the commit")?;
            }
            let answer = client.rpc(operation)?;
            client.note_lock(store, false);
            Ok(answer)
        }
        ("close-session", _) => {
            let answer = client.rpc(operation)?;
            client.close();
            Ok(answer)
        }
        _ => {
            if name == "commit-configuration" || store(request, "source") == Some(CANDIDATE) {
                staged.restore(client)?;
            }
            client.rpc(operation)
        }
    }
}

fn commit(client: &mut Client, staged: &mut Staged, request: &Element, operation: &str) -> Result<Element> {
    let changes = !staged.restore_to_commit(client)?.is_empty();
    // With lost work, the only thing left for a commit to do is to confirm an earlier one.
    if let Err(lost) = staged.check_not_dropped() {
        if request.child("persist-id").is_none() && !timer::is_waiting(client)? {
            return Err(lost);
        }
        client.warn(lost.message);
    }
    let before = snapshot(client, RUNNING)?;
    let answer = match client.apply("commit", operation) {
        Err(ChangeError::Unsure(error)) => {
            if let Err(failure) =
                staged.give_up("their commit got no clear answer, and may have taken effect")
            {
                client.warn(failure.message);
            }
            return Err(error);
        }
        // After a refusal the edits stay in the candidate, to be mended or discarded.
        answer => answer?,
    };
    let running = if changes { read_back(client, &before)? } else { before };
    timer::record(client, confirm_timeout(request), &running);
    if let Err(error) = finish(client, staged) {
        client.warn(format!("The record of the staged changes could not be removed: {error}"));
    }
    Ok(answer)
}

fn confirm_timeout(request: &Element) -> Option<Duration> {
    request.child("confirmed")?;
    let given = request.text_at("confirm-timeout").and_then(|number| number.parse::<u64>().ok());
    // Junos's own operation counts in minutes.
    let unit = if request.name == "commit" { 1 } else { 60 };
    Some(Duration::from_secs(given.map_or(CONFIRM_TIMEOUT, |number| number.saturating_mul(unit))))
}

/// Ends the staged work, and a lock that was taken only to send it again.
fn finish(client: &mut Client, staged: &mut Staged) -> Result<()> {
    if staged.has_work() && !staged.is_locked() {
        client.unlock(CANDIDATE)?;
    }
    staged.clear()
}
