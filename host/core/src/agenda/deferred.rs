//! Calls that a plugin saves for later. Each is an entry of the saved schedule, with its data in a file of
//! its own: data may be large or secret, and the schedule is shown to anyone who lists it.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use proxyhost_types::{Error, Map, Result, Value, list, map, msgpack};

use super::{Timed, section};
use crate::catalog::Loaded;
use crate::function::Function;
use crate::{Context, Device, Fleet, store};

const PREFIX: &str = "__deferred.";
const FORMAT: i64 = 1;
const MAX_CALLS: usize = 64;
const MAX_NAME: usize = 64;

pub(super) fn is_deferred(name: &str) -> bool {
    name.starts_with(PREFIX)
}

/// Whether the function still belongs to the plugin that deferred it. Any other by that name, a built-in
/// above all, would run with rights that the plugin never had. The call waits for its plugin to come back.
pub(super) fn is_still_own(fleet: &Arc<Fleet>, device: &Arc<Device>, name: &str, function: &str) -> bool {
    let owner = name.strip_prefix(PREFIX).and_then(|rest| rest.rsplit_once('.')).map(|(plugin, _)| plugin);
    let found =
        Context::new(fleet.clone(), device.clone(), None, device.stop.clone()).resolve("module", function);
    matches!(found, Ok(Function::Plugin(plugin, _)) if Some(plugin.name.as_str()) == owner)
}

impl Device {
    pub(super) fn has_edit(&self, name: &str) -> bool {
        section(&self.agenda.lock().edits, Timed::Schedule).get(name).is_some_and(|entry| !entry.is_nil())
    }
}

impl Context {
    fn deferring_plugin(&self) -> Result<&Loaded> {
        self.check_attached("defer a call")?;
        let plugin = self.sandbox.as_ref().map(|sandbox| &*sandbox.plugin);
        plugin.ok_or_else(|| {
            Error::invocation("only a plugin has deferred calls; see schedule.list show_all=True")
        })
    }

    /// The name of the entry, and the file of its data.
    fn deferred_place(&self, name: &str) -> Result<(String, PathBuf)> {
        let plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
        if name.is_empty() || name.len() > MAX_NAME || !name.chars().all(plain) {
            return Err(Error::invocation(format!("a name is 1 to {MAX_NAME} letters, digits, '_' and '-'")));
        }
        let full = format!("{}.{name}", self.deferring_plugin()?.name);
        let file = self.saved_path(Timed::Schedule).with_file_name("deferred").join(format!("{full}.p"));
        Ok((format!("{PREFIX}{full}"), file))
    }

    /// The calling plugin's calls, oldest first: each name with its time.
    pub fn deferred_calls(&self) -> Result<Map> {
        let prefix = format!("{PREFIX}{}.", self.deferring_plugin()?.name);
        let edits = section(&self.device.agenda.lock().edits, Timed::Schedule);
        let own = edits.iter().filter_map(|(name, entry)| {
            let name = name.as_str()?.strip_prefix(&prefix).filter(|name| !name.contains('.'))?;
            Some((name, entry.get("due")?))
        });
        Ok(own.collect())
    }

    /// Has `function(name)` called from `due` on, until it is cancelled. False, with nothing saved, if this
    /// process ends with its job and so could not keep the promise.
    pub async fn defer(&self, name: &str, function: &str, due: Timestamp, data: Value) -> Result<bool> {
        let ((key, file), plugin) = (self.deferred_place(name)?, self.deferring_plugin()?);
        if plugin.export("module", function).is_none() {
            return Err(Error::denied(format!("plugin {} may only defer its own functions", plugin.name)));
        }
        let calls = self.deferred_calls()?;
        if calls.len() >= MAX_CALLS && !calls.contains(name) {
            return Err(Error::denied(format!(
                "plugin {} already has {MAX_CALLS} deferred calls",
                plugin.name
            )));
        }
        if !self.fleet.lasting {
            return Ok(false);
        }
        let entry = map! { "function" => function, "args" => list![name], "due" => due.to_string() };
        let bytes = msgpack::encode_map(&map! { "format" => FORMAT, "data" => data });
        let cx = self.clone();
        // In a task of its own, so that killing the job cannot leave the files and the memory at odds.
        let save = tokio::spawn(async move {
            store::on_file(file, move |path| store::write_private(path, &bytes, true)).await?;
            cx.set_entry(Timed::Schedule, &key, Some(entry.into()), true).await
        });
        save.await.map_err(Error::exception)?.map(|()| true)
    }

    /// What was saved with a call; `None` if there is no such call.
    pub async fn deferred_data(&self, name: &str) -> Result<Option<Value>> {
        let (key, file) = self.deferred_place(name)?;
        if !self.device.has_edit(&key) {
            return Ok(None);
        }
        let read = store::on_file(file, |path| {
            let stored = msgpack::decode(&std::fs::read(path)?).ok().and_then(Value::into_map);
            let stored = stored.filter(|stored| stored.get("format").and_then(Value::as_i64) == Some(FORMAT));
            let data = stored.and_then(|mut stored| stored.remove("data"));
            data.ok_or_else(|| std::io::Error::other("it is damaged, or from a later release"))
        });
        read.await.map(Some)
    }

    /// False if there was no such call.
    pub async fn cancel_deferred(&self, name: &str) -> Result<bool> {
        let (key, file) = self.deferred_place(name)?;
        if !self.device.has_edit(&key) {
            return Ok(false);
        }
        let cx = self.clone();
        let cancel = tokio::spawn(async move {
            cx.set_entry(Timed::Schedule, &key, None, true).await?;
            // Without its entry, a file that stays is never read.
            _ = store::on_file(file, |path| std::fs::remove_file(path)).await;
            Ok(true)
        });
        cancel.await.map_err(Error::exception)?
    }
}
