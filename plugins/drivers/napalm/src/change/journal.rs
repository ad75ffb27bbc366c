//! What the host keeps on disk for this device. A task is handed back to `net.run_deferred` until we cancel it.

use proxyhost_sdk::prelude::*;

const RUN: &str = "net.run_deferred";
/// What `net.rollback` undoes.
pub const LAST: &str = "last";

#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    /// `commit_in` and `commit_at`.
    Commit,
    /// `revert_in` and `revert_at`.
    Revert,
    /// It stands for as long as a push or an undo does, and so outlives only one that is cut off.
    Undo,
}

impl Task {
    fn prefix(self) -> &'static str {
        match self {
            Self::Commit => "commit_",
            Self::Revert => "revert_",
            Self::Undo => "undo_",
        }
    }

    pub fn name(self, id: &str) -> String {
        format!("{}{id}", self.prefix())
    }

    /// The task and the commit id in a name.
    pub fn of(name: &str) -> Option<(Self, &str)> {
        let tasks = [Self::Commit, Self::Revert, Self::Undo];
        tasks.into_iter().find_map(|task| Some((task, name.strip_prefix(task.prefix())?)))
    }

    /// The commit ids of the tasks of this kind, oldest first.
    pub fn pending(self) -> Result<Vec<String>> {
        Ok(names()?.iter().filter_map(|name| name.strip_prefix(self.prefix())).map(str::to_owned).collect())
    }
}

fn call(function: &str, args: impl IntoIterator<Item = Value>) -> Result<Value> {
    salt::call(&format!("deferred.{function}"), Args::new(args))
}

pub fn names() -> Result<Vec<String>> {
    Ok(Map::from_value(call("list", [])?)?.keys().map(Value::to_string).collect())
}

/// Keeps other ids and processes from changing the device until this job's call ends.
pub fn lock() -> Result<()> {
    call("lock", []).map(drop)
}

/// Whether a host is running that can do something later.
pub fn is_lasting() -> Result<bool> {
    Ok(call("lasting", [])?.is_truthy())
}

/// False if no host is running that could do it later.
pub fn schedule(name: &str, delay: Duration, data: Map) -> Result<bool> {
    Ok(call("save", [name.into(), RUN.into(), delay.as_secs_f64().into(), data.into()])?.is_truthy())
}

/// The task is carried out if this call ends, in whatever way, without cancelling it.
pub fn guard(name: &str, data: Map) -> Result<()> {
    call("guard", [name.into(), RUN.into(), data.into()]).map(drop)
}

pub fn keep(name: &str, data: Map) -> Result<()> {
    call("keep", [name.into(), data.into()]).map(drop)
}

pub fn read(name: &str) -> Result<Option<Map>> {
    Ok(call("get", [name.into()])?.into_map())
}

pub fn cancel(name: &str) -> Result<bool> {
    let is_name = name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    Ok(is_name && call("cancel", [name.into()])?.is_truthy())
}

/// A line about each task that has been saved for some other device, or for one that is not known.
pub fn held() -> Result<Vec<String>> {
    let line = |(name, why): (&Value, &Value)| format!("The saved napalm.{name} is not carried out: {why}");
    Ok(Map::from_value(call("held", [])?)?.iter().map(line).collect())
}

/// What a job that only reads has to say about saved work. Empty if nothing.
pub fn unfinished() -> Result<String> {
    let line = |id: String| {
        format!(
            "Commit #{id} is being made or was cut off, so the config may hold part of it. The next push undoes that."
        )
    };
    Ok(Task::Undo.pending()?.into_iter().map(line).chain(held()?).collect::<Vec<_>>().join("\n"))
}

/// A text's FNV-1a hash, which stays the same from one release to the next.
pub fn fingerprint(text: &str) -> String {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", text.bytes().fold(0xcbf2_9ce4_8422_2325, step))
}

pub fn no_host(what: &str) -> Error {
    Error::invocation(format!("Nothing was changed: only a running host (proxyhost run) can {what} later"))
}
