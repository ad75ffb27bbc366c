//! Options and pillar that hold for one call and everything beneath it, as in a state run.
//!
//! An overlay changes only what functions read. Grants, endpoints and credentials come from the device itself.

use std::sync::{Arc, OnceLock};

use proxyhost_types::{Map, Value};

use crate::Context;
use crate::facts::Facts;

#[derive(Clone, Default)]
pub(crate) struct Overlay {
    pub opts: Map,
    pub pillar: Option<Arc<Pillar>>,
    /// See [`Context::detached`].
    pub detached: bool,
}

pub(crate) struct Pillar {
    whole: Map,
    redacted: OnceLock<Map>,
}

impl Pillar {
    /// A guest sees neither the credentials that are in use nor those that this pillar brings.
    pub fn view(&self, facts: &Facts, guest: bool) -> Map {
        let redact = || facts.secrets().redact(&facts.secrets_with(&self.whole).redact(&self.whole));
        if guest { self.redacted.get_or_init(redact).clone() } else { self.whole.clone() }
    }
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
        cx.overlay.pillar = Some(Arc::new(Pillar { whole: pillar, redacted: OnceLock::new() }));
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
