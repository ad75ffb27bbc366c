//! Salt's `dummy` proxy: a device that exists only in memory.

mod pkg;
mod service;
mod settings;

use proxyhost_sdk::prelude::*;

/// The device's state lives in `__context__`, so that it outlives an instance.
pub struct Dummy;

/// A device that exists only in memory, for trials and tests.
#[proxy(
    name = "dummy",
    stateless,
    ignores_grains,
    settings(settings),
    modules(pkg::module, pkg::proxy, service::module, service::proxy)
)]
impl Dummy {
    fn init(config: Map) -> Result<Self> {
        for (setting, class) in [
            (settings::RAISE_MINION_ERROR, "MinionError"),
            (settings::RAISE_COMMANDEXEC_ERROR, "CommandExecutionError"),
        ] {
            if setting.read(&config)? {
                return Err(Error::execution(format!("Raising A {class}.")));
            }
        }
        Ok(Self)
    }

    #[kind("proxy")]
    #[alias("grains_refresh")]
    pub fn grains(&mut self) -> Map {
        map! { "dummy_grain_1" => "one", "dummy_grain_2" => "two", "dummy_grain_3" => "three" }
    }

    #[kind("proxy")]
    #[alias("initialized")]
    pub fn ping(&mut self) -> bool {
        true
    }

    #[kind("proxy")]
    pub fn fns(&mut self) -> Map {
        map! {
            "details" =>
                "This key is here because a function in grains/rest_sample.py called fns() here in the proxymodule."
        }
    }

    #[kind("proxy")]
    pub fn test_from_state(&mut self) -> &'static str {
        "testvalue"
    }
}

impl Dummy {
    fn table(&self, key: &str, initial: &[(&str, &str)]) -> Map {
        salt::context(key).and_then(Value::into_map).unwrap_or_else(|| initial.iter().copied().collect())
    }
}

/// Salt's dummy lets Python raise for a name that it does not know.
fn key_error(name: &Value) -> Error {
    Error::exception(format!("KeyError: {}", name.repr()))
}
