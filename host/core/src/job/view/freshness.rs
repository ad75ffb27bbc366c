//! Fetches pillar and grains for a call, and says what may go on while they are broken or partial.

use proxyhost_types::{Args, Code, Error, Kind, Map, Result};

use crate::catalog::Origin;
use crate::config::{Overlay, module_of};
use crate::device::{Device, Grains, Pillar, PillarQuery, PillarSource};
use crate::job::call::invoke;
use crate::job::context::Context;
use crate::job::function::Function;
use crate::job::load::Job;
use crate::job::mailbox::Request;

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

pub struct Freshness<'a> {
    /// Grains come from the driver and from plugins, which run in the caller's chain.
    cx: &'a Context,
    device: &'a Device,
    pillar: &'a Pillar,
    grains: &'a Grains,
    source: &'a dyn PillarSource,
    overlay: &'a Overlay,
}

impl<'a> Freshness<'a> {
    pub(crate) fn new(cx: &'a Context) -> Self {
        let device = cx.device();
        Self {
            cx,
            device,
            pillar: device.pillar(),
            grains: device.grain_sources(),
            source: cx.minion(),
            overlay: cx.overlay(),
        }
    }

    /// Compiles pillar afresh, without storing it. What the query leaves out comes from the config.
    pub async fn fetch_pillar(&self, query: PillarQuery) -> Result<Map> {
        let pillar = self.inspect_pillar(query).await?;
        self.pillar.check_rendered(&pillar)?;
        Ok(pillar)
    }

    /// As [`Self::fetch_pillar`], but a broken pillar is given as far as it rendered, with its `_errors`.
    pub async fn inspect_pillar(&self, mut query: PillarQuery) -> Result<Map> {
        if self.overlay.detached {
            return Ok(self.cx.pillar());
        }
        query.pillarenv =
            query.pillarenv.or_else(|| Some(self.cx.overlaid("pillarenv")?.as_str()?.to_owned()));
        self.require_set_grains("pillar").await?;
        let pillar = self.pillar.compile(self.source, query).await?;
        Ok(match &self.cx.chain().sandbox {
            Some(sandbox) => sandbox.other_pillar(&self.device.facts(), &pillar),
            None => pillar,
        })
    }

    /// Compiles and stores pillar. Changed `proxy` settings, and a control id's list of devices, take effect.
    /// With `clean_cache`, a master that caches pillar compiles it afresh.
    pub async fn refresh_pillar(&self, clean_cache: bool) -> Result<()> {
        self.overlay.check_attached("refresh pillar")?;
        self.device.refresh_modules();
        self.pillar.refresh(self.source, clean_cache).await
    }

    /// Reads every source of grains again. If the device cannot be asked, its last grains stay.
    pub async fn refresh_grains(&self) -> Result<()> {
        self.overlay.check_attached("refresh grains")?;
        self.device.refresh_modules();
        self.grains.load(self.pillar).await?;
        if let Err(error) = self.cx.driver().ask(Request::Grains).await {
            tracing::warn!(device = self.device.id(), "Keeping the device's last grains: {error}");
        }
        // Grains outlast this call, so they must not be made from its overlay.
        load_plugin_grains(&self.cx.clone().with_overlay(|overlay| *overlay = Overlay::default())).await;
        Ok(())
    }

    /// Changes the grains that were set by hand, on disk and in memory. It does not refresh pillar.
    pub async fn edit_grains(&self, edit: impl FnOnce(&mut Map) + Send) -> Result<()> {
        self.overlay.check_attached("change grains")?;
        self.grains.edit(edit).await
    }

    /// Refuses a call that a broken pillar could make wrong.
    pub(crate) async fn check_for(&self, function: &Function) -> Result<()> {
        let name = &function.signature().name;
        if matches!(function, Function::Plugin(_, export) if export.pushes) {
            return self.require_newest_pillar(name).await;
        }
        if self.pillar.health().is_whole || !self.reads_pillar(function) {
            return Ok(());
        }
        self.require_whole_pillar(name).await
    }

