//! Compiles pillar from `pillar_roots`, as a master would.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use proxyhost_core::{BoxFuture, Context, PillarQuery};
use proxyhost_matcher::{Glob, Subject};
use proxyhost_options as opt;
use proxyhost_render::{Host, Lane, Merge, Template, top};
use proxyhost_types::{Args, Error, Map, Result, Value, list, map};

use crate::roots::Roots;

const MAX_INCLUDE_DEPTH: usize = 32;

/// The world of a pillar file: the device's context, with `pillar_roots` for its imports.
struct Files {
    cx: Context,
    roots: Roots,
}

#[async_trait]
impl Host for Files {
    fn opts(&self) -> Map {
        self.cx.opts()
    }

    fn has(&self, kind: &str, name: &str) -> bool {
        self.cx.has(kind, name)
    }

    fn has_module(&self, kind: &str, module: &str) -> bool {
        self.cx.has_module(kind, module)
    }

    async fn call(&self, kind: &str, name: &str, args: Args) -> Result<Value> {
        self.cx.call_kind(kind, name, args).await
    }

    async fn file(&self, saltenv: &str, path: &str) -> Result<Option<Arc<[u8]>>> {
        Ok(self.roots.read(saltenv, path).await?.map(Arc::from))
    }

    fn lane(&self) -> Lane {
        self.cx.lane()
    }

    fn is_pillar(&self) -> bool {
        true
    }
}

struct Compiler {
    files: Arc<Files>,
    opts: Map,
    envs: Vec<String>,
    merge: Merge,
    /// The SLS names that may be missing, with their environments.
    optional: Vec<(String, String)>,
    /// Each file of the current environment as it rendered, without what it includes.
    rendered: HashMap<String, Map>,
    errors: Vec<String>,
}

/// `cx` holds the pillar that the files may see. What does not render is listed under `_errors`.
pub(crate) async fn compile(cx: &Context, query: &PillarQuery) -> Result<Map> {
    let cx =
        cx.with_opts(map! { "saltenv" => query.saltenv.clone(), "pillarenv" => query.pillarenv.clone() });
    let opts = cx.opts();
    let wanted = query.pillarenv.as_deref().or(query.saltenv.as_deref()).unwrap_or("base");
    let roots = Roots::of_pillar(&opts, wanted)?;
    let mut envs = roots.envs();
    envs.retain(|env| env != "base");
    envs.insert(0, "base".into());
    let strategy = opt::PILLAR_SOURCE_MERGING_STRATEGY.read(&opts)?;
    let merge = Merge::named(&strategy, opt::PILLAR_MERGE_LISTS.read(&opts)?)?;
    let tops = match &query.pillarenv {
        Some(env) => vec![env.clone()],
        None if strategy == "none" => vec![wanted.to_owned()],
        None => envs.clone(),
    };
    let unsupported = [opt::EXT_PILLAR.name, opt::DECRYPT_PILLAR.name]
        .into_iter()
        .filter(|key| opts.get(key).is_some_and(Value::is_truthy));
    let errors = unsupported.map(|key| format!("{key} is not supported without a master")).collect();
    let files = Arc::new(Files { cx, roots });
    let compiler =
        Compiler { files, opts, envs, merge, optional: Vec::new(), rendered: HashMap::new(), errors };
    compiler.run(&tops, query).await
}

impl Compiler {
    async fn run(mut self, tops: &[String], query: &PillarQuery) -> Result<Map> {
        let top_file = opt::STATE_TOP.read(&self.opts)?;
        let top_file = top_file.trim_start_matches("salt://").trim_start_matches('/');
        self.check_trees(tops, top_file).await?;
        let top = self.top(tops, top_file).await?;
        let (cx, nodegroups) = (&self.files.cx, opt::NODEGROUPS.read(&self.opts)?);
        let subject = Subject { id: cx.id(), grains: &cx.grains(), pillar: &cx.pillar() };
        let mut matches = top::matches(&top, &subject, &nodegroups, query.pillarenv.as_deref())?;
        let order = opt::ENV_ORDER.read(&self.opts)?;
        matches
            .sort_by_cached_key(|env, _| order.iter().position(|named| named == env).unwrap_or(order.len()));
        let mut pillar = Map::new();
        for (env, patterns) in matches {
            self.rendered.clear();
            for pattern in patterns {
                for sls in self.expand(&env, &pattern).await? {
                    let data = self.sls(&env, &sls, &Map::new(), 0).await?;
                    pillar = self.merge.apply(pillar, data);
                }
            }
        }
        if !self.errors.is_empty() {
            pillar.insert("_errors", self.errors);
        }
        Ok(pillar)
    }

