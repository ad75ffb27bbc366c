//! Renders SLS files, with all that they include, into one body of high data.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use proxyhost_builtins::rendering::states::{self, Rendered};
use proxyhost_builtins::rendering::{self, Template, mark};
use proxyhost_core::aside;
use proxyhost_options as opt;
use proxyhost_types::{Code, Map, Result, Value, list, map};

use super::top::Matches;
use super::{High, is_internal, is_large, keywords, text};
use crate::session::{Halt, Session};

/// Each level marks every state beneath it, so the work grows with the square of this.
const MAX_INCLUDE_DEPTH: usize = 500;

pub struct Loader<'a> {
    session: &'a Session,
    /// Each environment and name is rendered once, so files may include each other.
    seen: HashSet<(String, String)>,
    /// The includes whose files have all been seen. Many files may have the same glob.
    exhausted: HashSet<(String, String)>,
    next_order: Option<i64>,
    errors: Vec<String>,
    doubted: Vec<String>,
}

/// A rendered file whose includes are still being loaded.
struct File {
    sls: String,
    high: High,
    includes: VecDeque<Include>,
}

/// An environment and a name, or why there is none. Errors are reported in the order of the includes.
type Include = Result<(String, String), String>;

/// The path and the bytes of an SLS file: `a/b.sls`, or else `a/b/init.sls`.
pub async fn find(session: &Session, saltenv: &str, sls: &str) -> Result<Option<(String, Arc<[u8]>)>> {
    let stem = sls.replace('.', "/");
    for path in [format!("{stem}.sls"), format!("{stem}/init.sls")] {
        if let Some(bytes) = rendering::fetch(&session.cx, saltenv, &path).await? {
            return Ok(Some((path, bytes)));
        }
    }
    Ok(None)
}

impl<'a> Loader<'a> {
    pub fn new(session: &'a Session) -> Self {
        let next_order = opt::STATE_AUTO_ORDER.get(&session.opts).then_some(10_000);
        let (seen, exhausted, errors, doubted) = Default::default();
        Self { session, seen, exhausted, next_order, errors, doubted }
    }

    pub async fn load(mut self, matches: &Matches) -> Result<High, Halt> {
        let mut high = High::default();
        for (env, patterns) in matches {
            for pattern in patterns {
                aside::leave().await;
                if !self.session.has_env(env).await? {
                    self.errors.push(format!("No matching salt environment for environment '{env}' found"));
                }
                for sls in self.session.expand(env, pattern).await? {
                    if self.seen.contains(&(env.clone(), sls.clone())) {
                        continue;
                    }
                    match self.open(env, &sls).await? {
                        Some(file) => self.descend(file, &mut high).await?,
                        None => {
                            self.errors.push(format!("No matching sls found for '{pattern}' in env '{env}'"))
                        }
                    }
                }
            }
        }
        self.finish(high)
    }

    pub async fn load_text(mut self, name: &str, text: String) -> Result<High, Halt> {
        let (mut high, saltenv) = (High::default(), self.session.env());
        let file = self.render(saltenv, name, name.into(), Ok(text)).await?;
        self.descend(file, &mut high).await?;
        self.finish(high)
    }

    fn finish(self, mut high: High) -> Result<High, Halt> {
        high.files = self.seen.into_iter().map(|(_, sls)| sls).collect();
        high.doubted = self.doubted;
        if self.errors.is_empty() { Ok(high) } else { Err(self.errors.into()) }
    }

    /// Loads a file's includes, depth first, and adds it all to `into`.
    async fn descend(&mut self, file: File, into: &mut High) -> Result<()> {
        let mut stack = vec![file];
        while let Some(mut file) = stack.pop() {
            let Some(include) = file.includes.pop_front() else {
                aside::enter_if(is_large(file.high.states.values())).await;
                self.number(&mut file.high.states, &file.sls);
                match stack.last_mut() {
                    Some(parent) => {
                        mark_included(&mut file.high.states, &parent.sls);
                        self.merge(&mut parent.high, file.high);
                    }
                    None => self.merge(into, file.high),
                }
                continue;
            };
            stack.push(file);
            let (env, sls) = match include {
                Ok(include) if self.seen.contains(&include) => continue,
                Ok(include) => include,
                Err(error) => {
                    self.errors.push(error);
                    continue;
                }
            };
            if stack.len() > MAX_INCLUDE_DEPTH {
                self.errors.push(format!(
                    "Includes are nested more than {MAX_INCLUDE_DEPTH} deep at SLS '{env}:{sls}'"
                ));
            } else if let Some(included) = self.open(&env, &sls).await? {
                stack.push(included);
            } else {
                self.errors.push(format!(
                    "Specified SLS {sls} in saltenv {env} is not available on the salt master or through a configured fileserver"
                ));
            }
        }
        Ok(())
    }

