//! Which credentials one plugin is given, and what to tell the operator about the rest.

use proxyhost_matcher::Glob;
use proxyhost_types::{Map, Result};

use crate::catalog::Loaded;
use crate::grant::Grant;

/// A plugin, as the reader of a device's data. The default has no name and no grants.
#[derive(Default)]
pub(crate) struct Reader {
    pub(super) name: String,
    globs: Vec<Glob>,
    /// A compiled plugin's `secrets` count only if its manifest lists them, so it is advised to use `pillar`.
    is_python: bool,
    /// It is granted `*`, and so also sees credentials that pillar does not have, such as those in a device's output.
    pub(super) sees_all: bool,
    /// The device's `proxy` settings.
    settings: Map,
}

impl Reader {
    pub fn new(plugin: &Loaded, grant: &Grant, settings: &Map) -> Self {
        let (is_python, needed) = (plugin.code.is_python(), &plugin.code.manifest().needs.secrets);
        let secrets = grant.secrets.iter().filter(|name| is_python || needed.contains(name));
        let secrets = secrets.map(|name| Glob::new(&format!("proxy:{name}")));
        Self {
            name: plugin.name.clone(),
            globs: grant.pillar.iter().map(|pattern| Glob::new(pattern)).chain(secrets).collect(),
            is_python,
            sees_all: grant.pillar.iter().any(|pattern| pattern == "*"),
            settings: settings.clone(),
        }
    }

    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// A path is given with all that is under it.
    pub fn is_given(&self, path: &str) -> bool {
        let ends = || path.match_indices(':').map(|(at, _)| at).chain([path.len()]);
        self.globs.iter().any(|glob| ends().any(|end| glob.matches(&path[..end])))
    }

    /// Fails for a device's login that is granted but must not be sent, such as a reference that nothing resolved.
    pub(super) fn check_login(&self, path: &str) -> Result<()> {
        let Some(key) = path.strip_prefix("proxy:") else { return Ok(()) };
        crate::settings::check_granted(&self.settings, key)
    }

    /// The setting that would give a path.
    pub(super) fn remedy(&self, path: &str) -> String {
        match path.strip_prefix("proxy:") {
            Some(key) if self.is_python => {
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
