//! Salt's `proxy` file and its includes. No defaults are applied.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use proxyhost_options as opt;
use proxyhost_types::{Map, Value};

use crate::node::Kind;
use crate::{inventory, logins, paths, text, yaml};

const MAX_INCLUDE_DEPTH: usize = 16;
const MAX_FILES: usize = 20_000;

/// A file that was read and is not a config. The functions here return it inside their error.
#[derive(Debug)]
pub struct BadFile {
    pub path: PathBuf,
    pub line: Option<usize>,
    /// What is wrong, with its line and column if it has them.
    pub why: String,
}

impl BadFile {
    fn new(path: &Path, why: &anyhow::Error) -> Self {
        let line = why.downcast_ref::<yaml::Error>().map(|error| error.line);
        Self { path: path.to_owned(), line, why: why.to_string() }
    }
}

impl Display for BadFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Error parsing configuration file: {} - {}", self.path.display(), self.why)
    }
}

impl std::error::Error for BadFile {}

/// `DIR/proxy`, then `default_include`, then `include`; `None` if there is no file at all.
///
/// Included files merge with each other at every level, and replace whole keys of the main file.
pub fn read(dir: &Path) -> Result<Option<Map>> {
    let (config, files) = read_named(dir, "proxy")?;
    Ok(if files.is_empty() { None } else { Some(config) })
}

/// As [`read`], for a daemon such as `proxy` or `master`. It also gives the files that were read, in order.
pub fn read_named(dir: &Path, daemon: &str) -> Result<(Map, Vec<PathBuf>)> {
    let main = dir.join(daemon);
    let mut reader = Reader::default();
    let exists = main.try_exists().with_context(|| format!("cannot read {}", main.display()))?;
    let mut config = if exists { reader.file(&main)? } else { Map::new() };
    for patterns in [default_include(&config, daemon)?, patterns(&config, opt::INCLUDE.name)?] {
        config.extend(reader.include(dir, &patterns)?);
    }
    Ok((config, reader.files))
}

/// What `DIR/proxy.d/ID/*.conf` sets for one device. Its keys replace those of [`read`] whole.
pub fn read_device(dir: &Path, id: &str) -> Result<Map> {
    read_overlay(dir, &read(dir)?.unwrap_or_default(), id)
}

/// As [`read_device`], given the result of [`read`], so that a fleet parses the common files once.
pub fn read_overlay(dir: &Path, config: &Map, id: &str) -> Result<Map> {
    Reader::default().overlay(dir, config, id)
}

/// Where the keys of a config are set. It reads the files again, and so is for errors.
#[derive(Default)]
pub struct Places(HashMap<String, (PathBuf, usize)>);

impl Places {
    /// For the config of the device `id`. A file that can no longer be read has no places.
    pub fn read(dir: &Path, id: &str) -> Self {
        let (config, files) = read_named(dir, "proxy").unwrap_or_default();
        let mut reader = Reader { files, ..Reader::default() };
        _ = reader.overlay(dir, &config, id);
        let mut places = Self::default();
        for path in reader.files {
            let Some(root) = text::read(&path).ok().and_then(|text| yaml::parse(&text).ok()) else {
                continue;
            };
            let Kind::Map(pairs) = &root.kind else { continue };
            for (key, _) in pairs {
                places.0.insert(key.text().unwrap_or_default().to_owned(), (path.clone(), key.place.line));
            }
        }
        places
    }

    /// The message, after the file and line that set `key` last.
    pub fn prefix(&self, key: &str, message: impl Display) -> String {
        match self.0.get(key) {
            Some((path, line)) => format!("{}, line {line}: {message}", path.display()),
            None => message.to_string(),
        }
    }
}

fn default_include(config: &Map, daemon: &str) -> Result<Vec<String>> {
    if config.contains(opt::DEFAULT_INCLUDE.name) {
        patterns(config, opt::DEFAULT_INCLUDE.name)
    } else {
        Ok(vec![format!("{daemon}.d/*.conf")])
    }
}

