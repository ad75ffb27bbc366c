//! What the operator allows a plugin: `plugin_grants` and `plugin_limits`.

use std::path::PathBuf;
use std::time::Duration;

use proxyhost_matcher::glob;
use proxyhost_options as opt;
use proxyhost_settings::Rules;
use proxyhost_types::{Error, FromValue, Map, Result, Value};

const GRANTS: &str = opt::PLUGIN_GRANTS.key();
const KEYS: [&str; 6] = opt::GRANT_KINDS;
const MIB: f64 = (1 << 20) as f64;

/// What one call into a plugin may use. The field docs give each one's key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    /// `memory_mb`, in bytes.
    pub memory: usize,
    /// `cpu_seconds`: time spent in the guest's own code.
    pub cpu: Duration,
    /// `wall_seconds`: the whole of a function call, waiting included.
    pub wall: Duration,
    /// `connect_seconds`: the same for `init`, `alive`, `ping`, `grains` and `shutdown`.
    pub connect: Duration,
    /// `handles`: sessions, channels and files open at once.
    pub handles: usize,
    /// `reply_mb`, in bytes: one value in either direction.
    pub reply: usize,
    /// `log_lines_per_second`.
    pub log_rate: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            memory: 64 << 20,
            cpu: Duration::from_secs(10),
            wall: Duration::from_secs(3600),
            connect: Duration::from_secs(120),
            handles: 64,
            reply: 16 << 20,
            log_rate: 100,
        }
    }
}

impl Limits {
    /// These limits, changed by a map of settings.
    pub fn with(mut self, settings: &Map) -> Result<Self> {
        for (key, value) in settings {
            let number = f64::from_value(value.clone()).ok().filter(|number| *number > 0.0);
            let number =
                number.ok_or_else(|| Error::invocation(format!("'{key}' must be a number above 0")))?;
            let seconds = || Duration::from_value(Value::Float(number));
            match key.as_str().unwrap_or_default() {
                "memory_mb" => self.memory = (number * MIB) as usize,
                "cpu_seconds" => self.cpu = seconds()?,
                "wall_seconds" => self.wall = seconds()?,
                "connect_seconds" => self.connect = seconds()?,
                "handles" => self.handles = number as usize,
                "reply_mb" => self.reply = (number * MIB) as usize,
                "log_lines_per_second" => self.log_rate = number as u32,
                _ => {
                    return Err(Error::invocation(format!(
                        "'{key}' is not a limit; use memory_mb, cpu_seconds, wall_seconds, connect_seconds, \
                         handles, reply_mb or log_lines_per_second"
                    )));
                }
            }
        }
        Ok(self)
    }
}

/// A granted directory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Folder {
    pub path: PathBuf,
    pub writable: bool,
}

/// One plugin's allowance on one device. Empty means nothing beyond the defaults.
#[derive(Clone, Debug, Default)]
pub(crate) struct Grant {
    pub calls: Vec<String>,
    pub endpoints: Map,
    /// Globs of paths in pillar, or in the options.
    pub pillar: Vec<String>,
    pub secrets: Vec<String>,
    pub folders: Vec<(String, Folder)>,
    pub limits: Limits,
}

impl Grant {
    /// Whether `calls` names this function.
    pub fn lists_call(&self, name: &str) -> bool {
        self.calls.iter().any(|pattern| glob(pattern, name))
    }

    /// It includes what is granted under the name `shared`, if the plugin's runtime has one.
    pub fn resolve(plugin: &str, shared: Option<&str>, config: &Map, pillar: &Map) -> Result<Self> {
        let defaults = opt::PLUGIN_LIMITS.read(config)?;
        let limits = Limits::default().with(&defaults).map_err(|error| error.context(opt::PLUGIN_LIMITS))?;
        let Some(shared) = shared else {
            return Self::written_for(plugin, limits, config, pillar);
        };
        let common = Self::written_for(shared, limits, config, pillar)?;
        Ok(common.and(Self::written_for(plugin, common.limits, config, pillar)?))
    }

    /// Where both name an endpoint or a folder, `own` wins.
    fn and(&self, mut own: Self) -> Self {
        own.calls.extend_from_slice(&self.calls);
        own.pillar.extend_from_slice(&self.pillar);
        own.secrets.extend_from_slice(&self.secrets);
        for (name, endpoint) in &self.endpoints {
            if own.endpoints.get_key(name).is_none() {
                own.endpoints.insert(name, endpoint);
            }
        }
        for folder in &self.folders {
            if own.folders.iter().all(|(name, _)| *name != folder.0) {
                own.folders.push(folder.clone());
            }
        }
        own
    }

