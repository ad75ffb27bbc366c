//! One call into a plugin: what it is allowed and shown, and whether it has used what it was not shown.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use proxyhost_matcher::glob;
use proxyhost_types::{Args, Code, Error, Kind, Map, Needs, Result, Value};

use super::callee::Callee;
use super::settings::{check_settings, with_defaults};
use crate::catalog::Loaded;
use crate::config::{
    Facts, Folder, Grant, Reader, each_text, refuse_mask, refuse_unless_carried, refuse_withheld,
};

/// A plugin at work on a device, with what it is allowed there. A grant counts only if the manifest also asks for it.
pub(crate) struct Sandbox {
    plugin: Arc<Loaded>,
    grant: Grant,
    reader: Reader,
    /// The pillar that it was last shown. It is kept for the call only, so that an idle device holds no second copy.
    shown: Mutex<Option<Shown>>,
    /// The first use of a withheld value, by this guest or any other in its chain of calls. From then on nothing
    /// goes out, and each of them fails, so catching the error cannot lead to a push with a default in it.
    misuse: Arc<OnceLock<Error>>,
    /// Whether another guest is among its callers.
    is_nested: bool,
}

struct Shown {
    facts: Arc<Facts>,
    overlay: Option<Arc<Map>>,
    pillar: Map,
}

impl Sandbox {
    /// `outer` is the guest that called it, if one did.
    pub fn new(plugin: &Arc<Loaded>, facts: &Facts, outer: Option<&Self>) -> Result<Self> {
        let grant = plugin.grant(facts)?;
        let needed = if plugin.code.conventions().needs_what_is_granted {
            None
        } else {
            Some(plugin.code.manifest().needs.secrets.as_slice())
        };
        Ok(Self {
            plugin: plugin.clone(),
            reader: Reader::new(&plugin.name, &grant, needed, &facts.proxy),
            grant,
            shown: Mutex::default(),
            misuse: outer.map(|outer| outer.misuse.clone()).unwrap_or_default(),
            is_nested: outer.is_some(),
        })
    }

    pub fn plugin(&self) -> &Arc<Loaded> {
        &self.plugin
    }

    pub fn grant(&self) -> &Grant {
        &self.grant
    }

    pub fn reader(&self) -> &Reader {
        &self.reader
    }

    /// Refuses a call that the guest itself makes, unless its manifest asks for it.
    pub fn check_declared(&self, kind: &Kind, name: &str) -> Result<()> {
        let is_own = self.plugin.export(kind, name).is_some();
        if *kind == Kind::Proxy || is_own || self.needs().calls.iter().any(|pattern| glob(pattern, name)) {
            return Ok(());
        }
        Err(self.undeclared(&format!("call {name}"), "calls", name))
    }

    /// Checked at every depth, so a harmless built-in cannot be made to call a harmful one.
    pub fn check_grant(&self, callee: Callee, facts: &Facts) -> Result<()> {
        let name = &callee.signature().name;
        if self.is_open(callee, facts)? || self.grant.lists_call(name) {
            return Ok(());
        }
        Err(self.denied(&format!("call {name}"), &format!("add {name} to {}", self.setting("calls"))))
    }

    /// Whether it may call a function without a grant.
    fn is_open(&self, callee: Callee, facts: &Facts) -> Result<bool> {
        let (plugin, export) = match callee {
            Callee::Builtin { guest_safe, .. } => return Ok(guest_safe),
            Callee::Plugin(plugin, export) => (plugin, export),
        };
        // Plugins of one name have one grant.
        if plugin.name == self.plugin.name {
            return Ok(true);
        }
        let conventions = plugin.code.conventions();
        let is_guarded = conventions.guarded_functions.contains(&export.signature.name.as_str());
        if plugin.code.is_driver() && !is_guarded {
            return Ok(true);
        }
        // Calling another plugin would borrow whatever that one has been granted, unless they share the grant.
        let own_shared = self.plugin.code.conventions().shared_grant;
        let shared = if conventions.shared_grant == own_shared { None } else { conventions.shared_grant };
        Ok(!Grant::resolve(&plugin.name, shared, &facts.config, &facts.pillar)?.is_privileged())
    }

    /// The settings of an endpoint, credentials included. They are for the transport, never for the guest.
    pub fn endpoint(
        &self,
        transport: &str,
        name: &str,
        facts: &Facts,
        driver: Option<&Loaded>,
    ) -> Result<Map> {
        if !self.needs().transports.iter().any(|needed| needed == transport) {
            return Err(self.undeclared(&format!("use {transport}"), "transports", transport));
        }
        let granted = self.grant.endpoints.get(name);
        let setting = self.setting(&format!("endpoints:{name}"));
        if name == "device" {
            if self.plugin.code.is_driver() {
                return Ok(with_defaults(&self.plugin, transport, &facts.proxy));
            }
            if granted == Some(&Value::Bool(true)) {
                // Settings that the driver was refused for must not reach the device by another way.
                let Some(driver) = driver else { return Ok(facts.proxy.clone()) };
                check_settings(driver, facts)?;
                return Ok(with_defaults(driver, transport, &facts.proxy));
            }
            return Err(self.denied("connect to the device", &format!("set {setting} to true")));
        }
        let what = format!("connect to the endpoint '{name}'");
        if !self.needs().endpoints.iter().any(|needed| needed == name) {
            return Err(self.undeclared(&what, "endpoints", name));
        }
        let remedy =
            || format!("set {setting} to its settings, such as {{host: HOST, port: PORT}} or {{url: URL}}");
        granted.and_then(Value::as_map).cloned().ok_or_else(|| self.denied(&what, &remedy()))
    }