    /// Fails if a key that the pillar in memory lacks may only be in a file that did not render.
    pub async fn require_whole_pillar(&self, what: &str) -> Result<()> {
        // A login has no job, and makes do with the settings that did render.
        if self.pillar.health().is_whole || self.cx.job().is_none() {
            return Ok(());
        }
        self.require_newest_pillar(what).await
    }

    /// Fails unless all that a template may go by is in: every grain, and the newest pillar for them.
    pub(crate) async fn require_for_template(&self) -> Result<()> {
        self.seek_driver_grains("a template").await?;
        self.require_newest_pillar("a template").await
    }

    /// As [`Self::require_driver_grains`], for what only reads. Like `grains.get`, that goes on if the device is down.
    pub async fn seek_driver_grains(&self, what: &str) -> Result<()> {
        match self.require_driver_grains(what).await {
            Err(error) if matches!(error.code, Code::Disconnected | Code::Timeout | Code::Auth) => Ok(()),
            outcome => outcome,
        }
    }

    /// Asks a driver that has never given its grains for them, since `os` and the like would read as `proxy`.
    pub async fn require_driver_grains(&self, what: &str) -> Result<()> {
        // Neither a pillar file nor the driver can wait for the driver.
        if self.overlay.detached || self.cx.chain().in_driver || self.is_saved_work() {
            return Ok(());
        }
        if self.device.store().lacks_driver_grains() {
            let asked = Box::pin(self.cx.driver().ask(Request::Grains)).await;
            asked.map_err(|error| error.context(format!("{what} needs the device's grains")))?;
        }
        let followed = Box::pin(self.pillar.follow_first_grains(self.source)).await;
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
        if self.overlay.pillar.is_some() || self.pillar.health().is_sound() {
            return Ok(());
        }
        let mended = Box::pin(self.pillar.mend(self.source)).await;
        mended.map_err(|error| Error::execution(format!("{what} needs a whole pillar. {error}")))
    }

    /// Fails while the grains that were set by hand cannot be read. Once they can, pillar follows them.
    async fn require_set_grains(&self, what: &str) -> Result<()> {
        if self.overlay.detached || !self.grains.is_file_unread() {
            return Ok(());
        }
        let unread = |error| Error::execution(format!("{what} needs the grains in {error}"));
        self.grains.load(self.pillar).await.map_err(unread)?;
        Box::pin(self.pillar.refresh(self.source, true)).await
    }

    fn reads_pillar(&self, function: &Function) -> bool {
        let name = function.signature().name.as_str();
        match function {
            Function::Builtin(..) => {
                READERS.contains(&name) || (self.cx.is_guest() && module_of(name) == "pillar")
            }
            // There is no telling what a site's own code makes of its pillar.
            Function::Plugin(plugin, export) => {
                plugin.origin != Origin::Bundled && export.kind == Kind::Module
            }
        }
    }

    fn is_saved_work(&self) -> bool {
        self.cx.job().is_some_and(Job::is_saved_work)
    }
}

/// Runs every function of kind `grains`. One that fails is logged and left out.
pub(crate) async fn load_plugin_grains(cx: &Context) {
    let (catalog, facts) = (cx.process().catalog().active(), cx.device().facts());
    let mut grains = Map::new();
    for plugin in catalog.modules_for(facts.proxytype()) {
        if facts.switches().disables(&Kind::Grains, &plugin.name) {
            continue;
        }
        for export in plugin.exports_of(&Kind::Grains) {
            match invoke(cx, &Function::Plugin(plugin.clone(), export.clone()), Args::default()).await {
                Ok(found) => grains.extend(found.into_map().unwrap_or_default()),
                Err(error) => {
                    let error = facts.secrets().scrub(&error.message);
                    tracing::error!(device = cx.id(), "Grains from {} failed: {error}", plugin.place);
                }
            }
        }
    }
    cx.device()
        .store()
        .update(|sources| sources.plugin_grains = facts.secrets().withhold_from_grains(&grains));
}
