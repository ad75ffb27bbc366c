//! Finds the function behind a name, among the built-ins, the device's driver and the other plugins.

use std::collections::BTreeMap;
use std::sync::Arc;

use proxyhost_types::{Args, Code, Error, Export, Kind, Map, Result, Signature};

use crate::catalog::{Active, Catalog, Loaded, Origin};
use crate::config::{DIAGNOSTIC, Facts, Form, Overlay, Provider, RESERVED, module_of};
use crate::device::{Device, Grounds};
use crate::job::chain::Chain;
use crate::job::function::{Builtins, Function};
use crate::policy::safety;
use crate::policy::safety::Slip;
use crate::runtime::Offering;

/// It only looks functions up, and runs none.
#[derive(Clone, Copy)]
pub struct Functions<'a> {
    device: &'a Device,
    catalog: &'a Catalog,
    builtins: &'a Builtins,
    chain: &'a Chain,
    overlay: &'a Overlay,
}

impl<'a> Functions<'a> {
    pub(crate) fn new(
        device: &'a Device,
        catalog: &'a Catalog,
        builtins: &'a Builtins,
        chain: &'a Chain,
        overlay: &'a Overlay,
    ) -> Self {
        Self { device, catalog, builtins, chain, overlay }
    }

    /// Every function of a kind that this device can run, sorted by name.
    pub fn list(&self, kind: &Kind) -> Vec<Signature> {
        let plugins = self.plugins();
        let exports = plugins.iter().flat_map(|plugin| plugin.exports_of(kind));
        let names = exports.map(|export| export.signature.name.as_str()).chain(self.builtins.names(kind));
        let found: BTreeMap<_, _> =
            names.filter_map(|name| Some((name, self.resolve(kind, name).ok()?))).collect();
        found.values().map(|function| function.signature().clone()).collect()
    }

    /// The signature of an execution function, if this device has it.
    pub fn signature(&self, name: &str) -> Option<Signature> {
        self.with_signature(&Kind::Module, name, Signature::clone)
    }

    /// Reads the signature of a function of any kind, if this device has it.
    pub fn with_signature<T>(
        &self,
        kind: &Kind,
        name: &str,
        read: impl FnOnce(&Signature) -> T,
    ) -> Option<T> {
        self.resolve(kind, name).ok().map(|function| read(function.signature()))
    }

    /// Whether a plugin serves this execution function, which then need not act on this machine.
    /// Turning the function off does not change where things are.
    pub fn is_from_plugin(&self, name: &str) -> bool {
        matches!(self.offered(&Kind::Module, name), Ok(Function::Plugin(..)))
    }

    /// Whether the device has this function, and no plugin has taken its place.
    pub fn is_builtin(&self, kind: &Kind, name: &str) -> bool {
        matches!(self.resolve(kind, name), Ok(Function::Builtin(..)))
    }

    /// Whether the device has a function, or may once a plugin has been asked.
    pub(crate) fn may_have(&self, kind: &Kind, name: &str) -> bool {
        // Any other failure, such as a device that is not ready, is for the call to report.
        !matches!(self.resolve(kind, name), Err(error) if error.code == Code::Unavailable)
            || (*kind == Kind::Proxy && matches!(name.rsplit('.').next(), Some("ping" | "grains")))
            || !self.unasked(Some(module_of(name))).is_empty()
    }

    pub(crate) fn may_have_module(&self, kind: &Kind, module: &str) -> bool {
        let is_its = |name: &str| module_of(name) == module;
        let has_it =
            |plugin: &Arc<Loaded>| plugin.exports_of(kind).any(|export| is_its(&export.signature.name));
        *kind == Kind::Proxy
            || self.builtins.names(kind).any(is_its)
            || self.plugins().iter().any(has_it)
            || !self.unasked(Some(module)).is_empty()
    }

    pub(crate) fn driver_exports_lifecycle(&self) -> bool {
        self.device.driver().plugin().is_some_and(|driver| driver.code.conventions().exports_lifecycle)
    }

    /// The names of the synced plugins of one form.
    pub fn synced(&self, form: Form) -> Vec<String> {
        self.catalog.synced(form)
    }

    /// Finds a plugin's function, such as the beacon `watch.beacon`. A bundled plugin is loaded on first use.
    pub(crate) async fn extension(&self, kind: &Kind, name: &str) -> Result<(Arc<Loaded>, Arc<Export>)> {
        if let Ok(Function::Plugin(plugin, export)) = self.resolve(kind, name) {
            return Ok((plugin, export));
        }
        if !self.device.facts().switches().allows(kind, name, Provider::Builtin) {
            return Err(Error::unavailable(format!("the config turns the {kind} function '{name}' off")));
        }
        let plugin = self.catalog.bundled_extension(module_of(name)).await;
        let found = plugin.and_then(|plugin| Some((plugin.clone(), plugin.export(kind, name)?.clone())));
        found.ok_or_else(|| Error::unavailable(format!("no plugin offers the {kind} function '{name}'")))
    }