    /// A driver may copy files to its own device, and another plugin if it is granted the function.
    pub fn check_transfer(&self, function: &str, names_server: bool) -> Result<()> {
        if names_server {
            return Err(self.denied(&format!("give {function} a hostname"), "it reaches only the device"));
        }
        if self.plugin.code.is_driver() || self.grant.lists_call(function) {
            return Ok(());
        }
        Err(self.denied(&format!("call {function}"), &format!("add {function} to {}", self.setting("calls"))))
    }

    /// A credential from the device's `proxy` settings.
    pub fn secret(&self, name: &str, settings: &Map) -> Result<String> {
        let what = format!("use the secret '{name}'");
        if !self.needs().secrets.iter().any(|needed| needed == name) {
            return Err(self.undeclared(&what, "secrets", name));
        }
        if !self.grant.secrets.iter().any(|granted| granted == name) {
            return Err(self.denied(&what, &format!("add {name} to {}", self.setting("secrets"))));
        }
        proxyhost_settings::secret_at(settings, name)?
            .ok_or_else(|| Error::invocation(format!("the device has no setting proxy:{name}")))
    }

    pub fn folder(&self, name: &str, write: bool) -> Result<Folder> {
        let what = format!("{} the folder '{name}'", if write { "write to" } else { "read" });
        if !self.needs().folders.iter().any(|needed| needed == name) {
            return Err(self.undeclared(&what, "folders", name));
        }
        let found = self
            .folders()
            .into_iter()
            .find(|(granted, folder)| granted == name && (folder.writable || !write));
        let form = if write { "{path: PATH, write: true}" } else { "its path" };
        let setting = self.setting(&format!("folders:{name}"));
        found.map(|(_, folder)| folder).ok_or_else(|| self.denied(&what, &format!("set {setting} to {form}")))
    }

    /// Every folder that is both needed and granted.
    pub fn folders(&self) -> Vec<(String, Folder)> {
        self.grant
            .folders
            .iter()
            .filter(|(name, _)| {
                self.plugin.code.conventions().needs_what_is_granted || self.needs().folders.contains(name)
            })
            .cloned()
            .collect()
    }

    fn needs(&self) -> &Needs {
        &self.plugin.code.manifest().needs
    }

    fn undeclared(&self, what: &str, need: &str, name: &str) -> Error {
        let mut remedy = format!("its manifest must list {name} in needs.{need}");
        if !matches!(need, "transports" | "calls") {
            remedy += &format!(", and {} must grant it", self.setting(need));
        }
        self.denied(what, &remedy)
    }

    pub fn denied(&self, what: &str, remedy: &str) -> Error {
        Error::denied(format!("plugin {} may not {what}; {remedy}", self.plugin.name))
    }

    pub fn setting(&self, key: &str) -> String {
        format!("plugin_grants:{}:{key}", self.plugin.name)
    }

    /// The device's pillar, or the overlay's, as this plugin may see it.
    pub fn pillar(&self, facts: &Arc<Facts>, overlay: Option<&Arc<Map>>) -> Map {
        let mut shown = self.shown.lock();
        let is_current = |shown: &&Shown| {
            Arc::ptr_eq(&shown.facts, facts)
                && shown.overlay.as_ref().map(Arc::as_ptr) == overlay.map(Arc::as_ptr)
        };
        if let Some(shown) = shown.as_ref().filter(is_current) {
            return shown.pillar.clone();
        }
        let pillar = match overlay {
            Some(overlay) => self.other_pillar(facts, overlay),
            None => facts.secrets().view(&self.reader).tree(&facts.pillar),
        };
        *shown = Some(Shown { facts: facts.clone(), overlay: overlay.cloned(), pillar: pillar.clone() });
        pillar
    }

    pub fn has_been_shown_pillar(&self) -> bool {
        self.shown.lock().is_some()
    }

    /// A pillar that is not the device's own. The credentials of both are withheld.
    pub fn other_pillar(&self, facts: &Facts, pillar: &Map) -> Map {
        facts.secrets_with(pillar).view(&self.reader).tree(pillar)
    }

    /// Remembers the error, if it is the use of a withheld value.
    pub fn note(&self, error: &Error) {
        if error.code == Code::Withheld {
            self.misuse.get_or_init(|| error.clone());
        }
    }

    /// Passes on the verdict of a check, unless a withheld value has been used before.
    pub fn enforce(&self, verdict: Result<()>) -> Result<()> {
        if let Err(error) = &verdict {
            self.note(error);
        }
        self.misuse.get().cloned().map_or(verdict, Err)
    }

    /// A map may carry a withheld value through a function that only handles data, such as `grains.filter_by`.
    pub fn check_arguments(&self, callee: Callee, args: &Args) -> Result<()> {
        let (is_driver, acts) = match callee {
            Callee::Builtin { guest_safe, .. } => (false, !guest_safe),
            Callee::Plugin(plugin, _) => (plugin.code.is_driver(), plugin.code.is_driver()),
        };
        let check = |argument: &Value| {
            argument.usable()?;
            if acts {
                each_text(argument, &refuse_withheld)?;
            }
            if is_driver {
                each_text(argument, &|text| refuse_mask(&self.plugin.name, text))?;
            }
            Ok(())
        };
        self.enforce(args.positional.iter().chain(args.keywords.values()).try_for_each(check))
    }

    /// Another guest may carry a withheld value further. Anyone else gets one only in its place, where it explains itself.
    pub fn check_return(&self, value: &Value, shown: impl FnOnce() -> Value) -> Result<()> {
        self.enforce(if self.is_nested {
            value.usable().map(drop)
        } else {
            refuse_unless_carried(value, shown)
        })
    }
}
