//! Finds, merges and matches the top files.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;
pub use proxyhost_builtins::rendering::top::Matches;
use proxyhost_builtins::rendering::top::Top;
use proxyhost_builtins::rendering::{self, Cache, FleetFile};
use proxyhost_matcher::{Glob, TargetType};
use proxyhost_options as opt;
use proxyhost_types::sharing::{Identity, weight};
use proxyhost_types::{FromValue, Map, Value};
use tokio::sync::OnceCell;

use super::sls;
use crate::session::{Halt, Session};

/// Each environment's rendered top file, and those that it includes.
type Tops = IndexMap<String, Vec<Map>>;

/// All that the compiled top is made from.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    tops: Vec<(String, Vec<Identity>)>,
    nodegroups: Identity,
    rules: Rules,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Rules {
    strategy: String,
    default_top: String,
    saltenv: Option<String>,
}

/// It holds the files, since their identities last only as long as they do.
type Compiled = Arc<(Result<Arc<Top>, Vec<String>>, Tops)>;

static COMPILED: Cache<Key, OnceCell<Compiled>> = Cache::new();

/// The SLS names that the top files and the master's `master_tops` give the device.
pub async fn matches(session: &Session) -> Result<Matches, Halt> {
    let Session { cx, opts, .. } = session;
    let top = compiled(session, gather(session).await?).await?;
    let mut matches = top.matches(cx.id(), cx.grains(), cx.pillar(), None).await?;
    for (env, mut second) in cx.upstream().tops(cx.id(), session.saltenv.as_deref(), cx.grains()).await? {
        let first = matches.entry(env).or_default();
        if opt::MASTER_TOPS_FIRST.get(opts) {
            std::mem::swap(first, &mut second);
        }
        let known: HashSet<_> = first.iter().collect();
        second.retain(|name| !known.contains(name));
        first.append(&mut second);
    }
    Ok(matches)
}

/// The devices whose top files render alike have one between them.
async fn compiled(session: &Session, tops: Tops) -> Result<Arc<Top>, Halt> {
    let rules = Rules {
        strategy: opt::TOP_FILE_MERGING_STRATEGY.get(&session.opts),
        default_top: opt::DEFAULT_TOP.read(&session.opts)?,
        saltenv: session.saltenv.clone(),
    };
    let nodegroups = opt::NODEGROUPS.read(&session.opts)?;
    let identify =
        |(env, files): (&String, &Vec<Map>)| (env.clone(), files.iter().map(Identity::of).collect());
    let key = Key {
        tops: tops.iter().map(identify).collect(),
        nodegroups: Identity::of(&nodegroups),
        rules: rules.clone(),
    };
    let bytes = tops.values().flatten().map(weight).sum();
    let make = move || Arc::new((compile(tops.clone(), &rules, &nodegroups), tops));
    Ok(COMPILED.computed(key, bytes, make).await?.0.clone()?)
}

fn compile(tops: Tops, rules: &Rules, nodegroups: &Map) -> Result<Arc<Top>, Vec<String>> {
    let mut top = merge(tops, rules)?;
    verify(&top)?;
    if let Some(only) = &rules.saltenv {
        top.retain(|env, _| env.to_string() == *only);
    }
    // A faulty target would match nothing, and its files would be left out.
    Top::new(&top, nodegroups).map(Arc::new).map_err(|error| vec![error.message])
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
            let top = render(session, &env, path, bytes).await?;
            let patterns = Vec::<String>::from_value(top.get("include").into())?;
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
                    files.push(render(session, &env, &path, bytes).await?);
                }
            }
        }
        files.retain(|top| top.keys().any(|env| env.as_str() != Some("include")));
        tops.insert(env, files);
    }
    Ok(tops)
}

async fn render(session: &Session, saltenv: &str, path: &str, bytes: Arc<[u8]>) -> Result<Map, Halt> {
    let file = FleetFile { name: path.into(), saltenv: saltenv.into(), bytes, ..FleetFile::default() };
    let cause = match rendering::fleet_data(&session.cx, file).await {
        Ok(Value::Map(top)) => return Ok(top),
        Ok(Value::Nil) => return Ok(Map::new()),
        Ok(_) => "it does not render to a dictionary".into(),
        Err(error) => error.message,
    };
    Err(vec![format!("Unable to render top file '{saltenv}:{path}': {cause}")].into())
}

/// Follows `top_file_merging_strategy`.
fn merge(mut tops: Tops, rules: &Rules) -> Result<Map, Vec<String>> {
    let (strategy, default_top) = (rules.strategy.as_str(), &rules.default_top);
    if !matches!(strategy, "same" | "merge_all")
        && let Some(base) = tops.get_index_of("base")
    {
        tops.move_index(base, 0);
    }
    let mut merged = Map::new();
    for (origin, mut files) in &tops {
        if strategy == "same" && files.is_empty() {
            files = tops.get(default_top).unwrap_or(files);
        }
        for (env, targets) in files.iter().flatten().filter(|(env, _)| env.as_str() != Some("include")) {
            let own = env.to_string() == *origin;
            let counts = match strategy {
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
                    )]);
                }
            };
            let mut section = std::mem::take(merged.slot(env)).into_map().unwrap_or_default();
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
