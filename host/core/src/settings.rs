//! Holds a device's settings against what its plugin and the transports declare, before any login.

use std::sync::Arc;

use proxyhost_settings::{Cause, Fault, Rules, has_host_option, secret_at};
use proxyhost_types::{Map, Result, Value};

use crate::Source;
use crate::catalog::Loaded;
use crate::facts::Facts;
use crate::grant::Grant;

/// A plugin's own files, which show what use it has for a name that it does not declare.
#[derive(Clone)]
pub(crate) enum Wording {
    /// It declares whatever it reads.
    Bundled,
    Compiled(Arc<[u8]>),
    Python(Arc<crate::Python>),
}

impl Wording {
    pub fn of(source: &Source) -> Self {
        match &source.python {
            Some(python) => Self::Python(python.clone()),
            None if source.bundled => Self::Bundled,
            None => Self::Compiled(source.bytes.clone()),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        match self {
            Self::Bundled => false,
            // Compiled texts have nothing between them, so a name cannot be told from a part of one.
            Self::Compiled(bytes) => memchr::memmem::find(bytes, name.as_bytes()).is_some(),
            Self::Python(python) => python.files.iter().any(|file| has_word(&file.bytes, name)),
        }
    }
}

fn has_word(code: &[u8], name: &str) -> bool {
    let is_in_name =
        |at: usize| code.get(at).is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    let mut places = memchr::memmem::find_iter(code, name.as_bytes());
    places.any(|at| !at.checked_sub(1).is_some_and(is_in_name) && !is_in_name(at + name.len()))
}

impl Loaded {
    fn faults(&self, settings: &Map) -> Vec<Fault> {
        let manifest = self.code.manifest();
        let rules = if self.code.is_python() { Rules::of_python() } else { Rules::of_driver(manifest) };
        let is_own = |key: &str| {
            manifest.needs.secrets.iter().any(|secret| secret == key)
                || (manifest.settings.is_none() && self.wording.has(key))
        };
        rules.faults(settings, &is_own)
    }

    /// Refuses a misspelt key, a wrong value, and a secret that is only a reference.
    pub(crate) fn check_settings(&self, facts: &Facts) -> Result<()> {
        if let Some(fault) = self.faults(&facts.proxy).first() {
            return Err(fault.error().context("proxy"));
        }
        for name in Grant::resolve(&self.name, self.code.is_python(), &facts.config, &facts.pillar)?.secrets {
            check_granted(&facts.proxy, &name)?;
        }
        Ok(())
    }
}

/// Refuses a job while a restriction stands among the device's settings, where nothing applies it.
///
/// The check before a login would not do, since `cmd.run` and `file.managed` need none.
pub(crate) fn check_no_host_option(driver: Option<&Loaded>, facts: &Facts) -> Result<()> {
    if !has_host_option(&facts.proxy) {
        return Ok(());
    }
    let faults = match driver {
        Some(driver) => driver.faults(&facts.proxy),
        None => rules_without_driver(facts).faults(&facts.proxy, &|_| false),
    };
    match faults.iter().find(|fault| fault.cause == Cause::Misplaced) {
        Some(fault) => Err(fault.error().context("proxy")),
        None => Ok(()),
    }
}

/// Refuses to hand a plugin a secret that is only a reference, or a list or a mapping that holds one.
pub(crate) fn check_granted(settings: &Map, path: &str) -> Result<()> {
    match settings.lookup(path, ":") {
        Some(Value::Map(map)) => {
            map.keys().try_for_each(|key| check_granted(settings, &format!("{path}:{key}")))
        }
        Some(Value::List(items)) => {
            (0..items.len()).try_for_each(|at| check_granted(settings, &format!("{path}:{at}")))
        }
        Some(Value::Str(_) | Value::Float(_)) => {
            secret_at(settings, path).map(drop).map_err(|error| error.context("proxy"))
        }
        _ => Ok(()),
    }
}

/// For an endpoint in `plugin_grants`. Only the transports read it, and a plugin may use any of them.
pub(crate) fn check_endpoint(settings: &Map) -> Result<()> {
    Rules::of_endpoint().check(settings, &|_| false)
}

/// Why a device without a driver has none, if it is for a misspelt `proxytype`; or what is wrong with a control proxy.
pub(crate) fn check_without_driver(facts: &Facts) -> Result<()> {
    rules_without_driver(facts).check(&facts.proxy, &|_| false).map_err(|error| error.context("proxy"))
}

fn rules_without_driver(facts: &Facts) -> Rules<'static> {
    if facts.is_control() { Rules::of_control() } else { Rules::of_transports(&[]) }
}
