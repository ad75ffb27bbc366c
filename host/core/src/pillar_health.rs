//! What may go on while a device's pillar is broken.
//!
//! A pillar that lacks one file reads as if that data had been deleted, and a push would then delete it on the device.

use std::sync::Arc;

use proxyhost_types::{Code, Error, Map, Result, Value};

use crate::catalog::Origin;
use crate::deferred::is_deferred;
use crate::driver::Request;
use crate::function::{Function, module_of};
use crate::{Context, Device};

/// The fault is kept for each device, and repeated in each refusal.
const MAX_FAULT_CHARS: usize = 2000;

/// These answer from the pillar in memory. `pillar.items` and `pillar.raw` show `_errors`, and check if given a key.
const READERS: [&str; 15] = [
    "pillar.get",
    "pillar.fetch",
    "pillar.item",
    "pillar.keys",
    "pillar.filter_by",
    "config.get",
    "config.option",
    "config.merge",
    "config.dot_vals",
    "match.pillar",
    "match.pillar_pcre",
    "match.compound",
    "match.filter_by",
    "match.search_by",
    "match.ifelse",
];

#[derive(Clone, Default)]
pub(crate) struct PillarHealth {
    /// Whether the pillar in memory rendered without a fault. It may be older than `fault`.
    pub is_whole: bool,
    /// Why the newest pillar is not in use.
    pub fault: Option<Arc<str>>,
    /// Whether the file of `grains.setval` has yet to be read. Pillar and templates both go by grains.
    pub lacks_set_grains: bool,
}

impl PillarHealth {
    pub fn set_sound(&mut self) {
        (self.is_whole, self.fault) = (true, None);
    }

    pub fn is_awaited(&self) -> bool {
        !self.is_whole && self.fault.is_none()
    }

    pub fn is_sound(&self) -> bool {
        self.is_whole && self.fault.is_none()
    }
}

/// What a compiled pillar lists under `_errors`.
pub fn pillar_errors(pillar: &Map) -> Vec<String> {
    match pillar.get("_errors").filter(|errors| errors.is_truthy()) {
        Some(Value::List(errors)) => errors.iter().map(Value::to_string).collect(),
        Some(error) => vec![error.to_string()],
        None => Vec::new(),
    }
}

impl Device {
    /// Fails if a compiled pillar lists errors.
    pub(crate) fn check_rendered(&self, pillar: &Map) -> Result<()> {
        let errors = pillar_errors(pillar);
        if errors.is_empty() {
            return Ok(());
        }
        let errors = self.facts().secrets_with(pillar).scrub(&errors.join("\n"));
        let errors: String = errors.chars().take(MAX_FAULT_CHARS).collect();
        Err(Error::execution(format!("Pillar did not render: {errors}")))
    }

    pub(crate) fn has_whole_pillar(&self) -> bool {
        self.pillar_health.lock().is_whole
    }

    pub(crate) fn awaits_pillar(&self) -> bool {
        self.pillar_health.lock().is_awaited()
    }

    pub(crate) fn lacks_set_grains(&self) -> bool {
        self.pillar_health.lock().lacks_set_grains
    }
}

impl Context {
    /// Refuses a call that a broken pillar could make wrong.
    pub(crate) async fn check_pillar_for(&self, function: &Function) -> Result<()> {
        let name = &function.signature().name;
        if matches!(function, Function::Plugin(_, export) if export.pushes) {
            return self.require_newest_pillar(name).await;
        }
        if self.device.has_whole_pillar() || !self.reads_pillar(function) {
            return Ok(());
        }
        self.require_whole_pillar(name).await
    }

    /// Fails if a key that the pillar in memory lacks may only be in a file that did not render.
    pub async fn require_whole_pillar(&self, what: &str) -> Result<()> {
        // A login has no job, and makes do with the settings that did render.
        if self.device.has_whole_pillar() || self.job().is_none() {
            return Ok(());
        }
        self.require_newest_pillar(what).await
    }

    /// Fails unless all that a template may go by is in: every grain, and the newest pillar for them.
    pub(crate) async fn require_facts_for_template(&self) -> Result<()> {
        self.seek_driver_grains("a template").await?;
        self.require_newest_pillar("a template").await
    }

    /// As [`Context::require_driver_grains`], for what only reads. Like `grains.get`, that goes on if the device is down.
    pub async fn seek_driver_grains(&self, what: &str) -> Result<()> {
        match self.require_driver_grains(what).await {
            Err(error) if matches!(error.code, Code::Disconnected | Code::Timeout | Code::Auth) => Ok(()),
            outcome => outcome,
        }
    }

    /// Asks a driver that has never given its grains for them, since `os` and the like would read as `proxy`.
    pub async fn require_driver_grains(&self, what: &str) -> Result<()> {
        // Neither a pillar file nor the driver can wait for the driver.
        if self.overlay.detached || self.in_driver || self.is_saved_work() {
            return Ok(());
        }
        if self.device.lacks_driver_grains() {
            let asked = Box::pin(self.ask_driver(Request::Grains)).await;
            asked.map_err(|error| error.context(format!("{what} needs the device's grains")))?;
        }
        let followed = Box::pin(self.device.follow_first_grains(&self.fleet)).await;
        followed.map_err(|error| Error::execution(format!("{what} needs a whole pillar. {error}")))
    }

    /// Fails unless the newest pillar is the one in use. It first tries again, as the file may have been mended.
    async fn require_newest_pillar(&self, what: &str) -> Result<()> {
        // A pillar file cannot wait for itself.
        if self.overlay.detached || self.is_saved_work() {
            return Ok(());
        }
        self.require_set_grains(what).await?;
        // A state run has compiled a pillar of its own.
        if self.overlay.pillar.is_some() || self.device.pillar_health.lock().is_sound() {
            return Ok(());
        }
        let mended = Box::pin(self.device.mend_pillar(&self.fleet)).await;
        mended.map_err(|error| Error::execution(format!("{what} needs a whole pillar. {error}")))
    }

    /// Fails while the grains that were set by hand cannot be read. Once they can, pillar follows them.
    pub(crate) async fn require_set_grains(&self, what: &str) -> Result<()> {
        if self.overlay.detached || !self.device.lacks_set_grains() {
            return Ok(());
        }
        let unread = |error| Error::execution(format!("{what} needs the grains in {error}"));
        self.device.load_grains(&self.fleet).await.map_err(unread)?;
        Box::pin(self.device.refresh_pillar(&self.fleet, true)).await
    }

    fn reads_pillar(&self, function: &Function) -> bool {
        let name = function.signature().name.as_str();
        match function {
            Function::Builtin(_) => {
                READERS.contains(&name) || (self.is_guest() && module_of(name) == "pillar")
            }
            // There is no telling what a site's own code makes of its pillar.
            Function::Plugin(plugin, export) => plugin.origin != Origin::Bundled && export.kind == "module",
        }
    }

    /// Whether this job is an undo, or a commit that was put off. Its config was settled when it was saved.
    fn is_saved_work(&self) -> bool {
        let entry = self.job().filter(|job| job.is_scheduled()).and_then(|job| job.load.get("schedule"));
        entry.and_then(Value::as_str).is_some_and(is_deferred)
    }
}