    /// The functions of a kind such as `beacon`, the bundled plugins' included.
    pub async fn extensions(&self, kind: &Kind) -> Vec<Signature> {
        let mut found = self.list(kind);
        for plugin in self.catalog.bundled_extensions().await {
            let new = |export: &&Arc<Export>| found.iter().all(|known| known.name != export.signature.name);
            found.extend(
                plugin
                    .exports_of(kind)
                    .filter(new)
                    .map(|export| export.signature.clone())
                    .collect::<Vec<_>>(),
            );
        }
        let facts = self.device.facts();
        found.retain(|signature| facts.switches().allows(kind, &signature.name, Provider::Builtin));
        found.sort_by(|a, b| a.name.cmp(&b.name));
        found
    }

    /// Checks a call without making it. The slips are left to the caller, who may know of a template that uses them.
    ///
    /// `also` are the keywords that the caller itself acts on, as a state run does on `onlyif`.
    pub fn vet(&self, kind: &Kind, name: &str, args: Args, also: &[&str]) -> Result<Vec<Slip>> {
        // A function that is missing cannot write.
        let Ok(function) = self.resolve(kind, name) else { return Ok(Vec::new()) };
        safety::vet(function.callee(), args, also)
    }

    /// Whether an execution function may act on keywords that the host does not know, as a site's own may.
    pub fn reads_own_keywords(&self, name: &str) -> bool {
        self.resolve(&Kind::Module, name).is_ok_and(|function| safety::is_opaque(function.callee()))
    }

    /// The slips among the `**kwargs` of a built-in that hands them to a template, which may have a use for them.
    pub fn slips_of(&self, name: &str, keywords: &Map) -> Vec<Slip> {
        let Some(builtin) = self.builtins.get(&Kind::Module, name) else { return Vec::new() };
        safety::slips(builtin.callee(), keywords)
    }

    /// The function of that name, unless the config turns it off.
    pub(crate) fn resolve(&self, kind: &Kind, name: &str) -> Result<Function> {
        let function = self.offered(kind, name)?;
        let provider = match &function {
            Function::Builtin(..) => Provider::Builtin,
            Function::Plugin(plugin, _) => plugin.provider(),
        };
        if *kind == Kind::Proxy || self.device.facts().switches().allows(kind, name, provider) {
            return Ok(function);
        }
        Err(unavailable(name))
    }

    /// The plugin from the higher origin wins, then the device's driver, and any plugin wins over a built-in.
    fn offered(&self, kind: &Kind, name: &str) -> Result<Function> {
        let attached = !self.overlay.detached;
        if *kind == Kind::Proxy || matches!(module_of(name), "saltutil" | "state" | "minion") {
            self.overlay.check_attached(&format!("call {name}"))?;
        }
        let driver = if attached { self.device.driver().plugin() } else { None };
        if *kind == Kind::Proxy {
            // `__proxy__` names start with the proxytype, which a copied driver does not know.
            let bare = name.rsplit('.').next().unwrap_or_default();
            let driver = driver.ok_or_else(|| self.device.not_ready())?;
            let export = driver.export(kind, bare).cloned().ok_or_else(|| unavailable(name))?;
            return Ok(Function::Plugin(driver, export));
        }
        let facts = self.device.facts();
        let catalog = self.catalog.active();
        let modules =
            self.modules(&catalog, &facts).filter(|plugin| !facts.switches().disables(kind, &plugin.name));
        let offers = modules.chain(driver.clone());
        let offers = offers.filter_map(|plugin| Some((plugin.export(kind, name)?.clone(), plugin)));
        let best = offers.max_by_key(|(_, plugin)| plugin.origin);
        let builtin = self.builtins.get(kind, name);
        let is_ours = best.as_ref().map_or(builtin.is_some(), |(_, plugin)| plugin.origin == Origin::Bundled);
        if is_ours {
            self.check_no_module_failed(&catalog, &facts, kind, name)?;
        }
        if let Some((export, plugin)) = best {
            return Ok(Function::Plugin(plugin, export));
        }
        if attached && driver.is_none() && !facts.is_control() && !DIAGNOSTIC.contains(&module_of(name)) {
            return Err(self.device.not_ready());
        }
        let shadowed = *kind == Kind::Module
            && module_of(name) == "cmd"
            && self.has_own_cmd(&catalog, &facts, driver.as_deref());
        match builtin {
            Some(builtin) if !shadowed => Ok(builtin),
            _ => Err(self.unavailable(kind, name)),
        }
    }

    /// Fails if a site's own file would have supplied this function, had it loaded. Ours must not stand in for it.
    fn check_no_module_failed(&self, active: &Active, facts: &Facts, kind: &Kind, name: &str) -> Result<()> {
        let module = module_of(name);
        if RESERVED.contains(&module) {
            return Ok(());
        }
        match active.failed_claimant(kind, module).or_else(|| self.failed_offer(active, facts, kind, module))
        {
            Some(why) => Err(Error::unavailable(format!("'{name}' is not available. {why}"))),
            None => Ok(()),
        }
    }

