//! What is wrong with a config's keys. The host refuses to start with any of these, and `doctor` lists them all.

use std::fmt;

use proxyhost_types::{Map, Value};

use crate::{names, near, salt};

/// Names that people guess, and that no spelling leads to the option from.
const GUESSES: [(&str, &str); 17] = [
    ("master_fingerprint", crate::MASTER_FINGER.key()),
    ("master_key_fingerprint", crate::MASTER_FINGER.key()),
    ("master_pubkey_finger", crate::MASTER_FINGER.key()),
    ("returner", crate::RETURN.key()),
    ("module_blacklist", crate::DISABLE_MODULES.key()),
    ("module_whitelist", crate::WHITELIST_MODULES.key()),
    ("disable_functions", crate::DISABLE_MODULES.key()),
    ("blacklist_states", crate::DISABLE_STATES.key()),
    ("state_blacklist", crate::DISABLE_STATES.key()),
    ("state_whitelist", crate::WHITELIST_STATE_MODULES.key()),
    ("blacklist_modules", crate::DISABLE_MODULES.key()),
    ("disable_state_modules", crate::DISABLE_STATES.key()),
    ("whitelist_states", crate::WHITELIST_STATE_MODULES.key()),
    ("disable_proxies", crate::DISABLE_PROXYS.key()),
    ("disable_renderers", crate::RENDERER_BLACKLIST.key()),
    ("cmd_blacklist", crate::CMD_BLACKLIST_GLOB.key()),
    ("cmd_whitelist", crate::CMD_WHITELIST_GLOB.key()),
];

#[derive(Debug, PartialEq, Eq)]
pub struct Fault {
    pub key: String,
    /// It names the key, and never quotes a value that could be a secret.
    pub problem: String,
    /// Whole sentences, or nothing if the problem says it all.
    pub remedy: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { problem, remedy, .. } = self;
        if remedy.is_empty() { write!(out, "{problem}") } else { write!(out, "{problem}. {remedy}") }
    }
}

/// Whether the config turns the master off.
pub fn is_masterless(config: &Map) -> bool {
    crate::MASTER_TYPE.get(config) == "disable"
        || (crate::FILE_CLIENT.get(config) == "local" && !crate::USE_MASTER_WHEN_LOCAL.get(config))
}

/// The faults among `keys`, which are all or part of `config`.
pub fn faults(keys: &Map, config: &Map) -> Vec<Fault> {
    let site_keys = crate::SITE_KEYS.get(config);
    let mut found = Vec::new();
    for (key, value) in keys.iter() {
        let Some(key) = key.as_str() else { continue };
        let fault = |problem, remedy| Fault { key: key.to_owned(), problem, remedy };
        if let Some(option) = crate::find(key) {
            if let Err(error) = option.normalise(value.clone()) {
                found.push(fault(error.message, layout_hint(key).into()));
            } else if let Some(names) = option.names {
                found.extend(misnamed(key, names.among(value), &site_keys, |entry| names.meant(entry)));
            }
        } else if site_keys.iter().any(|own| own == key) {
            // The site has said that it is no option.
        } else if let Some(refused) = salt::refused(key) {
            if !value.is_nil() && (refused.restricts)(value, config) {
                let problem = format!("'{key}' asks for a restriction that proxyhost cannot apply");
                found.push(fault(problem, refused.remedy.into()));
            }
        } else if let Some(meant) = meant(key, value) {
            let own = format!("If it is a key of your own, list it under {}.", crate::SITE_KEYS);
            found.push(fault(format!("'{key}' is not an option"), format!("Did you mean '{meant}'? {own}")));
        }
    }
    found
}

/// The single functions among `keys` that are near misses of these built-ins, which this crate cannot know by itself.
pub fn function_faults(keys: &Map, config: &Map, functions: &[&str], states: &[&str]) -> Vec<Fault> {
    let site_keys = crate::SITE_KEYS.get(config);
    let mut found = Vec::new();
    for (option, known) in [
        (*crate::DISABLE_MODULES, functions),
        (*crate::WHITELIST_MODULES, functions),
        (*crate::DISABLE_STATES, states),
        (*crate::WHITELIST_STATE_MODULES, states),
        (*crate::GLOBAL_STATE_CONDITIONS, states),
    ] {
        let (Some(value), Some(names)) = (option.given(keys), option.names) else { continue };
        let meant = |entry: &str| names::function_meant(entry, known);
        found.extend(misnamed(option.name, names.among(value), &site_keys, meant));
    }
    found
}

