//! Serves the WIT's exports from the constant tables that the macros write.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::marker::PhantomData;

pub use proxyhost_types::TemplateParams;
use proxyhost_types::setting::Setting;
use proxyhost_types::{
    Args, Error, Export, FromValue, Manifest, Map, Needs, Param, Result, Signature, Value, msgpack,
};

use crate::bindings::driver::exports::proxyhost::plugin::lifecycle;
use crate::bindings::module::exports::proxyhost::plugin::functions;
use crate::bindings::{host, unpack};

type Text = &'static str;
type Reply<T> = Result<T, host::types::Error>;
type MakeDefault = fn() -> Value;
type Declare = fn() -> Vec<Setting>;

pub struct Plugin {
    pub name: Text,
    pub version: Text,
    pub doc: Text,
    pub proxytypes: &'static [Text],
    pub needs: &'static [(Text, Text)],
    pub settings: Option<&'static [Declare]>,
    pub modules: &'static [&'static [Function]],
    pub stateless: bool,
    pub ignores_grains: bool,
}

pub struct Function {
    /// Each kind and name that it answers to.
    pub names: &'static [(Text, Text)],
    pub doc: Text,
    pub params: &'static [(Text, Option<MakeDefault>)],
    pub varargs: Option<Text>,
    pub kwargs: Option<Text>,
    pub outputter: Option<Text>,
    pub on_driver: bool,
    pub pushes: bool,
    pub template: Option<fn() -> TemplateParams>,
    pub call: fn(Option<&mut dyn Any>, &mut Map) -> Result<Value>,
}

pub trait Described {
    const PLUGIN: &'static Plugin;
}

/// The lifecycle, with what a driver gets for each method that it leaves out.
pub trait Driver: Any + Sized {
    fn on_init(config: Map) -> Result<Self>;

    fn on_alive(&mut self) -> Option<bool> {
        None
    }

    fn on_ping(&mut self) -> Result<bool> {
        Ok(self.on_alive().unwrap_or(true))
    }

    fn on_grains(&mut self) -> Result<Value> {
        Ok(Map::new().into())
    }

    fn on_shutdown(self) -> Result<()> {
        Ok(())
    }
}

thread_local! {
    static RUNNING: Cell<Option<&'static Plugin>> = const { Cell::new(None) };
    /// Borrowed for as long as one of the driver's methods runs.
    static DRIVER: RefCell<Option<Box<dyn Any>>> = const { RefCell::new(None) };
}

/// Runs at the start of every export: a component has no `main`.
fn enter(plugin: &'static Plugin) {
    if RUNNING.replace(Some(plugin)).is_none() {
        // Without this, the host sees a panic as a bare `unreachable` trap.
        std::panic::set_hook(Box::new(|panic| {
            let text = panic.payload_as_str().unwrap_or("no message");
            host::system::panicking(&match panic.location() {
                Some(at) => format!("{text} ({}:{})", at.file(), at.line()),
                None => text.to_owned(),
            });
        }));
    }
}

pub fn driver<D: Any>(driver: Option<&mut dyn Any>) -> Result<&mut D> {
    driver.and_then(<dyn Any>::downcast_mut).ok_or_else(|| Error::disconnected("the driver is not running"))
}

fn with_driver<D: Any, T>(work: impl FnOnce(&mut D) -> Result<T>) -> Result<T> {
    DRIVER.with_borrow_mut(|slot| work(driver(slot.as_deref_mut())?))
}

/// Runs one of this plugin's own functions without leaving the instance, if it can run here.
pub(crate) fn call_own(kind: &str, name: &str, args: &mut Args) -> Option<Result<Value>> {
    let function = RUNNING.get()?.find(kind, name)?;
    if function.on_driver {
        // In a fresh instance there is no driver, and the host has to carry the call.
        let busy = DRIVER.with(|slot| slot.try_borrow().is_err());
        if !busy {
            return None;
        }
        return Some(Err(Error::reentrant(format!(
            "'{name}' runs on the driver, which is making this call; call the Rust function instead"
        ))));
    }
    if function.template.is_some() {
        // Only the host can make its config.
        return None;
    }
    let bound = function.signature(name).bind(std::mem::take(args));
    Some(bound.and_then(|mut bound| (function.call)(None, &mut bound)))
}

