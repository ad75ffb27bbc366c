//! Reads the top files of pillar, and those that they include, as one.

use std::collections::HashSet;
use std::sync::Arc;

use proxyhost_render::{Cache, top};
use proxyhost_types::sharing::{Identity, weight};
use proxyhost_types::{Error, Map, Result, Value, map};
use tokio::sync::OnceCell;

use super::files::{Files, paths_of};

/// The SLS names that may be missing, with their environments.
pub type Optional = HashSet<(String, String)>;

/// What all devices have in common whose top files render alike.
pub struct Top {
    pub rules: Arc<top::Top>,
    pub optional: Optional,
    pub errors: Vec<String>,
    /// The identities that it is found by last only as long as these.
    _rendered: Vec<Rendered>,
}

/// Each file's name and path with what it rendered to, and the nodegroups.
type Key = (Vec<(Option<String>, String, Identity)>, Identity);

static TOPS: Cache<Key, OnceCell<Result<Arc<Top>>>> = Cache::new();

struct Rendered {
    /// The name that it was included by.
    sls: Option<String>,
    path: String,
    data: Map,
}

#[derive(Default)]
struct Builder {
    nodegroups: Map,
    /// By environment: each target with its items.
    targets: Map,
    optional: Optional,
    errors: Vec<String>,
}

impl Top {
    /// A file that does not render is left out, and noted in `errors`.
    pub async fn read(
        files: &Arc<Files>,
        nodegroups: Map,
        envs: &[String],
        top_file: &str,
        errors: &mut Vec<String>,
    ) -> Result<Arc<Self>> {
        let (mut rendered, mut includes) = (Vec::new(), Vec::new());
        for env in envs {
            match render(files, env, None, &[top_file.to_owned()]).await {
                Ok(Some((file, names))) => {
                    rendered.push(file);
                    includes.extend(names.into_iter().map(|sls| (env, sls)));
                }
                Ok(None) => {}
                Err(error) => errors.push(failure(None, &error)),
            }
        }
        for (env, sls) in includes {
            match render(files, env, Some(&sls), &paths_of(&sls)).await {
                Ok(Some((file, _))) => rendered.push(file),
                Ok(None) => errors.push(failure(Some(&sls), &Error::execution("there is no such file"))),
                Err(error) => errors.push(failure(Some(&sls), &error)),
            }
        }
        let identify = |file: &Rendered| (file.sls.clone(), file.path.clone(), Identity::of(&file.data));
        let key = (rendered.iter().map(identify).collect(), Identity::of(&nodegroups));
        let bytes = rendered.iter().map(|file| weight(&file.data)).sum();
        let build = move || Builder { nodegroups, ..Builder::default() }.build(rendered).map(Arc::new);
        TOPS.computed(key, bytes, build).await?
    }
}

/// The first of `paths` that exists, and the names that it includes.
async fn render(
    files: &Arc<Files>,
    env: &str,
    sls: Option<&str>,
    paths: &[String],
) -> Result<Option<(Rendered, Vec<String>)>> {
    let Some((path, data)) = files.render(env, paths, "", &Map::new()).await? else { return Ok(None) };
    let data =
        data.into_map().ok_or_else(|| malformed(&path, "a top file must map environments to targets"))?;
    let includes = data.read("include").map_err(|error| malformed(&path, &error.message))?;
    Ok(Some((Rendered { sls: sls.map(str::to_owned), path, data }, includes.unwrap_or_default())))
}

fn malformed(path: &str, why: &str) -> Error {
    Error::execution(format!("{why}; in {path}"))
}

fn failure(sls: Option<&str>, error: &Error) -> String {
    match sls {
        Some(sls) => format!("Rendering Top file {sls} failed, render error:\n{error}"),
        None => format!("Rendering Primary Top file failed, render error:\n{error}"),
    }
}

impl Builder {
    fn build(mut self, rendered: Vec<Rendered>) -> Result<Top> {
        for file in &rendered {
            if let Err(error) = self.add(file) {
                self.errors.push(failure(file.sls.as_deref(), &error));
            }
        }
        for targets in self.targets.values_mut() {
            let mut sorted: Vec<_> =
                std::mem::take(targets).into_map().unwrap_or_default().into_iter().collect();
            sorted.sort_by_cached_key(|(_, items)| setting::<i64>(items, "order").unwrap_or(0));
            *targets = Value::Map(sorted.into_iter().collect());
        }
        let rules = Arc::new(top::Top::new(&self.targets, &self.nodegroups)?);
        Ok(Top { rules, optional: self.optional, errors: self.errors, _rendered: rendered })
    }

    /// A target that comes again replaces the earlier one.
    fn add(&mut self, Rendered { path, data, .. }: &Rendered) -> Result<()> {
        for (env, targets) in data {
            if targets.is_nil() || env.as_str() == Some("include") {
                continue;
            }
            let Value::Map(targets) = targets else {
                return Err(malformed(path, &format!("'{env}' must map targets to SLS names")));
            };
            for (target, items) in targets {
                let items = items.as_list().unwrap_or(std::slice::from_ref(items));
                if let Some(key) = stray_key(items) {
                    let why = format!(
                        "'{key}:' under the target '{target}' is no SLS name. Remove the colon, or check its indent"
                    );
                    self.errors.push(malformed(path, &why).message);
                    continue;
                }
                if let Err(error) = top::compile(target, items, &self.nodegroups) {
                    self.errors.push(malformed(path, &error.message).message);
                    continue;
                }
                let items = Value::List(items.to_vec());
                if setting(&items, "ignore_missing") == Some(true) {
                    self.optional.extend(
                        items.as_list().into_iter().flatten().map(|sls| (env.to_string(), sls.to_string())),
                    );
                }
                self.targets.merge(map! { env.to_string() => map! { target => items } }, false);
            }
        }
        Ok(())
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
