//! The keywords that functions find in their `**kwargs`, so that a misspelt one is not lost there.

use proxyhost_options::near;
use proxyhost_types::{Map, Signature, Value};

use super::words::Slip;
use crate::config::module_of;

/// Functions that take the same keywords. Each list has spaces between its names.
struct Family {
    /// Modules or single functions, by Salt's names for them. It does not matter which plugin supplies one.
    members: &'static str,
    /// What they read beside their parameters, or can safely do without.
    known: &'static str,
    /// What holds Salt's function back or aims it elsewhere, and would not do so here.
    unheeded: &'static str,
    /// Keywords with the names that other tools have for them.
    other_names: &'static [(&'static str, &'static str)],
    /// Whether their other keywords are data, which may have any name.
    takes_data: bool,
    /// Whether their other keywords are a template's variables, so that `hosts` is no slip for `host`.
    has_variables: bool,
}

const PLAIN: Family = Family {
    members: "",
    known: "",
    unheeded: "",
    other_names: &[],
    takes_data: false,
    has_variables: false,
};

const CMD: Family = Family {
    members: "cmd",
    known: "runas cwd stdin group shell python_shell env clean_env prepend_path umask timeout bg rstrip hide_output \
            ignore_retcode raise_err redirect_stderr success_retcodes success_stdout success_stderr \
            reset_system_locale stdin_raw_newlines output_encoding output_loglevel log_callback use_vt password \
            saltenv pillarenv pillar template context defaults args source stateful ignore_timeout",
    unheeded: "encoded_cmd onlyif unless creates",
    other_names: &[
        ("runas", "user as_user run_user sudo_user become_user"),
        ("cwd", "chdir workdir working_dir"),
    ],
    ..PLAIN
};

const PKG: Family = Family {
    members: "pkg",
    known: "name pkgs version refresh fromrepo sources debconf reinstall downloadonly download_only only_upgrade \
            skip_verify install_recommends enablerepo disablerepo dist_upgrade cache_valid_time force_conf_new \
            removed purge_desired attr hold saltenv",
    unheeded: "root repo no_recommends novendorchange minimal security exclude setopt",
    ..PLAIN
};

const SCHEDULE: Family = Family {
    members: "schedule",
    known: "function job_args job_kwargs seconds minutes hours days when cron once once_fmt splay range after until \
            skip_during_range run_after_skip_range run_on_start maxrunning enabled jid_include return_job returner \
            return_config return_kwargs metadata persist offline time_fmt",
    unheeded: "skip_explicit",
    other_names: &[("job_args", "args"), ("job_kwargs", "kwargs")],
    ..PLAIN
};

const HTTP: Family = Family {
    members: "http",
    known: "method params data data_file data_render data_renderer header_dict header_list header_file header_render \
            header_renderer template_dict username password auth agent decode decode_type decode_body status headers \
            text text_out decode_out ca_bundle verify_ssl cert raise_error timeout opts test_url request_interval \
            match match_type status_type wait_for backend hide_fields node port on_proxy",
    other_names: &[("data", "body json"), ("verify_ssl", "validate_certs"), ("username", "user")],
    ..PLAIN
};

/// In Salt these, with `force_reconnect`, send the call to another device.
const ANOTHER_DEVICE: &str = "host hostname fqdn username password passwd driver optional_args ip port";

/// The same for a template, which may well read `host`, and be given an `ip` or a `port` that it has no use for.
const ANOTHER_LOGIN: &str =
    "host hostname fqdn username password passwd driver optional_args force_reconnect";

/// What no function may pass over, since it would then show a secret.
const NEVER_IGNORED: [&str; 2] = ["sanitized", "sanitize"];

/// The first family that has a function counts. A function in none has only its parameters.
const FUNCTIONS: &[Family] = &[
    CMD,
    HTTP,
    PKG,
    SCHEDULE,
    Family { members: "service", known: "no_block", unheeded: "root", ..PLAIN },
    Family { members: "file", known: "args on_proxy", ..PLAIN },
    Family { members: "cp.get_template", known: "context defaults", ..PLAIN },
    Family { members: "grains.item", known: "default delimiter sanitize", ..PLAIN },
    // Its other keywords go to the function that it calls, which is checked in its turn.
    Family {
        members: "mine.send",
        known: "mine_function allow_tgt allow_tgt_type sanitized sanitize",
        ..PLAIN
    },
    Family { members: "net.load_config", ..PLAIN },
    Family { members: "net.load_template", unheeded: ANOTHER_LOGIN, has_variables: true, ..PLAIN },
    Family {
        members: "net.cli",
        known: "cli_kwargs textfsm_parse textfsm_template textfsm_template_dict textfsm_path platform_grain_name saltenv \
                index_file platform_column_name include_empty include_pat exclude_pat",
        unheeded: ANOTHER_DEVICE,
        ..PLAIN
    },
    Family {
        members: "net.config napalm.call",
        known: "sanitized retrieve full format",
        unheeded: ANOTHER_DEVICE,
        ..PLAIN
    },
    Family {
        members: "net bgp ntp users route probes snmp.config snmp.update_config snmp.remove_config napalm.alive \
                  napalm.reconnect",
        unheeded: ANOTHER_DEVICE,
        ..PLAIN
    },
];

