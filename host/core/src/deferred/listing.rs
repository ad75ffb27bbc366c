//! Calls as entries of the schedule.

use std::collections::HashMap;

use jiff::Timestamp;
use proxyhost_types::{Map, Result, list, map};

use super::record::{Form, Record, Tie};
use super::shelf::Shelf;
use crate::agenda::DEFERRED_PREFIX;

/// A call, under its name in the schedule.
pub(super) struct Listed {
    pub key: String,
    pub record: Record,
    pub tie: Tie,
}

impl Listed {
    pub fn entry(&self) -> Map {
        let mut entry = map! { "args" => list![&self.record.name] };
        if let Some(call) = &self.record.call {
            entry.extend(map! { "function" => &call.function, "due" => call.due.to_string() });
            // A guard is due from when it was set, even if the clock has been set back since.
            if call.is_guard && call.due > Timestamp::now() {
                entry.insert("run_on_start", true);
            }
        }
        if let Tie::Held(why) = &self.tie {
            entry.insert("held", why);
        }
        entry
    }

    pub fn remedy(&self) -> String {
        let delete = format!("schedule.delete {}", self.key);
        if matches!(self.record.form, Form::Unreadable(_)) {
            return format!("To drop it, call {delete}");
        }
        let name = self.key.trim_start_matches(DEFERRED_PREFIX);
        format!("If it is meant for this device, call deferred.release {name}; to drop it, {delete}")
    }
}

/// Where several have one name, this device's own keeps it, and the others get `~2`, `~3` and so on.
pub(super) fn listed(shelf: &Shelf) -> Result<Vec<Listed>> {
    let mut records = shelf.records()?;
    records.retain(Record::is_listed);
    records.sort_by_key(|record| match shelf.tie(record) {
        Tie::Own => 0,
        Tie::Unconfirmed => 1,
        Tie::Held(_) => 2,
    });
    let (mut listed, mut namesakes) = (Vec::new(), HashMap::<_, usize>::new());
    for record in records {
        let number = namesakes.entry(record.full_name()).or_default();
        *number += 1;
        let suffix = if *number == 1 { String::new() } else { format!("~{number}") };
        listed.push(Listed {
            key: format!("{DEFERRED_PREFIX}{}{suffix}", record.full_name()),
            tie: shelf.tie(&record),
            record,
        });
    }
    Ok(listed)
}

pub(super) fn listed_as(shelf: &Shelf, key: &str) -> Result<Option<Listed>> {
    Ok(listed(shelf)?.into_iter().find(|listed| listed.key == key))
}
