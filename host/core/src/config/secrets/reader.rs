//! Which credentials one plugin is given, and what to tell the operator about the rest.

use proxyhost_matcher::Glob;
use proxyhost_settings::secret_at;
use proxyhost_types::{Map, Result, Value};

use crate::config::grant::Grant;

/// A plugin, as the reader of a device's data. The default has no name and no grants.
#[derive(Default)]
pub(crate) struct Reader {
    pub(super) name: String,
    patterns: Vec<String>,
    globs: Vec<Glob>,
    /// Otherwise its `secrets` count only if its manifest lists them, so it is advised to use `pillar`.
    takes_any_secret: bool,
    /// It is granted `*`, and so also sees credentials that pillar does not have, such as those in a device's output.
    pub(super) sees_all: bool,
    /// The device's `proxy` settings.
    settings: Map,
}

#[derive(PartialEq, Eq)]
pub(super) struct Standing {
    name: String,
    patterns: Vec<String>,
    takes_any_secret: bool,
}

impl Reader {
    /// `needed` are the secrets that the plugin asks for, or `None` if it takes any that it is granted.
    pub fn new(name: &str, grant: &Grant, needed: Option<&[String]>, settings: &Map) -> Self {
        let secrets = grant.secrets.iter().filter(|name| needed.is_none_or(|needed| needed.contains(name)));
        let secrets = secrets.map(|name| format!("proxy:{name}"));
        let patterns: Vec<_> = grant.pillar.iter().cloned().chain(secrets).collect();
        Self {
            name: name.to_owned(),
            globs: patterns.iter().map(|pattern| Glob::new(pattern)).collect(),
            patterns,
            takes_any_secret: needed.is_none(),
            sees_all: grant.pillar.iter().any(|pattern| pattern == "*"),
            settings: settings.clone(),
        }
    }

    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// Readers with the same standing are shown the same, but for the logins of their devices.
    pub(super) fn standing(&self) -> Standing {
        Standing {
            name: self.name.clone(),
            patterns: self.patterns.clone(),
            takes_any_secret: self.takes_any_secret,
        }
    }

    /// A path is given with all that is under it.
    pub fn is_given(&self, path: &str) -> bool {
        let ends = || path.match_indices(':').map(|(at, _)| at).chain([path.len()]);
        self.globs.iter().any(|glob| ends().any(|end| glob.matches(&path[..end])))
    }

    /// Fails for a device's login that is granted but must not be sent, such as a reference that nothing resolved.
    pub(super) fn check_login(&self, key: &str) -> Result<()> {
        check_granted(&self.settings, key)
    }

    /// The setting that would give a path.
    pub(super) fn remedy(&self, path: &str) -> String {
        match path.strip_prefix("proxy:") {
            Some(key) if self.takes_any_secret => {
                format!("add {} to plugin_grants:{}:secrets", glob_for(key), self.name)
            }
            _ => format!("add {} to plugin_grants:{}:pillar", glob_for(path), self.name),
        }
    }
}

/// A glob that fits the path, and has nothing in it that a glob, YAML or a sentence would take for its own.
pub fn glob_for(path: &str) -> String {
    path.replace(|c: char| !c.is_alphanumeric() && !"_-.:/".contains(c), "?")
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
