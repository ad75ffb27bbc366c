//! A timer's try at a deferred call.

use std::fs::File;
use std::sync::atomic::{AtomicBool, Ordering};

use proxyhost_types::{Map, Value};

use super::record::Record;
use crate::agenda::DEFERRED_PREFIX;

/// One try of a timer at one call.
#[derive(Debug)]
pub(crate) struct Firing {
    pub plugin: String,
    pub name: String,
    pub function: String,
    due: String,
    ran: AtomicBool,
}

impl Firing {
    /// For the schedule's entry of that name. `None` if the entry is damaged.
    pub fn new(key: &str, entry: &Map) -> Option<Self> {
        let (plugin, name) = key.strip_prefix(DEFERRED_PREFIX)?.rsplit_once('.')?;
        let text = |key| entry.get(key).and_then(Value::as_str).map(str::to_owned);
        let (function, due) = (text("function")?, text("due")?);
        Some(Self {
            plugin: plugin.to_owned(),
            name: name.to_owned(),
            function,
            due,
            ran: AtomicBool::new(false),
        })
    }

    pub(super) fn note_run(&self) {
        self.ran.store(true, Ordering::Relaxed);
    }

    /// Whether its function was called.
    pub fn ran(&self) -> bool {
        self.ran.load(Ordering::Relaxed)
    }

    /// False if the record has been saved again since the timer read it.
    pub(super) fn is_for(&self, record: &Record) -> bool {
        record
            .call
            .as_ref()
            .is_some_and(|call| call.function == self.function && call.due.to_string() == self.due)
    }
}

/// Lets a function run. For a timer's, it keeps other timers off the record until it is dropped.
#[derive(Default)]
pub(crate) struct Admission {
    pub(super) _claim: Option<File>,
}