    /// Pillar supplies the keys that `plugin_grants_from_pillar` lets it, and config wins where both speak.
    /// Grains are never read, since drivers write them.
    fn written_for(plugin: &str, limits: Limits, config: &Map, pillar: &Map) -> Result<Self> {
        let place = |error: Error| error.context(format!("{GRANTS}:{plugin}"));
        let section = |tree: &Map| -> Result<Map> {
            let Some(grants) = tree.read::<Map>(GRANTS)? else { return Ok(Map::new()) };
            Ok(grants.read(plugin).map_err(|error| error.context(GRANTS))?.unwrap_or_default())
        };
        let mut settings = section(pillar)?;
        match opt::PLUGIN_GRANTS_FROM_PILLAR.given(config) {
            Some(Value::List(allowed)) => settings.retain(|key, _| allowed.contains(key)),
            _ if config.read(opt::PLUGIN_GRANTS_FROM_PILLAR.name)? == Some(false) => settings = Map::new(),
            _ => {}
        }
        settings.merge(section(config)?, false);
        Self::parse(settings, limits).map_err(place)
    }

    /// Finds a mistake in the config's grants at start, rather than in some later job.
    pub fn check_all(config: &Map) -> Result<()> {
        let grants: Map = config.read(GRANTS)?.unwrap_or_default();
        let mut names = grants.keys().map(Value::to_string).chain([String::new()]);
        names.try_for_each(|name| Self::resolve(&name, None, config, &Map::new()).map(drop))
    }

    fn parse(mut settings: Map, limits: Limits) -> Result<Self> {
        if let Some(key) = settings.keys().find(|key| !key.as_str().is_some_and(|key| KEYS.contains(&key))) {
            return Err(Error::invocation(format!("'{key}' is not a grant; use {}", KEYS.join(", "))));
        }
        let folders: Map = settings.read("folders")?.unwrap_or_default();
        let endpoints: Map = settings.read("endpoints")?.unwrap_or_default();
        for (name, endpoint) in &endpoints {
            let Some(settings) = endpoint.as_map() else { continue };
            // Only the transports read these, and a plugin may use any of them.
            let checked = Rules::of_endpoint().check(settings, &|_| false);
            checked.map_err(|error| error.context(format!("endpoints:{name}")))?;
        }
        Ok(Self {
            calls: settings.take("calls")?,
            endpoints,
            pillar: settings.take("pillar")?,
            secrets: settings.take("secrets")?,
            folders: folders
                .into_iter()
                .map(|(name, value)| folder(name.to_string(), value))
                .collect::<Result<_>>()?,
            limits: limits.with(&settings.read("limits")?.unwrap_or_default())?,
        })
    }

    /// Whether it reaches further than any plugin may by default.
    pub fn is_privileged(&self) -> bool {
        !(self.calls.is_empty()
            && self.endpoints.is_empty()
            && self.pillar.is_empty()
            && self.secrets.is_empty()
            && self.folders.is_empty())
    }
}

fn folder(name: String, value: Value) -> Result<(String, Folder)> {
    let (path, writable) = match value {
        Value::Map(mut map) => (map.take::<Option<String>>("path")?, map.take("write")?),
        other => (other.as_str().map(str::to_owned), false),
    };
    match path.map(PathBuf::from) {
        Some(path) if path.is_absolute() => Ok((name, Folder { path, writable })),
        _ => Err(Error::invocation(format!(
            "folders:{name} must be an absolute path, or {{path: PATH, write: true}}"
        ))),
    }
}

#[cfg(test)]
mod tests {
    use proxyhost_types::{list, map};

    use super::*;

    fn granting(settings: Map) -> Map {
        map! { GRANTS => map! { "acme" => settings } }
    }

    #[test]
    fn config_wins_over_pillar_and_can_cap_it() {
        let pillar = granting(map! { "calls" => list!["cmd.*"], "secrets" => "password" });
        let mut config = granting(map! { "calls" => list!["event.send"] });
        let grant = Grant::resolve("acme", None, &config, &pillar).unwrap();
        assert_eq!((grant.calls, grant.secrets), (vec!["event.send".into()], vec!["password".into()]));

        for cap in [list!["limits"], false.into(), "False".into()] {
            config.insert("plugin_grants_from_pillar", cap);
            assert!(Grant::resolve("acme", None, &config, &pillar).unwrap().secrets.is_empty());
        }
        assert!(!Grant::resolve("other", None, &config, &pillar).unwrap().is_privileged());
    }

    #[test]
    fn a_mistake_is_named() {
        let error = |settings| Grant::check_all(&granting(settings)).unwrap_err().message;
        assert!(error(map! { "call" => "x" }).starts_with("plugin_grants:acme: 'call' is not a grant"));
        assert!(
            error(map! { "limits" => map! { "cpu_seconds" => -1 } })
                .contains("'cpu_seconds' must be a number")
        );
        assert!(
            error(map! { "folders" => map! { "out" => "tmp" } })
                .contains("folders:out must be an absolute path")
        );
    }
}