impl Plugin {
    fn functions(&self) -> impl Iterator<Item = &'static Function> {
        self.modules.iter().copied().flatten()
    }

    fn find(&self, kind: &str, name: &str) -> Option<&'static Function> {
        self.functions().find(|function| function.names.contains(&(kind, name)))
    }

    fn manifest(&self) -> Manifest {
        let needs = |key| self.needs.iter().filter(|need| need.0 == key).map(|need| need.1.into()).collect();
        let exports = |function: &'static Function| {
            function.names.iter().map(|(kind, name)| Export {
                kind: (*kind).into(),
                on_driver: function.on_driver,
                signature: function.signature(name),
                template: function.template.map(|declare| declare()),
                pushes: function.pushes,
            })
        };
        Manifest {
            name: self.name.into(),
            version: self.version.into(),
            doc: self.doc.into(),
            proxytypes: self.proxytypes.iter().map(|name| (*name).into()).collect(),
            needs: Needs {
                transports: needs("transports"),
                calls: needs("calls"),
                endpoints: needs("endpoints"),
                secrets: needs("secrets"),
                folders: needs("folders"),
            },
            settings: self.settings.map(|tables| tables.iter().flat_map(|declare| declare()).collect()),
            functions: self.functions().flat_map(exports).collect(),
            stateless: self.stateless,
            ignores_grains: self.ignores_grains,
        }
    }
}

impl Function {
    fn signature(&self, name: &str) -> Signature {
        let param = |(name, default): &(Text, Option<MakeDefault>)| Param {
            name: (*name).into(),
            default: default.map(|make| make()),
        };
        Signature {
            name: name.into(),
            doc: self.doc.into(),
            params: self.params.iter().map(param).collect(),
            varargs: self.varargs.map(Into::into),
            kwargs: self.kwargs.map(Into::into),
            outputter: self.outputter.map(Into::into),
        }
    }
}

pub struct Exports<P, D = ()>(PhantomData<(P, D)>);

impl<P: Described, D> functions::Guest for Exports<P, D> {
    fn describe() -> Vec<u8> {
        enter(P::PLUGIN);
        msgpack::encode_map(&P::PLUGIN.manifest().into_map())
    }

    fn invoke(kind: String, name: String, args: Vec<u8>) -> Reply<Vec<u8>> {
        enter(P::PLUGIN);
        let missing = || Error::unavailable(format!("'{name}' is not available."));
        let function = P::PLUGIN.find(&kind, &name).ok_or_else(missing)?;
        let mut args = Map::from_value(unpack(args)?)?;
        let value = if function.on_driver {
            DRIVER.with_borrow_mut(|slot| (function.call)(slot.as_deref_mut(), &mut args))
        } else {
            (function.call)(None, &mut args)
        };
        Ok(msgpack::encode(&value?))
    }
}

impl<P: Described, D: Driver> lifecycle::Guest for Exports<P, D> {
    fn init(config: Vec<u8>) -> Reply<()> {
        enter(P::PLUGIN);
        DRIVER.with_borrow_mut(|slot| {
            *slot = None;
            *slot = Some(Box::new(D::on_init(Map::from_value(unpack(config)?)?)?));
            Ok(())
        })
    }

    fn alive() -> Option<bool> {
        with_driver(|driver: &mut D| Ok(driver.on_alive())).unwrap_or(Some(false))
    }

    fn ping() -> Reply<bool> {
        Ok(with_driver(D::on_ping)?)
    }

    fn grains() -> Reply<Vec<u8>> {
        Ok(msgpack::encode(&with_driver(D::on_grains)?))
    }

    fn shutdown() -> Reply<()> {
        DRIVER.with_borrow_mut(|slot| match slot.take().map(|driver| driver.downcast::<D>()) {
            Some(Ok(driver)) => Ok(driver.on_shutdown()?),
            _ => Ok(()),
        })
    }
}

#[doc(hidden)]
#[macro_export]
macro_rules! __export_plugin {
    ($plugin:expr $(, $driver:ty)?) => {
        const _: () = {
            struct __Plugin;
            impl $crate::export::Described for __Plugin {
                const PLUGIN: &'static $crate::export::Plugin = &$plugin;
            }
            type __Exports = $crate::export::Exports<__Plugin $(, $driver)?>;
            $crate::bindings::module::export_functions!(__Exports);
            $(
                type __Driver = $crate::export::Exports<__Plugin, $driver>;
                $crate::bindings::driver::export_lifecycle!(__Driver);
            )?
        };
    };
}
