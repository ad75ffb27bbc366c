//! Sorts a chunk's keys: for the state function, for the runner, without effect, or not supported.

use proxyhost_core::Context;
use proxyhost_types::{Kind, Map, Signature, Value};

use super::CHECK_OPTIONS;
use crate::compile::{Chunk, REQUISITES};
use crate::outcome::ignored;

/// Arguments that any state takes, besides the plain requisites. A function gets one only if it names it.
pub const RESERVED: [&str; 33] = [
    "require_in",
    "watch_in",
    "prereq_in",
    "onfail_in",
    "onchanges_in",
    "listen_in",
    "use",
    "use_in",
    "onfail_stop",
    "state",
    "fun",
    "order",
    "test",
    "saltenv",
    "onlyif",
    "unless",
    "creates",
    "check_cmd",
    "cmd_opts_exclude",
    "retry",
    "failhard",
    "fire_event",
    "reload_grains",
    "reload_pillar",
    "reload_modules",
    "force_reload_modules",
    "runas",
    "runas_password",
    "umask",
    "parallel",
    "aggregate",
    "provider",
    "beacon",
];

/// What Salt acts on and proxyhost cannot, by the start of a function's name. Each may be given as false or empty.
const UNSUPPORTED: [(&str, &[&str]); 13] = [
    ("", &["aggregate", "provider", "beacon", "runas_password"]),
    ("cmd.", &["root", "password", "use_vt", "pillar", "pillarenv", "pillar_override", "windows_codepage"]),
    ("cmd.run", &["stdout", "stderr"]),
    ("module.", &["returner"]),
    ("file.", &["win_owner", "win_perms", "win_deny_perms", "win_perms_reset"]),
    (
        "file.managed",
        &[
            "attrs",
            "selinux",
            "signature",
            "source_hash_sig",
            "signed_by_any",
            "signed_by_all",
            "keyring",
            "gnupghome",
        ],
    ),
    ("file.directory", &["clean", "exclude_pat"]),
    ("file.serialize", &["deserializer_opts"]),
    (
        "pkg.",
        &[
            "sources",
            "hold",
            "update_holds",
            "pkg_verify",
            "reinstall",
            "resolve_capabilities",
            "ignore_epoch",
        ],
    ),
    ("pkg.uptodate", &["pkgs"]),
    ("service.", &["unmask", "unmask_runtime", "jail", "chroot", "start_type", "start_delayed"]),
    ("service.enabled", &["no_block"]),
    ("service.disabled", &["no_block"]),
];

/// What is on in Salt unless a state turns it off, and cannot be turned off here.
const ALWAYS_ON: [(&str, &[&str]); 4] = [
    ("cmd.", &["python_shell", "with_communicate"]),
    ("file.", &["win_inheritance"]),
    ("netconfig.saved", &["win_inheritance"]),
    ("pkg.", &["normalize", "split_arch", "watch_flags"]),
];

fn is_listed(table: &[(&str, &[&str])], function: &str, argument: &str) -> bool {
    table.iter().any(|(start, names)| function.starts_with(start) && names.contains(&argument))
}

/// In Salt these reach the commands that a state starts, and the files that it makes.
const AMBIENT: [&str; 2] = ["runas", "umask"];

/// Whether a state function fails when given this argument. It also refuses requisites that do not exist,
/// such as `require_all`, which Salt passes over.
pub fn is_unsupported(function: &str, argument: &str) -> bool {
    let mut words = argument.split('_');
    let requisite = words.next().is_some_and(|first| first == "use" || REQUISITES.contains(&first))
        && words.all(|word| matches!(word, "in" | "any" | "all"));
    is_listed(&UNSUPPORTED, function, argument) || (requisite && !is_reserved(argument))
}

pub(super) fn is_reserved(key: &str) -> bool {
    // The runner gives these two to the states that read them.
    let is_handed_on = matches!(key, "__reqs__" | "__required_paths__");
    RESERVED.contains(&key) || REQUISITES.contains(&key) || (key.starts_with("__") && !is_handed_on)
}

/// The arguments that say whether, when and as whom any state runs.
pub fn steering() -> Vec<&'static str> {
    const CONDITIONS: [&str; 9] =
        ["onlyif", "unless", "creates", "check_cmd", "failhard", "retry", "order", "runas", "umask"];
    let inverse = RESERVED.into_iter().filter(|name| name.ends_with("_in"));
    CONDITIONS.into_iter().chain(REQUISITES).chain(inverse).collect()
}

