//! The commit that waits to be confirmed. A server does not say whether there is one, so ours is recorded.

use proxyhost_sdk::prelude::*;
use vendor_api::netconf::staged::hash;
use vendor_api::netconf::{Client, Commit};

use crate::snapshot::{RUNNING, pending_diff, snapshot};

/// A server has one waiting commit at most, so a fixed name lets any later session confirm it.
pub const PERSIST: &str = "proxyhost";
pub const CAN_PERSIST: &str = ":confirmed-commit:1.1";
const RECORD: &str = "timer";
/// Servers round the wait up to minutes, or look at their timers late.
const GRACE: Duration = Duration::from_secs(120);
/// How long a server may take to undo a commit once its session has ended.
const UNDO_TIME: Duration = Duration::from_secs(10);

struct Timer {
    /// In seconds since 1970.
    due: u64,
    /// The hash of the running configuration that the commit made.
    running: String,
}

impl Timer {
    fn read() -> Result<Option<Self>> {
        let Some(mut record) = salt::call("deferred.get", Args::new([RECORD]))?.into_map() else {
            return Ok(None);
        };
        Ok(Some(Self { due: record.take("due")?, running: record.take("running")? }))
    }

    fn is_in_effect(&self, client: &mut Client) -> Result<bool> {
        Ok(hash([snapshot(client, RUNNING)?.as_str()]) == self.running)
    }
}

/// Follows every commit, whose verdict a failure here must not change.
pub fn record(client: &mut Client, wait: Option<Duration>, running: &str) {
    let recorded = match wait {
        Some(wait) => {
            let due = time::now().saturating_add(wait).as_secs();
            let timer = map! { "due" => due, "running" => hash([running]) };
            salt::call("deferred.keep", Args::new([Value::from(RECORD), timer.into()]))
        }
        None => salt::call("deferred.cancel", Args::new([RECORD])),
    };
    if let Err(error) = recorded {
        client.warn(format!("The commit could not be recorded: {error}"));
    }
}

fn forget(client: &mut Client) {
    record(client, None, "");
}

pub fn is_waiting(client: &mut Client) -> Result<bool> {
    match Timer::read()? {
        Some(timer) if time::now().saturating_sub(GRACE).as_secs() <= timer.due => timer.is_in_effect(client),
        _ => Ok(false),
    }
}

/// Servers refuse locks while a commit waits, so other edits are looked for instead.
pub fn confirm(client: &mut Client) -> Result<()> {
    client.revive()?;
    if !pending_diff(client)?.is_empty() {
        return Err(Error::execution("the candidate holds uncommitted edits, which this would commit"));
    }
    let persist_id = client.has(CAN_PERSIST).then(|| PERSIST.into());
    // Without a name to look for, the server would take this as an empty commit, and agree.
    if persist_id.is_none()
        && let Some(timer) = Timer::read()?
        && !timer.is_in_effect(client)?
    {
        return Err(Error::execution("the commit is no longer waiting: it has been undone or overwritten"));
    }
    client.commit(&Commit { persist_id, ..Commit::default() })?;
    forget(client);
    Ok(())
}

pub fn cancel(client: &mut Client) -> Result<()> {
    client.revive()?;
    if client.has(CAN_PERSIST) {
        let request = format!("<cancel-commit><persist-id>{PERSIST}</persist-id></cancel-commit>");
        client.apply("cancellation", &request)?;
        forget(client);
        return Ok(());
    }
    let Some(timer) = Timer::read()? else {
        return Err(Error::execution("no commit of this proxy's is waiting"));
    };
    // Before 1.1 the only way is to end the session that made the commit.
    client.close();
    client.revive()?;
    let deadline = time::monotonic() + UNDO_TIME;
    while timer.is_in_effect(client)? {
        if time::monotonic() > deadline {
            return Err(Error::execution(
                "the server did not undo the commit when the session ended; it will when the time is up",
            ));
        }
        time::sleep(Duration::from_millis(500))?;
    }
    Ok(())
}
