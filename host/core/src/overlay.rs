//! Options and pillar that hold for one call and everything beneath it, as in a state run.
//!
//! An overlay changes only what functions read. Grants, endpoints and credentials come from the device itself.

use std::sync::Arc;

use proxyhost_types::{Map, Value};
use tokio_util::sync::CancellationToken;

use crate::Context;

#[derive(Clone, Default)]
pub(crate) struct Overlay {
    pub opts: Map,
    pub pillar: Option<Arc<Map>>,
    /// Whether the call was handed a return or an event with masks in it.
    pub concealed: bool,
    /// See [`Context::detached`].
    pub detached: bool,
}

impl Context {
    /// This context, with `opts` laid over its options.
    pub fn with_opts(&self, opts: Map) -> Self {
        let mut cx = self.clone();
        cx.overlay.opts.extend(opts);
        cx
    }

    /// This context, with `pillar` in place of the device's.
    pub fn with_pillar(&self, pillar: Map) -> Self {
        let mut cx = self.clone();
        cx.overlay.pillar = Some(Arc::new(pillar));
        cx
    }

    /// This context, for clearing up after a job that may have been killed.
    pub fn outlasting(&self) -> Self {
        Self { cancel: CancellationToken::new(), ..self.clone() }
    }

    /// This context, for a call that is handed what [`Context::conceal`] gave.
    pub(crate) fn with_masks(&self) -> Self {
        let mut cx = self.clone();
        cx.overlay.concealed = true;
        cx
    }

    /// An option as an overlay sets it, if one does.
    pub fn overlaid(&self, key: &str) -> Option<&Value> {
        self.overlay.opts.get(key)
    }

    /// Whether the running function's arguments are those of a command line, which no template, plugin or saved
    /// schedule has put together.
    pub fn is_from_command_line(&self) -> bool {
        self.chain.len() == 1 && !self.is_guest() && self.job().is_some_and(|job| !job.is_scheduled())
    }

    /// The text, with the device's credentials masked.
    pub fn scrub(&self, text: &str) -> String {
        self.device.facts().secrets().scrub(text)
    }
}
