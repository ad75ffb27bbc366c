//! What the render on this thread has depended on.

use std::cell::RefCell;
use std::sync::Arc;

use super::Lead;

#[derive(Default)]
pub(super) struct Trace {
    /// Whether another device, or the same one later, could get another result from the same files.
    pub differs: bool,
    /// Each file that was looked for, with what was found.
    pub imports: Vec<(String, Option<Arc<[u8]>>)>,
    pub lead: Option<Lead>,
}

thread_local! {
    static TRACE: RefCell<Option<Trace>> = const { RefCell::new(None) };
}

/// Ends the trace even in a panic, since other devices wait for its lead.
struct Ending;

impl Drop for Ending {
    fn drop(&mut self) {
        TRACE.take();
    }
}

pub(super) fn record<T>(lead: Option<Lead>, render: impl FnOnce() -> T) -> (T, Trace) {
    let _ending = Ending;
    TRACE.set(Some(Trace { lead, ..Trace::default() }));
    let outcome = render();
    (outcome, TRACE.take().unwrap_or(Trace { differs: true, ..Trace::default() }))
}

pub(super) fn is_on() -> bool {
    TRACE.with_borrow(Option::is_some)
}

/// Whether the other devices are waiting to take this render's result.
pub(super) fn is_leading() -> bool {
    TRACE.with_borrow(|trace| trace.as_ref().is_some_and(|trace| trace.lead.is_some()))
}

/// Whatever lets a template learn about its device, the time or a random number has to call this first.
pub fn note_difference() {
    let lead = TRACE.with_borrow_mut(|trace| {
        let trace = trace.as_mut()?;
        trace.differs = true;
        trace.lead.take()
    });
    // The template may go on to wait for its device, and no other must wait with it.
    if let Some(lead) = lead {
        lead.give_up();
    }
}

pub fn note_import(path: &str, bytes: Option<&Arc<[u8]>>) {
    TRACE.with_borrow_mut(|trace| {
        if let Some(trace) = trace {
            trace.imports.push((path.to_owned(), bytes.cloned()));
        }
    });
}
