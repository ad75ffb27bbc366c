//! What a Python module offers on one device, where its `__virtual__` decides that.
//!
//! A module is asked only when a job names it, so a device that uses no Python starts none.

use std::sync::{Arc, Weak};

use proxyhost_types::{Code, Error, Manifest, Map, Result, Value};

use crate::catalog::{Active, Loaded};
use crate::facts::Facts;
use crate::function::{BoxFuture, module_of};
use crate::{Call, Context, Host};

/// The key under which the Python runtime keeps `__context__`.
const CONTEXT: &str = "__python__";

/// A module's last answer on a device.
pub(crate) struct Offer {
    asked: Arc<Loaded>,
    /// What the answer depended on. It stands until the module is asked again.
    facts: Weak<Facts>,
    driver: Option<Weak<Loaded>>,
    answer: Result<Arc<Loaded>>,
}

impl Context {
    /// The plugins other than drivers that this device can use, each with the functions that it has here.
    pub(crate) fn modules<'a>(
        &'a self,
        active: &'a Active,
        facts: &'a Facts,
    ) -> impl Iterator<Item = Arc<Loaded>> + 'a {
        active.modules_for(facts.proxytype()).filter_map(|plugin| match plugin.code.may_offer() {
            [] => Some(plugin.clone()),
            _ => self.last_answer(plugin)?.ok(),
        })
    }

    fn last_answer(&self, plugin: &Loaded) -> Option<Result<Arc<Loaded>>> {
        let offers = self.device.offers.lock();
        offers.iter().find(|offer| offer.asked.place == plugin.place).map(|offer| offer.answer.clone())
    }

    /// Asks each Python module that may offer `module`, or with `None` every one, what it has for this device.
    ///
    /// A call does this by itself. It is for whoever looks a function up without calling it.
    pub async fn prepare(&self, module: Option<&str>) {
        for plugin in self.unasked(module) {
            self.ask_for_offer(plugin).await;
        }
    }

    pub(crate) fn unasked(&self, module: Option<&str>) -> Vec<Arc<Loaded>> {
        let (active, facts) = (self.fleet.catalog.active(), self.device.facts());
        let is_current = |plugin: &Arc<Loaded>| {
            let driver = self.usable_driver();
            self.device.offers.lock().iter().any(|offer| {
                Arc::ptr_eq(&offer.asked, plugin)
                    && offer.facts.as_ptr() == Arc::as_ptr(&facts)
                    && offer.driver.as_ref().map(Weak::as_ptr) == driver.as_ref().map(Arc::as_ptr)
            })
        };
        let may = |plugin: &&Arc<Loaded>| {
            plugin.code.may_offer().iter().any(|name| module.is_none_or(|module| module == name))
        };
        // Two modules may each look for the other.
        let is_asking = |plugin: &Loaded| self.chain.contains(&question(plugin));
        // Asking would run its code.
        let is_on = |plugin: &&Arc<Loaded>| {
            let kind = if plugin.place.contains("_states/") { "state" } else { "module" };
            !facts.disables(kind, &plugin.name)
        };
        let candidates = active.modules_for(facts.proxytype()).filter(may).filter(is_on);
        candidates.filter(|plugin| !is_current(plugin) && !is_asking(plugin)).cloned().collect()
    }

    fn usable_driver(&self) -> Option<Arc<Loaded>> {
        let reachable = !self.overlay.detached && !self.in_driver && self.device.status().state.is_usable();
        self.device.plugin().filter(|_| reachable)
    }

    fn ask_for_offer(&self, plugin: Arc<Loaded>) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            let facts = Arc::downgrade(&self.device.facts());
            let driver = self.usable_driver().as_ref().map(Arc::downgrade);
            let answer = self.offer_of(&plugin).await;
            // Only a refusal is worth remembering. After any other failure it is asked again.
            let lasts = answer.as_ref().err().is_none_or(|error| error.code == Code::Unavailable);
            let facts = if lasts { facts } else { Weak::new() };
            let active = self.fleet.catalog.active();
            let mut offers = self.device.offers.lock();
            offers.retain(|offer| offer.asked.place != plugin.place && active.has_place(&offer.asked.place));
            offers.push(Offer { asked: plugin, facts, driver, answer });
        })
    }

    async fn offer_of(&self, plugin: &Arc<Loaded>) -> Result<Arc<Loaded>> {
        // The answer outlasts this call, so it must not be made from a state run's options or pillar.
        let mut cx = Self { overlay: Default::default(), ..self.clone() };
        cx.overlay.detached = self.overlay.detached;
        cx.chain.push(question(plugin));
        let _places = cx.take_places().await;
        let mut guest = plugin.code.guest();
        let call = Call::Invoke { kind: "offer".into(), name: String::new(), args: Map::new() };
        let answer = guest.call(Host::new(&cx, plugin, true)?, call).await;
        guest.close().await;
        let manifest = Manifest::from_map(answer.map(Value::into_map)?.unwrap_or_default())?;
        plugin.offering(manifest.functions).map_err(|why| Error::unavailable(format!("{why:#}")))
    }

    /// As when Salt reloads its modules: each Python module's `__context__` is emptied, and it is asked again.
    pub fn refresh_modules(&self) {
        self.device.offers.lock().iter_mut().for_each(|offer| offer.facts = Weak::new());
        let mut contexts = self.device.contexts.lock();
        let names: Vec<_> = contexts
            .iter()
            .filter(|(_, it)| it.get(CONTEXT).is_some())
            .map(|(name, _)| name.clone())
            .collect();
        for name in names {
            if let Value::Map(context) = contexts.slot(name) {
                context.remove(CONTEXT);
            }
        }
    }

    /// The last answer of each Python module that may offer `module`.
    pub(crate) fn answers_for(
        &self,
        active: &Active,
        facts: &Facts,
        kind: &str,
        module: &str,
    ) -> Vec<(Arc<Loaded>, Result<Arc<Loaded>>)> {
        let asked = active.modules_for(facts.proxytype()).filter(|plugin| {
            plugin.code.may_offer().iter().any(|name| name == module)
                && plugin.place.contains("_states/") == (kind == "state")
        });
        asked.filter_map(|plugin| Some((plugin.clone(), self.last_answer(plugin)?))).collect()
    }

    /// The error for a function that nothing offers, with the reason if a Python module has one.
    pub(crate) fn unavailable(&self, kind: &str, name: &str) -> Error {
        let (active, facts, module) = (self.fleet.catalog.active(), self.device.facts(), module_of(name));
        let plain = format!("'{name}' is not available.");
        let answers = self.answers_for(&active, &facts, kind, module);
        let answers: Vec<_> = answers.into_iter().map(|(_, answer)| answer).collect();
        Error::unavailable(match (answers.first(), active.python_problem(kind, module)) {
            (Some(Err(why)), _) if answers.iter().all(Result::is_err) => facts.secrets().scrub(&why.message),
            (_, Some(problem)) => format!("{plain} {problem}"),
            _ => plain,
        })
    }
}

fn question(plugin: &Loaded) -> String {
    format!("__virtual__ of {}", plugin.place)
}
