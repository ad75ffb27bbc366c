//! Renders SLS files with what they include, and merges them.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use proxyhost_core::BoxFuture;
use proxyhost_fair::Pool;
use proxyhost_options as opt;
use proxyhost_render::Merge;
use proxyhost_types::sharing::{share, weight};
use proxyhost_types::{Map, Result, Value, list, map};

use super::files::{Files, paths_of};
use super::names;
use super::top::Optional;

const MAX_INCLUDE_DEPTH: usize = 32;
/// Merging more bytes than this may take too long for a thread of the runtime.
const LARGE_MERGE: usize = 32 << 10;
/// A merge may copy all that it merges, until the result is shared. So only a few of this size run at once.
const HUGE_MERGE: usize = 1 << 20;
static HUGE_MERGES: LazyLock<Pool> = LazyLock::new(|| Pool::new(4, 1));

/// Compiles the files of one environment.
pub struct Compiler<'a> {
    pub files: &'a Arc<Files>,
    pub opts: &'a Map,
    pub merge: &'a Merge,
    pub env: &'a str,
    pub is_known_env: bool,
    pub optional: &'a Optional,
    pub errors: &'a mut Vec<String>,
    /// Each file as it rendered, without what it includes.
    pub rendered: HashMap<String, Map>,
}

impl Compiler<'_> {
    /// The files that fit `patterns`, each merged with those that it includes.
    pub async fn files(mut self, patterns: &[String]) -> Result<Vec<Map>> {
        let mut parts = Vec::new();
        for pattern in patterns {
            for sls in self.expand(pattern).await? {
                parts.push(self.sls(&sls, &Map::new(), 0).await?);
            }
        }
        Ok(parts)
    }

    /// The SLS names that fit a glob, or else the glob itself, to be reported as missing.
    async fn expand(&mut self, pattern: &str) -> Result<Vec<String>> {
        let env = self.env;
        if !self.is_known_env {
            self.errors.push(format!("No matching pillar environment for environment '{env}' found"));
            return Ok(Vec::new());
        }
        let mut names = Vec::new();
        if pattern.contains(['*', '?', '[']) {
            names = self
                .files
                .roots
                .with_roots(env, pattern, |roots, pattern| names::fitting(&roots, pattern))
                .await?;
        }
        Ok(if names.is_empty() { vec![pattern.to_owned()] } else { names })
    }

    /// One file merged with those that it includes; empty if it fails.
    fn sls<'a>(&'a mut self, sls: &'a str, defaults: &'a Map, depth: usize) -> BoxFuture<'a, Result<Map>> {
        Box::pin(async move {
            let env = self.env;
            let problem = match self.files.render(env, &paths_of(sls), sls, defaults).await {
                _ if depth > MAX_INCLUDE_DEPTH => {
                    format!("SLS '{sls}' is included more than {MAX_INCLUDE_DEPTH} deep")
                }
                Ok(Some((path, Value::Map(own)))) => {
                    return self.with_includes(sls, &path, own, defaults, depth).await;
                }
                Ok(Some(_)) => format!("SLS '{sls}' does not render to a dictionary"),
                Ok(None) if self.may_be_missing(sls) => return Ok(Map::new()),
                Ok(None) => format!(
                    "Specified SLS '{sls}' in environment '{env}' is not available on the salt master"
                ),
                Err(error) if opt::PILLAR_SAFE_RENDER_ERROR.read(self.opts)? => {
                    let error = self.files.cx.scrub(&error.message);
                    tracing::error!(device = self.files.cx.id(), "Rendering SLS '{sls}' failed: {error}");
                    format!("Rendering SLS '{sls}' failed. Please see master log for details.")
                }
                Err(error) => format!("Rendering SLS '{sls}' failed, render error:\n{error}"),
            };
            self.errors.push(problem);
            Ok(Map::new())
        })
    }

    fn may_be_missing(&self, sls: &str) -> bool {
        !self.files.roots.has_roots(self.env) || self.optional.contains(&(self.env.into(), sls.into()))
    }

    async fn with_includes(
        &mut self,
        sls: &str,
        path: &str,
        mut own: Map,
        defaults: &Map,
        depth: usize,
    ) -> Result<Map> {
        let includes = match own.remove("include") {
            None | Some(Value::Nil) => list![],
            Some(includes) => includes,
        };
        self.rendered.insert(sls.to_owned(), own.clone());
        let Value::List(includes) = includes else {
            self.errors.push(format!("Include Declaration in SLS '{sls}' is not formed as a list"));
            own.insert("include", includes);
            return Ok(own);
        };
        let package = match path.rsplit_once('/') {
            Some((folder, _)) => folder.replace('/', ".") + ".",
            None => String::new(),
        };
        let mut parts = self.included(&package, includes, defaults, depth).await?;
        if opt::PILLAR_INCLUDES_OVERRIDE_SLS.read(self.opts)? {
            parts.insert(0, own);
        } else {
            parts.push(own);
        }
        merge_all(self.files.cx.id(), *self.merge, parts).await
    }

    /// An include is a name, or `{name: {defaults: variables, key: "a:b"}}`. A leading dot means `package`.
    async fn included(
        &mut self,
        package: &str,
        includes: Vec<Value>,
        defaults: &Map,
        depth: usize,
    ) -> Result<Vec<Map>> {
        let mut parts = Vec::new();
        for include in includes {
            let (name, how) = match include.as_map().and_then(|map| map.iter().next()) {
                Some((name, how)) => (name.to_string(), how),
                None => (include.to_string(), &Value::Nil),
            };
            let key = how.get("key").filter(|key| key.is_truthy()).map(Value::to_string);
            let pattern = match name.strip_prefix('.') {
                Some(rest) => format!("{package}{rest}"),
                None => name,
            };
            let defaults = how.get("defaults").and_then(Value::as_map).unwrap_or(defaults);
            for sls in self.expand(&pattern).await? {
                let mut data = match self.rendered.get(&sls) {
                    Some(data) => data.clone(),
                    None => self.sls(&sls, defaults, depth + 1).await?,
                };
                if data.is_empty() {
                    continue;
                }
                if let Some(key) = &key {
                    for step in key.rsplitn(MAX_INCLUDE_DEPTH, ':') {
                        data = map! { step => data };
                    }
                }
                parts.push(data);
            }
        }
        Ok(parts)
    }
}

/// Merges each part into the first. The result is shared in the same step, so no device holds a copy while it waits.
pub async fn merge_all(device: &str, merge: Merge, parts: Vec<Map>) -> Result<Map> {
    let is_merge = parts.iter().filter(|part| !part.is_empty()).count() > 1;
    let bytes: usize = if is_merge { parts.iter().map(weight).sum() } else { 0 };
    let work =
        move || share(parts.into_iter().reduce(|all, part| merge.apply(all, part)).unwrap_or_default());
    if bytes <= LARGE_MERGE {
        return Ok(work());
    }
    let _turn = if bytes > HUGE_MERGE { Some(HUGE_MERGES.take(device).await) } else { None };
    proxyhost_fair::compute(device, work).await
}