/// A fault for each entry of the option `key` that was meant to be another.
fn misnamed(
    key: &str,
    entries: Vec<&str>,
    site_keys: &[String],
    meant: impl Fn(&str) -> Option<String>,
) -> Vec<Fault> {
    let mut found = Vec::new();
    for entry in entries {
        if site_keys.iter().any(|own| own == entry) {
            continue;
        }
        if let Some(meant) = meant(entry) {
            found.push(Fault {
                key: key.to_owned(),
                problem: format!(
                    "'{key}' has '{}', which names nothing of proxyhost's",
                    entry.escape_debug()
                ),
                remedy: format!(
                    "Did you mean {meant}? If the name is right, list it under {}.",
                    crate::SITE_KEYS
                ),
            });
        }
    }
    found
}

/// What to do instead, if this is one of Salt's options that is turned on and has no effect here.
pub fn no_effect(key: &str, value: &Value) -> Option<&'static str> {
    if salt::is_on(value) { salt::no_effect(key) } else { None }
}

fn layout_hint(key: &str) -> &'static str {
    if key == crate::PROXY.name { "Indent proxytype and the driver's settings under it." } else { "" }
}

/// The option that an unknown key is a near miss of. Nothing is lost by a miss of one that is ignored anyway.
fn meant(key: &str, value: &Value) -> Option<&'static str> {
    if salt::is_harmless(key) || salt::no_effect(key).is_some() {
        return None;
    }
    let refused = salt::REFUSED.iter().flat_map(|refused| refused.names).copied();
    let guesses = GUESSES.iter().map(|(guess, _)| *guess);
    let spellings = crate::all().map(|option| option.name).chain(refused).chain(guesses.clone());
    let spelling = guesses.into_iter().find(|guess| *guess == key).or_else(|| near::miss(key, spellings))?;
    let name = GUESSES.iter().find(|(guess, _)| *guess == spelling).map_or(spelling, |(_, name)| name);
    // A plain word has honest neighbours. `users: [ann, bob]` cannot have been meant for `user`.
    let is_other_word = !name.contains('_') && near::fold(key) != name;
    let is_unsuited = crate::find(name).is_some_and(|option| option.normalise(value.clone()).is_err());
    if is_other_word && is_unsuited { None } else { Some(name) }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proxyhost_types::map;

    use super::*;

    #[test]
    fn each_name_is_in_one_list_and_each_default_has_its_type() {
        let mut names = BTreeSet::new();
        let refused = salt::REFUSED.iter().flat_map(|refused| refused.names);
        let others = refused.chain(salt::NO_EFFECT.iter().flat_map(|(names, _)| *names));
        for name in crate::all().map(|option| option.name).chain(others.copied()) {
            assert!(names.insert(name) && !salt::is_harmless(name), "{name}");
        }
        let defaults: Map = crate::all().map(|option| (option.name, (option.default)())).collect();
        assert_eq!(faults(&defaults, &defaults), []);
    }

    #[test]
    fn no_slip_of_one_letter_in_a_compound_name_gets_through() {
        let names = crate::all().map(|option| option.name).filter(|name| name.contains('_'));
        for (index, name) in names.enumerate() {
            let mut slips = vec![name.to_uppercase(), name.replace('_', "-"), format!("{name}s")];
            // Every position would take half a minute, so each name has a few, and others than its neighbour.
            for at in (1 + index % 6..name.len()).step_by(12) {
                let (before, after) = name.split_at(at);
                slips.push(format!("{before}{}", &after[1..]));
                slips.push(format!("{before}q{after}"));
                slips.push(format!(
                    "{}{}{}{}",
                    &before[..at - 1],
                    &after[..1],
                    &before[at - 1..],
                    &after[1..]
                ));
            }
            for slip in slips.iter().filter(|slip| crate::find(slip).is_none() && !salt::is_harmless(slip)) {
                let config = map! { slip => "x" };
                assert_eq!(faults(&config, &config).len(), 1, "{slip}");
            }
        }
    }
}