const STATES: &[Family] = &[
    CMD,
    HTTP,
    PKG,
    SCHEDULE,
    Family {
        members: "service",
        known: "reload force full_restart timeout unmask",
        unheeded: "root",
        ..PLAIN
    },
    Family {
        members: "file",
        other_names: &[("user", "owner"), ("mode", "file_mode perms permissions")],
        ..PLAIN
    },
    Family { members: "event test", takes_data: true, ..PLAIN },
];

/// Each keyword of these is an event's data, or goes to a device that refuses what it does not know.
const ONLY_DATA: [&str; 3] = ["event.send", "junos.rpc", "napalm.junos_rpc"];

fn has(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|item| item == name)
}

fn family_of(function: &str, is_state: bool) -> Option<&'static Family> {
    let families = if is_state { STATES } else { FUNCTIONS };
    families.iter().find(|family| has(family.members, function) || has(family.members, module_of(function)))
}

/// Whether an execution function's keywords are known here.
pub(super) fn are_listed(function: &str) -> bool {
    family_of(function, false).is_some()
}

/// The keywords that a function would pass over although they were meant to count.
///
/// `also` are the keywords that its caller acts on, as a state run does on `onlyif`.
pub fn misspelt(signature: &Signature, is_state: bool, keywords: &Map, also: &[&str]) -> Vec<Slip> {
    if !is_state && ONLY_DATA.contains(&signature.name.as_str()) {
        return misspelt_beside_data(signature, keywords, also);
    }
    misspelt_in(family_of(&signature.name, is_state).unwrap_or(&PLAIN), signature, keywords, also)
}

/// As [`misspelt`], for a site's own function. One under the name `http` is seldom a copy of Salt's.
pub(super) fn misspelt_for_site(
    signature: &Signature,
    is_state: bool,
    keywords: &Map,
    also: &[&str],
) -> Vec<Slip> {
    if module_of(&signature.name) == HTTP.members {
        return misspelt_in(&PLAIN, signature, keywords, also);
    }
    misspelt(signature, is_state, keywords, also)
}

fn misspelt_in(family: &Family, signature: &Signature, keywords: &Map, also: &[&str]) -> Vec<Slip> {
    // The binder misses a required parameter by itself.
    let optional =
        signature.params.iter().filter(|param| param.default.is_some()).map(|param| param.name.as_str());
    let names = optional.chain(family.known.split_whitespace()).chain(also.iter().copied());
    let mut slips = Vec::new();
    for (key, value) in keywords {
        let Some(key) = key.as_str().filter(|key| !key.starts_with("__")) else { continue };
        if signature.params.iter().any(|param| param.name == key) || names.clone().any(|name| name == key) {
            continue;
        }
        let slip = |meant: &str, is_certain| Slip { key: key.into(), meant: meant.into(), is_certain };
        if has(family.unheeded, key) {
            if value.is_truthy() {
                slips.push(slip(key, false));
            }
        } else if let Some(meant) = near::miss(key, names.clone()) {
            // `requires` with a list is surely a requisite, but `interfaces` beside `interface` may be data.
            let is_requisite = also.contains(&meant) && matches!(value, Value::List(_));
            slips.push(slip(meant, is_requisite || !is_inflection(key, meant)));
        } else if !value.is_truthy() {
            // A keyword that is off asks for nothing, so nothing is lost with it.
            continue;
        } else if NEVER_IGNORED.contains(&key) || near::miss(key, NEVER_IGNORED).is_some() {
            slips.push(slip(key, false));
        } else if let Some(meant) = near::miss(key, family.unheeded.split_whitespace()) {
            if !family.has_variables {
                slips.push(slip(meant, false));
            }
        } else if let Some((meant, _)) = family.other_names.iter().find(|(_, others)| has(others, key)) {
            slips.push(slip(meant, false));
        }
    }
    slips.retain(|slip| slip.is_certain || !family.takes_data);
    slips
}

/// For a function whose keywords may have any name: only those that were surely meant for its caller.
pub(super) fn misspelt_beside_data(signature: &Signature, keywords: &Map, also: &[&str]) -> Vec<Slip> {
    let mut slips = misspelt(&Signature::default(), false, keywords, also);
    slips.retain(|slip| slip.is_certain && !signature.params.iter().any(|param| param.name == slip.key));
    slips
}

/// Whether two names are forms of one word, as `user` and `users` are.
fn is_inflection(a: &str, b: &str) -> bool {
    let stem = |word: &'_ str| -> String {
        let stem = ["ies", "es", "ed", "s", "y", "e"].iter().find_map(|ending| word.strip_suffix(ending));
        stem.unwrap_or(word).to_owned()
    };
    stem(a) == stem(b)
}
