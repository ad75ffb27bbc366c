//! One call into a plugin: what it is allowed and shown, and whether it has used what it was not shown.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use proxyhost_types::{Args, Code, Error, Map, Result, Value};
use tracing::warn;

use crate::Context;
use crate::catalog::Loaded;
use crate::facts::Facts;
use crate::function::Function;
use crate::grant::Grant;
use crate::secrets::{Reader, each_text, refuse_mask, refuse_unless_carried, refuse_withheld};

/// A plugin at work on a device, with what it is allowed there.
pub(crate) struct Sandbox {
    pub plugin: Arc<Loaded>,
    pub grant: Grant,
    pub reader: Reader,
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
    pub fn new(cx: &Context, plugin: &Arc<Loaded>) -> Result<Self> {
        let (facts, is_python) = (cx.device.facts(), plugin.code.is_python());
        let grant = Grant::resolve(&plugin.name, is_python, &facts.config, &facts.pillar)?;
        Ok(Self {
            plugin: plugin.clone(),
            reader: Reader::new(plugin, &grant, &facts.proxy),
            grant,
            shown: Mutex::default(),
            misuse: cx.sandbox.as_ref().map(|outer| outer.misuse.clone()).unwrap_or_default(),
            is_nested: cx.is_guest(),
        })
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
    pub fn check_arguments(&self, function: &Function, args: &Args) -> Result<()> {
        let (is_driver, acts) = match function {
            Function::Builtin(builtin) => (false, !builtin.guest_safe),
            Function::Plugin(plugin, _) => (plugin.code.is_driver(), plugin.code.is_driver()),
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

impl Context {
    /// A return or an event, as a returner, an executor or an engine may see it.
    pub(crate) fn conceal(&self, plugin: &Arc<Loaded>, load: &Value) -> Result<Value> {
        let reader = Sandbox::new(self, plugin)?.reader;
        let (concealed, loss) = self.device.facts().secrets().view(&reader).conceal(load);
        if let Some(loss) = loss {
            warn!(device = self.id(), "A text was masked for the plugin {}: {loss}", plugin.name);
        }
        Ok(concealed)
    }

    /// A beacon's or an engine's settings, as its plugin may see them.
    pub(crate) fn settings_for(&self, plugin: &Arc<Loaded>, settings: &Map) -> Result<Map> {
        let reader = Sandbox::new(self, plugin)?.reader;
        Ok(self.device.facts().secrets().view(&reader).own_settings(settings))
    }

    /// A section of the options, such as `proxy`, as the caller may see it.
    pub(crate) fn shown_section(&self, key: &str, section: &Map) -> Map {
        match &self.sandbox {
            Some(sandbox) => self.device.facts().secrets().view(&sandbox.reader).section(key, section),
            None => section.clone(),
        }
    }
}