    async fn open(&mut self, saltenv: &str, sls: &str) -> Result<Option<File>> {
        aside::leave().await;
        let Some((path, bytes)) = find(self.session, saltenv, sls).await? else { return Ok(None) };
        self.seen.insert((saltenv.into(), sls.into()));
        let text = rendering::decode(&path, &bytes);
        self.render(saltenv, sls, path, text).await.map(Some)
    }

    async fn render(&mut self, saltenv: &str, sls: &str, path: String, text: Result<String>) -> Result<File> {
        let mut file = File { sls: sls.into(), high: High::default(), includes: VecDeque::new() };
        let is_package = path.ends_with("/init.sls");
        let rendered = async {
            let template = Template {
                name: path,
                saltenv: saltenv.into(),
                text: text?,
                sls: Some(sls.into()),
                context: Map::new(),
            };
            states::render(Arc::new(self.session.cx.clone()), template).await
        };
        match rendered.await {
            Ok(Rendered { data: Value::Map(mut data), may_hold_foreign_tags }) => {
                aside::enter_if(is_large(data.values())).await;
                let includes = data.remove("include");
                file.high = self.declare(data, saltenv, sls);
                if may_hold_foreign_tags {
                    let ids = file.high.states.keys().chain(file.high.extend.iter().map(|(id, _)| id));
                    self.doubted.extend(ids.map(|id| mark::plain(&id.to_string()).into_owned()));
                }
                if let Some(includes) = includes {
                    aside::leave().await;
                    file.includes = self.includes(includes, saltenv, sls, is_package).await?;
                }
            }
            Ok(other) if other.data.is_truthy() => {
                self.errors.push(format!("SLS {sls} does not render to a dictionary"))
            }
            Ok(_) => {}
            Err(error) if error.code == Code::Cancelled => return Err(error),
            Err(error) => self.errors.push(format!("Rendering SLS '{saltenv}:{sls}' failed: {error}")),
        }
        Ok(file)
    }

    async fn includes(
        &mut self,
        listed: Value,
        saltenv: &str,
        sls: &str,
        is_package: bool,
    ) -> Result<VecDeque<Include>> {
        let mut found = VecDeque::new();
        let Value::List(listed) = listed else {
            self.errors.push(format!("Include Declaration in SLS {sls} is not formed as a list"));
            return Ok(found);
        };
        for item in &listed {
            tokio::task::consume_budget().await;
            let (env, name) = match item.as_map().and_then(|item| item.iter().next_back()) {
                Some((env, name)) => (env.to_string(), name.to_string()),
                None => (saltenv.to_owned(), item.to_string()),
            };
            let place = format!("of '{name}' within SLS '{saltenv}:{sls}'");
            if env != saltenv && !self.session.has_env(&env).await? {
                found.push_back(Err(format!("Nonexistent saltenv '{env}' found in include {place}")));
            } else if let Some(name) = absolute(&name, sls, is_package) {
                found.extend(self.unseen(env, name).await?.into_iter().map(Ok));
            } else {
                found.push_back(Err(format!(
                    "Attempted relative include {place} goes beyond top level package "
                )));
            }
        }
        Ok(found)
    }

    /// The files that an include stands for, but for those that have been seen.
    async fn unseen(&mut self, env: String, pattern: String) -> Result<Vec<(String, String)>> {
        let include = (env, pattern);
        if self.exhausted.contains(&include) {
            return Ok(Vec::new());
        }
        let (env, pattern) = &include;
        let names = self.session.expand(env, pattern).await?;
        let mut files: Vec<_> = names.into_iter().map(|name| (env.clone(), name)).collect();
        files.retain(|file| !self.seen.contains(file));
        if files.is_empty() {
            self.exhausted.insert(include);
        }
        Ok(files)
    }

