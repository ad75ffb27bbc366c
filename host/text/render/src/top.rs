//! Top files, which say which SLS files a device gets. Pillar and states share their form.

use indexmap::IndexMap;
use proxyhost_matcher::{Subject, Target};
use proxyhost_types::{Error, Map, Result, Value};

/// The SLS names (or globs) for each environment, in the file's order, each once.
pub type Matches = IndexMap<String, Vec<String>>;

/// What a rendered top file, `{env: {target: [item]}}`, gives to a device. With `only`, other environments
/// are passed over. An item `{env: sls}` counts for that environment, whether or not it exists.
pub fn matches(top: &Map, subject: &Subject, nodegroups: &Map, only: Option<&str>) -> Result<Matches> {
    let mut found = Matches::new();
    for (env, targets) in top {
        let env = env.to_string();
        if env != "include" && only.is_none_or(|only| only == env) {
            collect(&env, targets, subject, nodegroups, &mut found)?;
        }
    }
    Ok(found)
}

fn collect(
    env: &str,
    targets: &Value,
    subject: &Subject,
    nodegroups: &Map,
    found: &mut Matches,
) -> Result<()> {
    let targets = match targets {
        Value::Map(targets) => targets,
        Value::Nil => return Ok(()),
        _ => {
            return Err(Error::execution(format!(
                "Malformed topfile: '{env}' must map targets to SLS names"
            )));
        }
    };
    let add = |found: &mut Matches, env: &str, sls: &Value| {
        let (names, sls) = (found.entry(env.to_owned()).or_default(), sls.to_string());
        if !names.contains(&sls) {
            names.push(sls);
        }
    };
    for (target, items) in targets {
        let items = items.as_list().unwrap_or(std::slice::from_ref(items));
        if !is_match(target, items, subject, nodegroups)? {
            continue;
        }
        found.entry(env.to_owned()).or_default();
        for item in items.iter().filter(|item| !item.is_nil()) {
            let Value::Map(settings) = item else {
                add(found, env, item);
                continue;
            };
            for (key, value) in settings {
                match key.to_string().as_str() {
                    "match" | "order" | "ignore_missing" => {}
                    "subfilter" => collect(env, value, subject, nodegroups, found)?,
                    other => add(found, other, value),
                }
            }
        }
    }
    Ok(())
}

/// Salt's `confirm_top`: a target is compound, unless an item `{match: TYPE}` says otherwise.
pub fn compile(target: &Value, items: &[Value], nodegroups: &Map) -> Result<Target> {
    let kind = items.iter().rev().find_map(|item| item.get("match"));
    let kind = kind.map_or("compound".into(), |kind| kind.to_string().to_lowercase());
    // YAML reads an id such as 101 as a number.
    Target::compile(&target.to_string().into(), &kind, ":", nodegroups)
        .map_err(|error| error.context(format!("The top file's target '{target}' matches nothing")))
}

/// As in Salt, a target that makes no sense is logged and matches nothing.
pub fn is_match(target: &Value, items: &[Value], subject: &Subject, nodegroups: &Map) -> Result<bool> {
    compile(target, items, nodegroups)
        .inspect_err(|error| tracing::error!(device = subject.id, "{error}"))
        .map_or(Ok(false), |target| target.decide(subject))
}