    /// Fails if the wanted environments would read as empty for any reason but that they have no top file.
    async fn check_trees(&self, wanted: &[String], top_file: &str) -> Result<()> {
        let roots = &self.files.roots;
        for env in wanted {
            roots.check_not_folder(env, top_file).await?;
        }
        let Some(unknown) = wanted.iter().find(|env| !self.envs.contains(env)) else { return Ok(()) };
        // Where pillar comes from the inventory alone, no environment has any to lose.
        for env in &self.envs {
            if roots.read(env, top_file).await?.is_some() {
                return Err(Error::execution(format!(
                    "There is no pillar environment '{unknown}'; {} has {}",
                    opt::PILLAR_ROOTS,
                    self.envs.join(", ")
                )));
            }
        }
        Ok(())
    }

    /// The first of these files that exists, rendered, with its path.
    async fn render(
        &self,
        env: &str,
        paths: &[String],
        sls: &str,
        context: &Map,
    ) -> Result<Option<(String, Value)>> {
        for path in paths {
            let Some(bytes) = self.files.file(env, path).await? else { continue };
            let (name, text) = (path.clone(), proxyhost_render::decode(path, &bytes)?);
            let template =
                Template { name, saltenv: env.into(), text, sls: Some(sls.into()), context: context.clone() };
            let data = proxyhost_render::data(self.files.clone(), template, None).await;
            return data.map(|data| Some((path.clone(), data))).map_err(proxyhost_render::without_excerpt);
        }
        Ok(None)
    }

    /// The top files of these environments and those that they include, as one.
    async fn top(&mut self, envs: &[String], top_file: &str) -> Result<Map> {
        let name = [top_file.to_owned()];
        let (mut merged, mut includes) = (Map::new(), Vec::new());
        for env in envs {
            let top = self.render(env, &name, "", &Map::new()).await;
            match top.and_then(|top| top.map(|top| self.add_top(&mut merged, top)).transpose()) {
                Ok(names) => includes.extend(names.into_iter().flatten().map(|sls| (env, sls))),
                Err(error) => {
                    self.errors.push(format!("Rendering Primary Top file failed, render error:\n{error}"))
                }
            }
        }
        for (env, sls) in includes {
            let top = self.render(env, &paths_of(&sls), "", &Map::new()).await;
            let top = top.and_then(|top| top.ok_or_else(|| Error::execution("there is no such file")));
            if let Err(error) = top.and_then(|top| self.add_top(&mut merged, top)) {
                self.errors.push(format!("Rendering Top file {sls} failed, render error:\n{error}"));
            }
        }
        for targets in merged.values_mut() {
            let mut sorted: Vec<_> =
                std::mem::take(targets).into_map().unwrap_or_default().into_iter().collect();
            sorted.sort_by_key(|(_, items)| setting::<i64>(items, "order").unwrap_or(0));
            *targets = Value::Map(sorted.into_iter().collect());
        }
        Ok(merged)
    }

