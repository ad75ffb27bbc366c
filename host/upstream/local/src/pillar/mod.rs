//! Compiles pillar from `pillar_roots`, as a master would.

mod files;
mod names;
mod sls;
mod top;

use std::collections::HashMap;
use std::sync::Arc;

use proxyhost_core::{Context, PillarQuery};
use proxyhost_options as opt;
use proxyhost_render::Merge;
use proxyhost_render::top::Matches;
use proxyhost_types::{Error, Map, Result, Value, map};

use self::files::Files;
use self::sls::{Compiler, merge_all};
use self::top::Top;
use crate::roots::Roots;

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
    let top_file = opt::STATE_TOP.read(&opts)?;
    let top_file = top_file.trim_start_matches("salt://").trim_start_matches('/');
    check_trees(&roots, &envs, &tops, top_file).await?;

    let files = Arc::new(Files { cx, roots });
    let mut errors = unsupported_options(&opts);
    let top = Top::read(&files, opt::NODEGROUPS.read(&opts)?, &tops, top_file, &mut errors).await?;
    errors.extend_from_slice(&top.errors);
    let mut parts = vec![Map::new()];
    for (env, patterns) in matches(&files.cx, &opts, &top, query).await? {
        let compiler = Compiler {
            files: &files,
            opts: &opts,
            merge: &merge,
            env: &env,
            is_known_env: envs.contains(&env),
            optional: &top.optional,
            errors: &mut errors,
            rendered: HashMap::new(),
        };
        parts.extend(compiler.files(&patterns).await?);
    }
    let mut pillar = merge_all(files.cx.id(), merge, parts).await?;
    if !errors.is_empty() {
        pillar.insert("_errors", errors);
    }
    Ok(pillar)
}

fn unsupported_options(opts: &Map) -> Vec<String> {
    let mut errors = Vec::new();
    for key in [opt::EXT_PILLAR.name, opt::DECRYPT_PILLAR.name] {
        if opts.get(key).is_some_and(Value::is_truthy) {
            errors.push(format!("{key} is not supported without a master"));
        }
    }
    errors
}

/// The SLS names that the top file gives the device, with the environments in `env_order`.
async fn matches(cx: &Context, opts: &Map, top: &Top, query: &PillarQuery) -> Result<Matches> {
    let mut matches = top.rules.matches(cx.id(), cx.grains(), cx.pillar(), query.pillarenv.clone()).await?;
    let order = opt::ENV_ORDER.read(opts)?;
    matches.sort_by_cached_key(|env, _| order.iter().position(|named| named == env).unwrap_or(order.len()));
    Ok(matches)
}

/// Fails if the wanted environments would read as empty for any reason but that they have no top file.
async fn check_trees(roots: &Roots, envs: &[String], wanted: &[String], top_file: &str) -> Result<()> {
    for env in wanted {
        roots.check_not_folder(env, top_file).await?;
    }
    let Some(unknown) = wanted.iter().find(|env| !envs.contains(env)) else { return Ok(()) };
    // Where pillar comes from the inventory alone, no environment has any to lose.
    for env in envs {
        if roots.read_shared(env, top_file).await?.is_some() {
            return Err(Error::execution(format!(
                "There is no pillar environment '{unknown}'; {} has {}",
                opt::PILLAR_ROOTS,
                envs.join(", ")
            )));
        }
    }
    Ok(())
}
