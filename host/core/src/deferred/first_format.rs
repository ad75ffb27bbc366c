//! Records in format 1, which are read and removed, and never written.
//!
//! Each is an entry `__deferred.PLUGIN.NAME` of the id's `_schedule.conf`, with its data in `deferred/PLUGIN.NAME.p`.

use std::path::Path;

use proxyhost_format::yaml;
use proxyhost_types::{Map, Result, Value};

use super::record::{DAMAGED, Form, Record, SavedCall};
use crate::agenda::{DEFERRED_PREFIX, is_deferred};
use crate::config::store;

/// Oldest first. A schedule that cannot be read is reported by those that load it.
pub(super) fn records(schedule_file: &Path, id: &str) -> Vec<Record> {
    let text = store::load_text(schedule_file).unwrap_or_default();
    // This is asked at each use of any record, and a schedule may be long.
    if !text.contains(DEFERRED_PREFIX) {
        return Vec::new();
    }
    let file = store::parse_yaml(&text).unwrap_or_default();
    // The entries are sorted by name, and only this list has them by age.
    let keys = file.get("schedule_changed").and_then(Value::as_list).unwrap_or_default();
    let mut records = Vec::new();
    // They are older than any record of a later format.
    for (key, order) in keys.iter().filter(|key| is_call(key)).zip(i64::MIN..) {
        let Some(entry) = file.get("schedule").and_then(|entries| entries.as_map()?.get_key(key)) else {
            continue;
        };
        let Some(full_name) = key.as_str().and_then(|key| key.strip_prefix(DEFERRED_PREFIX)) else {
            continue;
        };
        if full_name.contains(['/', '\\']) {
            continue;
        }
        let Some((plugin, name)) = full_name.rsplit_once('.') else { continue };
        let data_file = schedule_file.with_file_name("deferred").join(format!("{full_name}.p"));
        let form = Form::First { enabled: entry.get("enabled").is_none_or(Value::is_truthy) };
        let record = Record {
            form,
            id: id.to_owned(),
            order,
            call: call(entry),
            ..Record::named(data_file, plugin, name)
        };
        records.push(match record.call {
            Some(_) => record,
            None => Record {
                form: Form::Unreadable(format!("its entry in {}: {DAMAGED}", schedule_file.display())),
                ..record
            },
        });
    }
    records
}

fn is_call(key: &Value) -> bool {
    key.as_str().is_some_and(is_deferred)
}

fn call(entry: &Value) -> Option<SavedCall> {
    let (function, due) = (entry.get("function")?.as_str()?, entry.get("due")?.as_str()?);
    Some(SavedCall { function: function.to_owned(), due: due.parse().ok()?, is_guard: false })
}

/// Takes its entry out of the schedule, and leaves the rest as it is.
pub(super) fn remove(schedule_file: &Path, record: &Record) -> Result<()> {
    let key = format!("{DEFERRED_PREFIX}{}", record.full_name());
    let rewrite = || {
        let mut file: Map = store::load_yaml(schedule_file)?;
        let Some(Value::Map(entries)) = file.get_mut("schedule") else { return Ok(()) };
        entries.remove(&key);
        // Until the last one goes, the names stay, since the age of each is its place among them.
        if !entries.keys().any(is_call)
            && let Some(Value::List(names)) = file.get_mut("schedule_changed")
        {
            names.retain(|name| !is_call(name));
        }
        store::write_private(schedule_file, yaml::dump(&file.into()).as_bytes(), true)
    };
    rewrite().map_err(store::at(schedule_file))?;
    // Without its entry, a file that stays is never read.
    _ = std::fs::remove_file(&record.file);
    Ok(())
}
