//! Work that the host keeps on disk for us, and hands back to `net.run_deferred` until we cancel it.

use proxyhost_sdk::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    /// `commit_in` and `commit_at`.
    Commit,
    /// `revert_in` and `revert_at`.
    Revert,
    /// It stands for as long as a push does, and so outlives only one that is cut off.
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

    /// The names of the tasks of this kind, oldest first.
    pub fn pending(self) -> Result<Vec<String>> {
        Ok(names()?.into_iter().filter(|name| name.starts_with(self.prefix())).collect())
    }
}

pub fn names() -> Result<Vec<String>> {
    Ok(Map::from_value(salt::call("deferred.list", Args::default())?)?.keys().map(Value::to_string).collect())
}

/// False if no host is running that could do it later.
pub fn save(name: &str, delay: Duration, data: Map) -> Result<bool> {
    let args = [name.into(), "net.run_deferred".into(), delay.as_secs_f64().into(), Value::Map(data)];
    Ok(salt::call("deferred.save", Args::new(args))?.is_truthy())
}

pub fn data(name: &str) -> Result<Option<Map>> {
    Ok(salt::call("deferred.get", Args::new([name]))?.into_map())
}

pub fn cancel(name: &str) -> Result<bool> {
    Ok(names()?.iter().any(|known| known == name)
        && salt::call("deferred.cancel", Args::new([name]))?.is_truthy())
}

pub fn no_host(what: &str) -> Error {
    Error::invocation(format!("Nothing was changed: only a running host (proxyhost run) can {what} later"))
}
