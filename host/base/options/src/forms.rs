//! The values of options that are more than a type: lists of known words, and mappings with known keys.
//!
//! Each function gives the value as its reader is to see it. An error completes a sentence that starts with the
//! option's name.

use proxyhost_types::{Error, FromValue, Map, Result, Value};

use crate::{names, near};

/// The keys of one plugin's grant.
pub const GRANT_KINDS: [&str; 6] = ["calls", "endpoints", "pillar", "secrets", "folders", "limits"];

/// What Salt syncs, to a minion or to a master, by the name of its folder.
const SYNCED: &str = "modules states grains proxy beacons returners engines executors matchers utils cache clouds \
                      fileserver log_handlers output pillar queues renderers resources roster runners sdb serializers \
                      thorium tokens tops wheel wrapper";

/// Kinds that `saltutil` has another name for, which no spelling leads back from.
const SYNCED_AS: [(&str, &str); 3] =
    [("proxymodules", "proxy"), ("proxies", "proxy"), ("outputters", "output")];

const JINJA_SETTINGS: &str = "trim_blocks lstrip_blocks keep_trailing_newline newline_sequence block_start_string \
                              block_end_string variable_start_string variable_end_string comment_start_string \
                              comment_end_string line_statement_prefix line_comment_prefix";

const REQUISITES: &str = "require require_any require_in watch watch_any watch_in onchanges onchanges_any onchanges_in \
                          onfail onfail_any onfail_all onfail_in onfail_stop prereq prereq_in prerequired listen \
                          listen_in use use_in";

const PATHS_BY_ID: &str = "pki_dir cachedir extension_modules default_include pidfile";

/// The refusal of a word that is none of `words`.
pub(crate) fn not_among(words: &[&str], typed: &str) -> String {
    let (last, others) = words.split_last().unwrap_or((&"", &[]));
    let wanted = format!("{} or {last}, not '{}'", others.join(", "), typed.escape_debug());
    match near::miss_of_short(typed, words.iter().copied()) {
        Some(meant) => format!("{wanted}; did you mean '{meant}'?"),
        None => wanted,
    }
}

/// `what` is what the word is to the option, such as `a key`.
fn require(words: &str, what: &str, typed: &str) -> Result<()> {
    let words: Vec<_> = words.split_whitespace().collect();
    if words.contains(&typed) {
        return Ok(());
    }
    let shown = typed.escape_debug();
    Err(Error::invocation(match near::miss_of_short(typed, words.iter().copied()) {
        Some(meant) => format!("has {what} '{shown}' that it does not know; did you mean '{meant}'?"),
        None => format!("has {what} '{shown}' that it does not know; use {}", words.join(", ")),
    }))
}

fn list_of(words: &str, value: Value) -> Result<Value> {
    for item in value.as_list().unwrap_or_default() {
        require(words, "an item", &item.to_string())?;
    }
    Ok(value)
}

pub(crate) fn requisites(value: Value) -> Result<Value> {
    list_of(REQUISITES, value)
}

pub(crate) fn paths_by_id(value: Value) -> Result<Value> {
    list_of(PATHS_BY_ID, value)
}

pub(crate) fn flag_or_grant_kinds(value: Value) -> Result<Value> {
    if value.as_list().is_none() && bool::from_value(value.clone()).is_err() {
        return Err(Error::invocation("must be true, false or a list of kinds of grant"));
    }
    list_of(&GRANT_KINDS.join(" "), value)
}

pub(crate) fn flag_or_number(value: Value) -> Result<Value> {
    if bool::from_value(value.clone()).is_ok() {
        return Ok(value);
    }
    let number = i64::from_value(value).map_err(|_| Error::invocation("must be true, false or a number"))?;
    Ok(number.into())
}

pub(crate) fn name_or_names(value: Value) -> Result<Value> {
    if value.is_truthy() && !matches!(value, Value::Str(_) | Value::List(_)) {
        return Err(Error::invocation("must be a name or a list of names"));
    }
    Ok(value)
}

/// As in Salt, `True` is a highstate.
pub(crate) fn state_run(value: Value) -> Result<Value> {
    const RUNS: [&str; 3] = ["highstate", "sls", "top"];
    let typed = value.to_string().to_ascii_lowercase();
    if !value.is_truthy() || typed == "true" || RUNS.contains(&typed.as_str()) {
        return Ok(value);
    }
    Err(Error::invocation(format!("must be {}", not_among(&RUNS, &typed))))
}

/// As in Salt, the keys may be in any letter case.
pub(crate) fn jinja_settings(value: Value) -> Result<Value> {
    for (key, _) in value.as_map().into_iter().flatten() {
        require(JINJA_SETTINGS, "a key", &key.to_string().to_lowercase())?;
    }
    Ok(value)
}

/// The setting of Jinja's that a key of a template's own header misses. Salt ignores those that Jinja lacks.
pub fn missed_jinja_setting(key: &str) -> Option<&'static str> {
    near::miss(&key.to_lowercase(), JINJA_SETTINGS.split_whitespace())
}

pub(crate) fn plugins_by_kind(value: Value) -> Result<Value> {
    let mut by_kind = Map::new();
    for (kind, listed) in value.as_map().into_iter().flatten() {
        let kind = kind.to_string();
        if let Some((_, meant)) = SYNCED_AS.iter().find(|(other, _)| *other == kind) {
            return Err(Error::invocation(format!(
                "has a key '{kind}' that it does not know; did you mean '{meant}'?"
            )));
        }
        require(SYNCED, "a key", &kind)?;
        by_kind.insert(kind, plugins(listed)?);
    }
    Ok(by_kind.into())
}

/// The names as a sync compares them, which is whole and without the ending of their files.
fn plugins(listed: &Value) -> Result<Value> {
    let refusal = || Error::invocation("must have a list of names for each kind");
    let texts = match listed {
        Value::Bool(true) => return Err(refusal()),
        _ if listed.is_truthy() => Vec::<String>::from_value(listed.clone()).map_err(|_| refusal())?,
        _ => Vec::new(),
    };
    let mut plugins = Vec::new();
    for name in texts.iter().flat_map(|text| text.split(',')).map(names::stem) {
        if name.contains(|c: char| c.is_whitespace() || matches!(c, '*' | '?' | '/' | '\\')) {
            let name = name.escape_debug();
            return Err(Error::invocation(format!(
                "has '{name}', which is no plugin's name; list each by its file's name, with no folder or glob"
            )));
        }
        plugins.push(Value::from(name));
    }
    Ok(plugins.into())
}

/// `extmod_whitelist` or `extmod_blacklist` as the argument of a sync, where it may also be the names alone.
pub fn sync_list(name: &str, value: Value) -> Result<Value> {
    let listed = match value {
        Value::Nil => Ok(value),
        Value::Map(_) => plugins_by_kind(value),
        _ => plugins(&value),
    };
    listed.map_err(|why| Error::invocation(format!("'{name}' {}", why.message)))
}