    /// A target that comes again replaces the earlier one. Gives the names that the file includes.
    fn add_top(&mut self, merged: &mut Map, (path, top): (String, Value)) -> Result<Vec<String>> {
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
                if let Err(error) = top::compile(&target, &items, &opt::NODEGROUPS.read(&self.opts)?) {
                    self.errors.push(malformed(error.message).message);
                    continue;
                }
                let items = Value::List(items);
                if setting(&items, "ignore_missing") == Some(true) {
                    self.optional.extend(
                        items.as_list().into_iter().flatten().map(|sls| (env.to_string(), sls.to_string())),
                    );
                }
                merged.merge(map! { env.to_string() => map! { &target => items } }, false);
            }
        }
        Ok(includes)
    }

    /// The SLS names that fit a glob, or else the glob itself, to be reported as missing.
    async fn expand(&mut self, env: &str, pattern: &str) -> Result<Vec<String>> {
        if !self.envs.iter().any(|known| known == env) {
            self.errors.push(format!("No matching pillar environment for environment '{env}' found"));
            return Ok(Vec::new());
        }
        let (glob, mut names) = (Glob::new(pattern), Vec::new());
        if pattern.contains(['*', '?', '[']) {
            for path in self.files.roots.list(env, "").await? {
                let stem = path.strip_suffix("/init.sls").or(path.strip_suffix(".sls"));
                names.extend(stem.map(|stem| stem.replace('/', ".")).filter(|name| glob.matches(name)));
            }
        }
        names.sort();
        names.dedup();
        Ok(if names.is_empty() { vec![pattern.to_owned()] } else { names })
    }

    /// One file merged with those that it includes; empty if it fails.
    fn sls<'a>(
        &'a mut self,
        env: &'a str,
        sls: &'a str,
        defaults: &'a Map,
        depth: usize,
    ) -> BoxFuture<'a, Result<Map>> {
        Box::pin(async move {
            let problem = match self.render(env, &paths_of(sls), sls, defaults).await {
                _ if depth > MAX_INCLUDE_DEPTH => {
                    format!("SLS '{sls}' is included more than {MAX_INCLUDE_DEPTH} deep")
                }
                Ok(Some((path, Value::Map(mut own)))) => {
                    let includes =
                        own.remove("include").filter(|includes| !includes.is_nil()).unwrap_or(list![]);
                    self.rendered.insert(sls.to_owned(), own.clone());
                    let Value::List(includes) = includes else {
                        self.errors
                            .push(format!("Include Declaration in SLS '{sls}' is not formed as a list"));
                        own.insert("include", includes);
                        return Ok(own);
                    };
                    let package = path
                        .rsplit_once('/')
                        .map_or(String::new(), |(folder, _)| folder.replace('/', ".") + ".");
                    let mut parts = self.included(env, &package, includes, defaults, depth).await?;
                    let own_comes_first = opt::PILLAR_INCLUDES_OVERRIDE_SLS.read(&self.opts)?;
                    parts.insert(if own_comes_first { 0 } else { parts.len() }, own);
                    return Ok(parts
                        .into_iter()
                        .reduce(|all, part| self.merge.apply(all, part))
                        .unwrap_or_default());
                }
                Ok(Some(_)) => format!("SLS '{sls}' does not render to a dictionary"),
                Ok(None)
                    if !self.files.roots.has_roots(env)
                        || self.optional.contains(&(env.into(), sls.into())) =>
                {
                    return Ok(Map::new());
                }
                Ok(None) => format!(
                    "Specified SLS '{sls}' in environment '{env}' is not available on the salt master"
                ),
                Err(error) if opt::PILLAR_SAFE_RENDER_ERROR.read(&self.opts)? => {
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

    /// An include is a name, or `{name: {defaults: variables, key: "a:b"}}`. A leading dot means `package`.
    async fn included(
        &mut self,
        env: &str,
        package: &str,
        includes: Vec<Value>,
        defaults: &Map,
        depth: usize,
    ) -> Result<Vec<Map>> {
        let mut parts = Vec::new();
        for include in includes {
            let (name, how) =
                include.as_map().and_then(|map| map.iter().next()).unwrap_or((&include, &Value::Nil));
            let (name, key) =
                (name.to_string(), how.get("key").filter(|key| key.is_truthy()).map(Value::to_string));
            let pattern = name.strip_prefix('.').map_or(name.clone(), |rest| format!("{package}{rest}"));
            let defaults = how.get("defaults").and_then(Value::as_map).unwrap_or(defaults);
            for sls in self.expand(env, &pattern).await? {
                let data = match self.rendered.get(&sls) {
                    Some(data) => data.clone(),
                    None => self.sls(env, &sls, defaults, depth + 1).await?,
                };
                let steps = key.iter().flat_map(|key| key.rsplitn(MAX_INCLUDE_DEPTH, ':'));
                parts
                    .extend((!data.is_empty()).then(|| steps.fold(data, |data, step| map! { step => data })));
            }
        }
        Ok(parts)
    }
}

fn paths_of(sls: &str) -> [String; 2] {
    [".sls", "/init.sls"].map(|ending| sls.replace('.', "/") + ending)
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