    /// Why a plugin that may go by this name could not say what it offers. A plain "no" is no failure.
    fn failed_offer(&self, active: &Active, facts: &Facts, kind: &Kind, module: &str) -> Option<String> {
        let (plugin, answer) =
            self.answers_for(active, facts, kind, module).into_iter().find_map(|(plugin, answer)| {
                Some((plugin, answer.err().filter(|why| why.code != Code::Unavailable)?))
            })?;
        Some(format!("{}: {}", plugin.place, facts.secrets().scrub(&answer.message)))
    }

    /// Whether a plugin means the device by `cmd`. The part of the module that it lacks must not run here.
    fn has_own_cmd(&self, active: &Active, facts: &Facts, driver: Option<&Loaded>) -> bool {
        let offers_run = |plugin: &Loaded| plugin.export(&Kind::Module, "cmd.run").is_some();
        driver.is_some_and(offers_run) || self.modules(active, facts).any(|plugin| offers_run(&plugin))
    }

    /// The error for a function that nothing offers, with the reason if a plugin has one.
    fn unavailable(&self, kind: &Kind, name: &str) -> Error {
        let (active, facts, module) = (self.catalog.active(), self.device.facts(), module_of(name));
        let plain = format!("'{name}' is not available.");
        let answers = self.answers_for(&active, &facts, kind, module);
        let answers: Vec<_> = answers.into_iter().map(|(_, answer)| answer).collect();
        Error::unavailable(match (answers.first(), active.source_problem(kind, module)) {
            (Some(Err(why)), _) if answers.iter().all(Result::is_err) => facts.secrets().scrub(&why.message),
            (_, Some(problem)) => format!("{plain} {problem}"),
            _ => plain,
        })
    }

    /// The device's plugins, with its driver last.
    fn plugins(&self) -> Vec<Arc<Loaded>> {
        self.modules(&self.catalog.active(), &self.device.facts())
            .chain(self.device.driver().plugin())
            .collect()
    }

    /// The plugins other than drivers that this device can use, each with the functions that it has here.
    fn modules<'b>(&'b self, active: &'b Active, facts: &'b Facts) -> impl Iterator<Item = Arc<Loaded>> + 'b {
        active.modules_for(facts.proxytype()).filter_map(|plugin| match plugin.code.may_offer() {
            None => Some(plugin.clone()),
            Some(_) => self.device.offers().last_answer(plugin)?.ok(),
        })
    }

    /// The plugins that may offer `module`, or with `None` any, and whose last answers do not stand.
    pub(crate) fn unasked(&self, module: Option<&str>) -> Vec<Arc<Loaded>> {
        let (active, facts) = (self.catalog.active(), self.device.facts());
        let mut unasked = Vec::new();
        for plugin in active.modules_for(facts.proxytype()) {
            let Some(Offering { kind, modules }) = plugin.code.may_offer() else { continue };
            let is_wanted = modules.iter().any(|name| module.is_none_or(|module| module == name));
            // Asking one that is turned off would run its code.
            if !is_wanted || facts.switches().disables(kind, &plugin.name) {
                continue;
            }
            let is_current = self.device.offers().is_current(plugin, &self.grounds_with(&facts));
            // Two modules may each look for the other.
            if !is_current && !self.chain.names.contains(&Self::question(plugin)) {
                unasked.push(plugin.clone());
            }
        }
        unasked
    }

    /// What an answer that is asked for now would depend on.
    pub(crate) fn grounds(&self) -> Grounds {
        self.grounds_with(&self.device.facts())
    }

    fn grounds_with(&self, facts: &Arc<Facts>) -> Grounds {
        let reachable =
            !self.overlay.detached && !self.chain.in_driver && self.device.life().state().is_usable();
        let driver = if reachable { self.device.driver().plugin() } else { None };
        Grounds::new(facts, driver.as_ref())
    }

    /// The name in a chain of calls for asking a plugin what it offers.
    pub(crate) fn question(plugin: &Loaded) -> String {
        format!("__virtual__ of {}", plugin.place)
    }

    /// The last answer of each plugin that may offer `module`.
    fn answers_for(
        &self,
        active: &Active,
        facts: &Facts,
        kind: &Kind,
        module: &str,
    ) -> Vec<(Arc<Loaded>, Result<Arc<Loaded>>)> {
        let fits = |offering: &Offering| {
            offering.modules.iter().any(|name| name == module)
                && (offering.kind == Kind::State) == (*kind == Kind::State)
        };
        let asked =
            active.modules_for(facts.proxytype()).filter(|plugin| plugin.code.may_offer().is_some_and(fits));
        asked.filter_map(|plugin| Some((plugin.clone(), self.device.offers().last_answer(plugin)?))).collect()
    }
}

fn unavailable(name: &str) -> Error {
    Error::unavailable(format!("'{name}' is not available."))
}
