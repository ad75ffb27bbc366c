//! Finds, merges and matches the top files.

use indexmap::IndexMap;
pub use proxyhost_builtins::rendering::top::Matches;
use proxyhost_builtins::rendering::{self, Template};
use proxyhost_matcher::{Glob, Subject, TargetType};
use proxyhost_options as opt;
use proxyhost_types::{FromValue, Map, Value};

use super::sls;
use crate::outcome::items;
use crate::session::{Halt, Session};

/// Each environment's rendered top file, and those that it includes.
type Tops = IndexMap<String, Vec<Map>>;

/// The SLS names that the top files and the master's `master_tops` give the device.
pub async fn matches(session: &Session) -> Result<Matches, Halt> {
    let Session { cx, opts, .. } = session;
    let top = merge(gather(session).await?, opts)?;
    let nodegroups = opt::NODEGROUPS.read(opts)?;
    verify(&top)?;
    for (env, targets) in &top {
        if session.saltenv.as_ref().is_none_or(|only| *only == env.to_string()) {
            verify_targets(targets, &nodegroups)?;
        }
    }
    let (grains, pillar) = (cx.grains(), cx.pillar());
    let subject = Subject { id: cx.id(), grains: &grains, pillar: &pillar };
    let mut matches = rendering::top::matches(&top, &subject, &nodegroups, session.saltenv.as_deref())?;
    for (env, mut second) in cx.upstream().tops(cx.id(), session.saltenv.as_deref(), grains).await? {
        let first = matches.entry(env).or_default();
        if opt::MASTER_TOPS_FIRST.get(opts) {
            std::mem::swap(first, &mut second);
        }
        second.retain(|name| !first.contains(name));
        first.append(&mut second);
    }
    Ok(matches)
}

async fn gather(session: &Session) -> Result<Tops, Halt> {
    let path = opt::STATE_TOP.read(&session.opts)?;
    let path = path.strip_prefix("salt://").unwrap_or(&path).trim_start_matches('/');
    let envs = match session.saltenv.clone().or(opt::STATE_TOP_SALTENV.read(&session.opts)?) {
        Some(only) => vec![only],
        None => session.envs().await?,
    };
    let mut tops = Tops::new();
    for env in envs {
        let mut files = Vec::new();
        if let Some(bytes) = rendering::fetch(&session.cx, &env, path).await? {
            let mut top = render(session, &env, path, &bytes).await?;
            let patterns = Vec::<String>::from_value(top.remove("include").unwrap_or_default())?;
            files.push(top);
            for pattern in patterns {
                for name in session.expand(&env, &pattern).await? {
                    let Some((path, bytes)) = sls::find(session, &env, &name).await? else {
                        // A glob may stand for nothing.
                        if Glob::new(&name).is_literal() {
                            return Err(vec![format!(
                                "The top file includes '{name}', which is not in '{env}'"
                            )]
                            .into());
                        }
                        continue;
                    };
                    files.push(render(session, &env, &path, &bytes).await?);
                }
            }
        }
        files.retain(|top| !top.is_empty());
        tops.insert(env, files);
    }
    Ok(tops)
}

async fn render(session: &Session, saltenv: &str, path: &str, bytes: &[u8]) -> Result<Map, Halt> {
    let rendered = async {
        let text = rendering::decode(path, bytes)?;
        let template = Template { name: path.into(), saltenv: saltenv.into(), text, ..Template::default() };
        rendering::data(&session.cx, template, None).await
    };
    let cause = match rendered.await {
        Ok(Value::Map(top)) => return Ok(top),
        Ok(Value::Nil) => return Ok(Map::new()),
        Ok(_) => "it does not render to a dictionary".into(),
        Err(error) => error.message,
    };
    Err(vec![format!("Unable to render top file '{saltenv}:{path}': {cause}")].into())
}

/// Follows `top_file_merging_strategy`.
fn merge(mut tops: Tops, opts: &Map) -> Result<Map, Halt> {
    let strategy = opt::TOP_FILE_MERGING_STRATEGY.get(opts);
    let default_top = opt::DEFAULT_TOP.read(opts)?;
    if !matches!(&*strategy, "same" | "merge_all")
        && let Some(base) = tops.get_index_of("base")
    {
        tops.move_index(base, 0);
    }
    let mut merged = Map::new();
    for (origin, mut files) in &tops {
        if strategy == "same" && files.is_empty() {
            files = tops.get(&default_top).unwrap_or(files);
        }
        for (env, targets) in files.iter().flatten().filter(|(env, _)| env.as_str() != Some("include")) {
            let own = env.to_string() == *origin;
            let counts = match &*strategy {
                "merge_all" => true,
                "same" => own,
                _ => origin == "base" || (own && merged.get_key(env).is_none()),
            };
            let targets = match targets {
                Value::Map(targets) if counts => targets,
                Value::Map(_) | Value::Nil => continue,
                _ => {
                    return Err(vec![format!(
                        "The top file matches for saltenv {env} are not formatted as a dict"
                    )]
                    .into());
                }
            };
            let mut section = merged.get_key(env).and_then(Value::as_map).cloned().unwrap_or_default();
            for (target, items) in targets {
                match (section.slot(target), items) {
                    (Value::List(earlier), Value::List(items)) if strategy == "merge_all" => {
                        earlier.extend_from_slice(items)
                    }
                    (slot, _) => *slot = items.clone(),
                }
            }
            merged.insert(env, section);
        }
    }
    Ok(merged)
}

/// Such a target would match nothing, and its files would be left out without a word.
fn names_no_matcher(item: &Value) -> bool {
    let unknown = |kind: &Value| kind.is_truthy() && TargetType::from_name(&kind.to_string()).is_none();
    item.get("match").is_some_and(unknown) || item.as_str().is_some_and(|name| name.starts_with("match:"))
}

/// A faulty target would match nothing, and its files would be left out.
fn verify_targets(targets: &Value, nodegroups: &Map) -> Result<(), Vec<String>> {
    for (target, given) in targets.as_map().into_iter().flatten() {
        rendering::top::compile(target, items(given), nodegroups).map_err(|error| vec![error.message])?;
        for nested in items(given).iter().filter_map(|item| item.get("subfilter")) {
            verify_targets(nested, nodegroups)?;
        }
    }
    Ok(())
}

fn verify(top: &Map) -> Result<(), Vec<String>> {
    let mut errors = Vec::new();
    for (env, targets) in top {
        for (target, items) in targets.as_map().into_iter().flatten() {
            let Value::List(items) = items else {
                errors.push(format!(
                    "Malformed topfile: state declarations for matcher {} in saltenv {} are not formed as a list (got {})",
                    target.repr(),
                    env.repr(),
                    items.type_name()
                ));
                continue;
            };
            for item in items {
                if names_no_matcher(item) {
                    errors.push(format!(
                        "Target {} in the top file's '{env}' has an unknown type of match: {}",
                        target.repr(),
                        item.repr()
                    ));
                }
                if item.as_str() == Some("") {
                    errors.push(format!("Environment {env} contains an empty sls index"));
                }
                for empty in
                    item.as_map().into_iter().flat_map(Map::values).filter(|value| !value.is_truthy())
                {
                    errors.push(format!(
                        "Improperly formatted top file matcher in saltenv {item}: {empty} file"
                    ));
                }
            }
        }
    }
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}