    /// Turns a file's data into high data.
    fn declare(&mut self, mut data: Map, saltenv: &str, sls: &str) -> High {
        let mut high = High::default();
        match data.remove("extend") {
            Some(Value::Map(extend)) => {
                for (id, body) in extend {
                    match body {
                        Value::Map(body) => {
                            high.extend.push((id.clone(), self.body(&id, body, saltenv, sls)))
                        }
                        _ => self
                            .errors
                            .push(format!("Extension name '{id}' in SLS '{sls}' is not a dictionary")),
                    }
                }
            }
            Some(_) => self.errors.push(format!("Extension value in SLS '{sls}' is not a dictionary")),
            None => {}
        }
        let is_exclusion =
            |item: &Value| item.as_str().is_some() || item.get("sls").or(item.get("id")).is_some();
        match data.remove("exclude") {
            Some(Value::List(exclude)) if exclude.iter().all(is_exclusion) => high.exclude = exclude,
            Some(Value::List(_)) => {
                self.errors.push(format!("Exclude Declaration in SLS {sls} takes only 'sls' and 'id'"))
            }
            Some(_) => self.errors.push(format!("Exclude Declaration in SLS {sls} is not formed as a list")),
            None => {}
        }
        for (id, body) in data.into_iter().filter(|(id, _)| !is_internal(id)) {
            let body = match body {
                Value::Map(body) => body,
                Value::Str(function) if function.contains('.') => map! { function => list![] },
                _ => {
                    self.errors.push(format!("ID {id} in SLS {sls} is not a dictionary"));
                    continue;
                }
            };
            let body = self.body(&id, body, saltenv, sls);
            high.states.insert(id, body);
        }
        high
    }

    /// Splits each `module.function`, and notes where the ID is from.
    fn body(&mut self, id: &Value, declared: Map, saltenv: &str, sls: &str) -> Map {
        let mut body = Map::new();
        for (key, mut arguments) in declared {
            let mut module = key.to_string();
            if let (Some((name, function)), Value::List(arguments)) = (module.split_once('.'), &mut arguments)
            {
                arguments.push(function.into());
                module = name.to_owned();
            }
            if body.insert(module, arguments).is_some() {
                self.errors.push(format!(
                    "ID '{id}' in SLS '{sls}' contains multiple state declarations of the same type"
                ));
            }
        }
        for (key, value) in [("__sls__", sls), ("__env__", saltenv)] {
            if !body.contains(key) {
                body.insert(key, value);
            }
        }
        body
    }

    /// Gives a file's own states their place, after all that it includes.
    fn number(&mut self, states: &mut Map, sls: &str) {
        let Some(next) = &mut self.next_order else { return };
        for body in states.values_mut() {
            let Value::Map(body) = body else { continue };
            if body.contains("__sls_included_from__") && text(body.get("__sls__")) != sls {
                continue;
            }
            body.retain(|module, arguments| {
                let ordered =
                    is_internal(module) || keywords(arguments).any(|(key, _)| key.as_str() == Some("order"));
                if let (false, Value::List(arguments)) = (ordered, arguments) {
                    arguments.push(map! { "order" => *next }.into());
                    *next += 1;
                }
                true
            });
        }
    }

    fn merge(&mut self, into: &mut High, from: High) {
        into.extend.extend(from.extend);
        into.exclude.extend(from.exclude);
        if into.states.is_empty() {
            into.states = from.states;
            return;
        }
        let place = |body: &Value| format!("{}:{}", text(body.get("__env__")), text(body.get("__sls__")));
        for (id, body) in from.states {
            if let Some(earlier) = into.states.get_key(&id) {
                self.errors.push(format!(
                    "Detected conflicting IDs, SLS IDs need to be globally unique.\n    \
                     The conflicting ID is '{id}' and is found in SLS '{}' and SLS '{}'",
                    place(earlier),
                    place(&body)
                ));
            }
            into.states.insert(id, body);
        }
    }
}

/// Lets `require: [sls: parent]` cover what the parent includes.
fn mark_included(states: &mut Map, parent: &str) {
    for body in states.values_mut() {
        let Value::Map(body) = body else { continue };
        match body.slot("__sls_included_from__") {
            Value::List(parents) => parents.push(parent.into()),
            slot => *slot = list![parent],
        }
    }
}

/// Resolves leading dots. `None` if they climb out of the tree.
fn absolute(name: &str, from: &str, is_package: bool) -> Option<String> {
    let rest = name.trim_start_matches('.');
    if rest == name {
        return Some(name.into());
    }
    let mut parts: Vec<_> = from.split('.').collect();
    if is_package {
        parts.push("init");
    }
    parts.truncate(parts.len().checked_sub(name.len() - rest.len())?);
    if !rest.is_empty() {
        parts.push(rest);
    }
    Some(parts.join("."))
}
