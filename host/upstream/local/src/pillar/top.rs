//! Reads the top files of pillar, and those that they include, as one.

use std::sync::Arc;

use proxyhost_options as opt;
use proxyhost_render::top;
use proxyhost_types::{Error, Map, Result, Value, map};

use super::files::{Files, paths_of};

#[derive(Default)]
pub struct Top {
    /// By environment: each target with its items, in their order.
    pub targets: Map,
    /// The SLS names that may be missing, with their environments.
    pub optional: Vec<(String, String)>,
    pub errors: Vec<String>,
}

impl Top {
    pub async fn read(files: &Arc<Files>, opts: &Map, envs: &[String], top_file: &str) -> Self {
        let mut top = Self::default();
        let primary = [top_file.to_owned()];
        let mut includes = Vec::new();
        for env in envs {
            match top.add_file(files, opts, env, &primary).await {
                Ok(Some(names)) => includes.extend(names.into_iter().map(|sls| (env, sls))),
                Ok(None) => {}
                Err(error) => {
                    top.errors.push(format!("Rendering Primary Top file failed, render error:\n{error}"))
                }
            }
        }
        for (env, sls) in includes {
            let error = match top.add_file(files, opts, env, &paths_of(&sls)).await {
                Ok(Some(_)) => continue,
                Ok(None) => Error::execution("there is no such file"),
                Err(error) => error,
            };
            top.errors.push(format!("Rendering Top file {sls} failed, render error:\n{error}"));
        }
        for targets in top.targets.values_mut() {
            let mut sorted: Vec<_> =
                std::mem::take(targets).into_map().unwrap_or_default().into_iter().collect();
            sorted.sort_by_key(|(_, items)| setting::<i64>(items, "order").unwrap_or(0));
            *targets = Value::Map(sorted.into_iter().collect());
        }
        top
    }

    /// Adds the first of `paths` that exists, and gives the names that it includes. `None` if none exists.
    async fn add_file(
        &mut self,
        files: &Arc<Files>,
        opts: &Map,
        env: &str,
        paths: &[String],
    ) -> Result<Option<Vec<String>>> {
        let Some((path, top)) = files.render(env, paths, "", &Map::new()).await? else { return Ok(None) };
        self.add(opts, &path, top).map(Some)
    }

    /// A target that comes again replaces the earlier one. Gives the names that the file includes.
    fn add(&mut self, opts: &Map, path: &str, top: Value) -> Result<Vec<String>> {
        let malformed = |why: String| Error::execution(format!("{why}; in {path}"));
        let mut top =
            top.into_map().ok_or_else(|| malformed("a top file must map environments to targets".into()))?;
        let includes = top.take("include").map_err(|error| malformed(error.message))?;
        for (env, targets) in top.into_iter().filter(|(_, targets)| !targets.is_nil()) {
            let targets = targets
                .into_map()
                .ok_or_else(|| malformed(format!("'{env}' must map targets to SLS names")))?;
            for (target, items) in targets {
                let items = if let Value::List(items) = items { items } else { vec![items] };
                if let Some(key) = stray_key(&items) {
                    let why = format!(
                        "'{key}:' under the target '{target}' is no SLS name. Remove the colon, or check its indent"
                    );
                    self.errors.push(malformed(why).message);
                    continue;
                }
                if let Err(error) = top::compile(&target, &items, &opt::NODEGROUPS.read(opts)?) {
                    self.errors.push(malformed(error.message).message);
                    continue;
                }
                let items = Value::List(items);
                if setting(&items, "ignore_missing") == Some(true) {
                    self.optional.extend(
                        items.as_list().into_iter().flatten().map(|sls| (env.to_string(), sls.to_string())),
                    );
                }
                self.targets.merge(map! { env.to_string() => map! { &target => items } }, false);
            }
        }
        Ok(includes)
    }
}

/// A pillar's top file has no `env: sls` items and no subfilters. Salt passes over them, and their data is missing.
fn stray_key(items: &[Value]) -> Option<&Value> {
    let mut keys = items.iter().filter_map(Value::as_map).flat_map(Map::keys);
    keys.find(|key| !matches!(key.as_str(), Some("match" | "order" | "ignore_missing")))
}

/// A setting among a target's items, such as `- order: 2`.
fn setting<T: proxyhost_types::FromValue>(items: &Value, key: &str) -> Option<T> {
    items.as_list()?.iter().rev().find_map(|item| item.as_map()?.read(key).ok()?)
}
