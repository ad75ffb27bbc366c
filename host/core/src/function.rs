//! Finds the function behind a name, among the built-ins, the device's driver and the other plugins.

use std::collections::{BTreeMap, HashMap};
use std::pin::Pin;
use std::sync::Arc;

use proxyhost_types::{Error, Export, Map, Result, Signature, Value};

use crate::Context;
use crate::catalog::{Loaded, Origin};

/// No plugin may replace these modules: they are how an operator gets control back.
pub(crate) const RESERVED: [&str; 3] = ["saltutil", "sys", "minion"];

/// These answer for a device that has no driver yet. Any other built-in might be standing in for one of the
/// driver's own functions, and `cmd.run` would then run on the wrong machine.
pub(crate) const DIAGNOSTIC: [&str; 9] =
    ["saltutil", "sys", "minion", "test", "grains", "pillar", "config", "match", "status"];

pub type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// An execution function or a state function that is part of the binary.
pub struct Builtin {
    pub signature: Signature,
    /// Whether a plugin may call it without a grant.
    pub guest_safe: bool,
    /// Takes the arguments as `Signature::bind` gives them.
    pub call: for<'a> fn(&'a Context, Map) -> BoxFuture<'a, Result<Value>>,
}

impl Builtin {
    pub fn names(builtins: &[Self]) -> Vec<&str> {
        builtins.iter().map(|builtin| builtin.signature.name.as_str()).collect()
    }
}

/// By kind, then by name.
pub(crate) type Builtins = HashMap<&'static str, HashMap<String, Arc<Builtin>>>;

pub(crate) fn by_name(builtins: Vec<Builtin>) -> HashMap<String, Arc<Builtin>> {
    builtins.into_iter().map(|builtin| (builtin.signature.name.clone(), Arc::new(builtin))).collect()
}

#[derive(Clone)]
pub(crate) enum Function {
    Builtin(Arc<Builtin>),
    Plugin(Arc<Loaded>, Arc<Export>),
}

impl Function {
    pub fn signature(&self) -> &Signature {
        match self {
            Self::Builtin(builtin) => &builtin.signature,
            Self::Plugin(_, export) => &export.signature,
        }
    }
}

pub(crate) fn module_of(name: &str) -> &str {
    name.split('.').next().unwrap_or_default()
}

impl Context {
    /// The function of that name, unless the config turns it off.
    pub(crate) fn resolve(&self, kind: &str, name: &str) -> Result<Function> {
        let function = self.offered(kind, name)?;
        let plugin = match &function {
            Function::Builtin(_) => None,
            Function::Plugin(plugin, _) => Some(&**plugin),
        };
        if kind == "proxy" || self.device.facts().allows(kind, name, plugin) {
            return Ok(function);
        }
        Err(unavailable(name))
    }

    /// The plugin from the higher origin wins, then the device's driver, and any plugin wins over a built-in.
    fn offered(&self, kind: &str, name: &str) -> Result<Function> {
        let attached = !self.overlay.detached;
        if kind == "proxy" || matches!(module_of(name), "saltutil" | "state" | "minion") {
            self.check_attached(&format!("call {name}"))?;
        }
        let driver = self.device.plugin().filter(|_| attached);
        if kind == "proxy" {
            // `__proxy__` names start with the proxytype, which a copied driver does not know.
            let bare = name.rsplit('.').next().unwrap_or_default();
            let driver = driver.ok_or_else(|| self.device.not_ready())?;
            let export = driver.export(kind, bare).cloned().ok_or_else(|| unavailable(name))?;
            return Ok(Function::Plugin(driver, export));
        }
        let facts = self.device.facts();
        let catalog = self.fleet.catalog.active();
        let modules = self.modules(&catalog, &facts).filter(|plugin| !facts.disables(kind, &plugin.name));
        let offers = modules.chain(driver.clone());
        let offers = offers.filter_map(|plugin| Some((plugin.export(kind, name)?.clone(), plugin)));
        let best = offers.max_by_key(|(_, plugin)| plugin.origin);
        let builtin = self.fleet.builtins.get(kind).and_then(|table| table.get(name));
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
        let shadowed = (kind, module_of(name)) == ("module", "cmd")
            && self.has_own_cmd(&catalog, &facts, driver.as_deref());
        let builtin = builtin.filter(|_| !shadowed);
        builtin.cloned().map(Function::Builtin).ok_or_else(|| self.unavailable(kind, name))
    }

    /// Every function of a kind that this device can run, sorted by name.
    pub fn functions(&self, kind: &str) -> Vec<Signature> {
        let (catalog, facts, driver) =
            (self.fleet.catalog.active(), self.device.facts(), self.device.plugin());
        let plugins: Vec<_> = self.modules(&catalog, &facts).chain(driver).collect();
        let exports = plugins.iter().flat_map(|plugin| plugin.exports_of(kind));
        let builtins = self.fleet.builtins.get(kind).into_iter().flat_map(HashMap::keys);
        let names = exports.map(|export| &export.signature.name).chain(builtins);
        let found: BTreeMap<_, _> =
            names.filter_map(|name| Some((name, self.resolve(kind, name).ok()?))).collect();
        found.values().map(|function| function.signature().clone()).collect()
    }

    /// The signature of an execution function, if this device has it.
    pub fn signature(&self, name: &str) -> Option<Signature> {
        self.with_signature("module", name, Signature::clone)
    }

    /// Reads the signature of a function of any kind, if this device has it.
    pub fn with_signature<T>(&self, kind: &str, name: &str, read: impl FnOnce(&Signature) -> T) -> Option<T> {
        self.resolve(kind, name).ok().map(|function| read(function.signature()))
    }

    /// Whether a plugin serves this execution function, which then need not act on this machine.
    /// Turning the function off does not change where things are.
    pub fn is_from_plugin(&self, name: &str) -> bool {
        matches!(self.offered("module", name), Ok(Function::Plugin(..)))
    }

    /// Whether the device has this function, and no plugin has taken its place.
    pub fn is_builtin(&self, kind: &str, name: &str) -> bool {
        matches!(self.resolve(kind, name), Ok(Function::Builtin(_)))
    }

    /// A state and an execution function may have one name, as with `cmd.run`.
    pub(crate) fn is_builtin_state(&self, builtin: &Arc<Builtin>) -> bool {
        let state = self.fleet.builtins.get("state").and_then(|states| states.get(&builtin.signature.name));
        state.is_some_and(|state| Arc::ptr_eq(state, builtin))
    }
}

fn unavailable(name: &str) -> Error {
    Error::unavailable(format!("'{name}' is not available."))
}