fn patterns(config: &Map, key: &str) -> Result<Vec<String>> {
    match config.get(key).filter(|value| value.is_truthy()) {
        None => Ok(Vec::new()),
        Some(Value::Str(pattern)) => Ok(vec![pattern.clone()]),
        Some(Value::List(items)) => Ok(items.iter().map(Value::to_string).collect()),
        Some(_) => bail!("'{key}' must be a path or a list of paths"),
    }
}

#[derive(Default)]
struct Reader {
    per_device: bool,
    files: Vec<PathBuf>,
    /// The files whose includes are being read.
    open: Vec<PathBuf>,
}

impl Reader {
    fn overlay(&mut self, dir: &Path, config: &Map, id: &str) -> Result<Map> {
        inventory::check_id(id).map_err(|why| anyhow!("device {id:?}: {why}"))?;
        if !opt::APPEND_MINIONID_CONFIG_DIRS.get(config).iter().any(|key| key == opt::DEFAULT_INCLUDE.name) {
            return Ok(Map::new());
        }
        let folder = glob::Pattern::escape(id);
        let in_folder = |pattern: &String| match pattern.rsplit_once('/') {
            Some((parent, name)) => format!("{parent}/{folder}/{name}"),
            None => format!("{folder}/{pattern}"),
        };
        self.per_device = true;
        self.include(dir, &default_include(config, "proxy")?.iter().map(in_folder).collect::<Vec<_>>())
    }

    fn file(&mut self, path: &Path) -> Result<Map> {
        self.files.push(path.to_owned());
        ensure!(
            self.files.len() <= MAX_FILES,
            "{}: more than {MAX_FILES} files are included",
            path.display()
        );
        let is_schedule = path.ends_with("_schedule.conf");
        // The schedule and the beacons that a device saved are its own, and are read with its other saved state.
        if is_schedule && self.per_device {
            return Ok(Map::new());
        }
        let config =
            text::read(path).and_then(|text| parse(&text).map_err(|why| BadFile::new(path, &why).into()));
        match config {
            Ok(config) if config.contains("beacons_changed") => Ok(Map::new()),
            // Salt writes these files itself, and a crash may have cut one short.
            Err(error) if is_schedule || (self.per_device && path.ends_with("beacons.conf")) => {
                tracing::error!("{error:#}");
                Ok(Map::new())
            }
            config => config,
        }
    }

    /// Salt's `include_config`.
    fn include(&mut self, base: &Path, patterns: &[String]) -> Result<Map> {
        let mut merged = Map::new();
        for pattern in patterns {
            // The home folder is expanded apart, since its own name is no pattern.
            let found = match pattern.strip_prefix("~/") {
                Some(rest) => paths::find(&paths::resolve(base, "~"), rest),
                None => paths::find(base, pattern),
            };
            for path in found {
                let path = path?;
                if !path.is_file() {
                    continue;
                }
                let identity = path.canonicalize().unwrap_or_else(|_| path.clone());
                if self.open.contains(&identity) || self.open.len() >= MAX_INCLUDE_DEPTH {
                    let why = format!("it includes itself, or lies over {MAX_INCLUDE_DEPTH} includes deep");
                    return Err(BadFile { path, line: None, why }.into());
                }
                let mut config = self.file(&path)?;
                // A scheduled job is replaced, not merged.
                if let (Some(Value::Map(old)), Some(Value::Map(new))) =
                    (merged.get_mut(opt::SCHEDULE.name), config.get(opt::SCHEDULE.name))
                {
                    old.extend(new.clone());
                }
                self.open.push(identity);
                let nested = self::patterns(&config, opt::INCLUDE.name)?;
                config.extend(self.include(path.parent().unwrap_or(base), &nested)?);
                self.open.pop();
                merged.merge(config, true);
            }
        }
        Ok(merged)
    }
}

fn parse(text: &str) -> Result<Map> {
    let document = yaml::parse(text)?.build(&mut logins::as_typed)?;
    let mut config = match document {
        Value::Map(config) => config,
        empty if !empty.is_truthy() => Map::new(),
        other => bail!("conf should be a document, not <class '{}'>.", other.type_name()),
    };
    if let Some(id) = config.get_mut(opt::ID.name).filter(|id| !id.is_nil()) {
        *id = id.to_string().into();
    }
    patterns(&config, opt::INCLUDE.name).and(default_include(&config, "proxy"))?;
    Ok(config)
}
