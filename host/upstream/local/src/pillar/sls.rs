//! Renders SLS files with what they include, and merges them.

use std::collections::HashMap;
use std::sync::Arc;

use proxyhost_core::BoxFuture;
use proxyhost_matcher::Glob;
use proxyhost_options as opt;
use proxyhost_render::Merge;
use proxyhost_types::{Map, Result, Value, list, map};

use super::files::{Files, paths_of};

const MAX_INCLUDE_DEPTH: usize = 32;

/// Compiles the files of one environment.
pub struct Compiler<'a> {
    pub files: &'a Arc<Files>,
    pub opts: &'a Map,
    pub merge: &'a Merge,
    pub env: &'a str,
    pub is_known_env: bool,
    /// The SLS names that may be missing, with their environments.
    pub optional: &'a [(String, String)],
    pub errors: &'a mut Vec<String>,
    /// Each file as it rendered, without what it includes.
    pub rendered: HashMap<String, Map>,
}

impl Compiler<'_> {
    /// Merges the files that fit `patterns` into `pillar`.
    pub async fn add_to(mut self, mut pillar: Map, patterns: &[String]) -> Result<Map> {
        for pattern in patterns {
            for sls in self.expand(pattern).await? {
                let data = self.sls(&sls, &Map::new(), 0).await?;
                pillar = self.merge.apply(pillar, data);
            }
        }
        Ok(pillar)
    }

    /// The SLS names that fit a glob, or else the glob itself, to be reported as missing.
    async fn expand(&mut self, pattern: &str) -> Result<Vec<String>> {
        let env = self.env;
        if !self.is_known_env {
            self.errors.push(format!("No matching pillar environment for environment '{env}' found"));
            return Ok(Vec::new());
        }
        let (glob, mut names) = (Glob::new(pattern), Vec::new());
        if pattern.contains(['*', '?', '[']) {
            for path in self.files.roots.list(env, "").await? {
                let Some(stem) = path.strip_suffix("/init.sls").or(path.strip_suffix(".sls")) else {
                    continue;
                };
                let name = stem.replace('/', ".");
                if glob.matches(&name) {
                    names.push(name);
                }
            }
        }
        names.sort();
        names.dedup();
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
        Ok(parts.into_iter().reduce(|all, part| self.merge.apply(all, part)).unwrap_or_default())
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