fn names(signature: &Signature, key: &str) -> bool {
    signature.params.iter().any(|param| param.name == key)
}

/// Why a chunk cannot be called, in the words of Salt's `verify_data` where it has any.
pub fn verify(cx: &Context, chunk: &Chunk) -> Vec<String> {
    let (function, sls) = (chunk.function(), chunk.low.get("__sls__"));
    if let Some(name) = chunk.low.get("name").filter(|name| name.is_truthy() && name.as_str().is_none()) {
        let place = sls.map(|sls| format!("in SLS '{sls}' ")).unwrap_or_default();
        return vec![format!("ID '{name}' {place}is not formed as a string, but is a {}", name.type_name())];
    }
    cx.functions()
        .with_signature(&Kind::State, &function, |signature| faults(chunk, signature))
        .unwrap_or_else(|| match sls {
            Some(sls) => vec![
                format!("State '{function}' was not found in SLS '{sls}'"),
                format!("Reason: '{function}' is not available."),
            ],
            None => vec![format!("Specified state '{function}' was not found")],
        })
}

fn faults(chunk: &Chunk, signature: &Signature) -> Vec<String> {
    let (low, function) = (&chunk.low, &signature.name);
    let declared =
        format!("{}.{}", chunk.state, low.get("sfun").and_then(Value::as_str).unwrap_or(&chunk.fun));
    let missing =
        signature.params.iter().filter(|param| param.default.is_none() && !low.contains(&param.name));
    let mut faults: Vec<_> =
        missing.map(|param| format!("Missing parameter {} for state {function}", param.name)).collect();
    let checks = low.contains("onlyif") || low.contains("unless");
    let refused = |(key, value): (&Value, &Value)| {
        argument_fault(signature, &declared, &key.to_string(), value.is_truthy(), checks)
    };
    faults.extend(low.iter().filter_map(refused));
    faults
}

/// Why the state `declared`, which calls `signature`, fails when given `key`.
///
/// `is_on` says whether the value is true, and `checks` whether the state has an `onlyif` or an `unless`.
pub fn argument_fault(
    signature: &Signature,
    declared: &str,
    key: &str,
    is_on: bool,
    checks: bool,
) -> Option<String> {
    if names(signature, key) {
        return None;
    }
    let (function, module) = (&signature.name, declared.split('.').next().unwrap_or_default());
    let starts_nothing = matches!(module, "test" | "grains" | "schedule" | "event");
    let unreached = AMBIENT.contains(&key) && !starts_nothing && !(module == "file" && key == "runas");
    if is_on && (unreached || is_unsupported(declared, key)) {
        return Some(format!("proxyhost does not support '{key}' in state '{declared}'"));
    }
    if !is_on && is_listed(&ALWAYS_ON, declared, key) {
        return Some(format!("proxyhost does not support turning off '{key}' in state '{declared}'"));
    }
    let taken = signature.kwargs.is_some()
        || function.ends_with(".mod_watch")
        || is_reserved(key)
        || (checks && CHECK_OPTIONS.contains(&key));
    (!taken).then(|| format!("'{key}' is an invalid keyword argument for '{function}'"))
}

/// The keywords of the call, and a warning for each that will be ignored.
///
/// A function that calls its `**kwargs` `ignored` accepts any argument, as it does in Salt, and uses none.
pub fn select(chunk: &Chunk, signature: &Signature) -> (Map, Vec<String>) {
    let (mut named, mut rest) = (Map::new(), Map::new());
    for (key, value) in &chunk.low {
        let name = &*key.to_string();
        if names(signature, name) {
            named.insert(key, chunk.in_full(key, value));
        } else if signature.kwargs.is_some() && !is_reserved(name) {
            rest.insert(key, value);
        }
    }
    // `verify` has let these through only because they ask for nothing.
    rest.retain(|key, _| {
        let key = key.to_string();
        !is_unsupported(&signature.name, &key) && !is_listed(&ALWAYS_ON, &signature.name, &key)
    });
    if signature.kwargs.as_deref() == Some("ignored") {
        return (named, ignored(&rest));
    }
    named.extend(rest);
    (named, Vec::new())
}
