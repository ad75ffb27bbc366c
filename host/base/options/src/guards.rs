//! The options that restrict or protect. Nothing reads one from among a device's settings, so there it is a fault.

use std::collections::HashMap;
use std::sync::LazyLock;

use proxyhost_types::{FromValue, Map, Value};

use crate::near::fold;
use crate::salt::{self, Refused};

/// Besides those that say what may run.
const OF_A_DEVICE: [&str; 12] = [
    crate::TEST.key(),
    crate::FILE_STATES_ON_PROXY.key(),
    crate::FAILHARD.key(),
    crate::LOCK_SALTENV.key(),
    crate::GLOBAL_STATE_CONDITIONS.key(),
    crate::OBFUSCATE_TEMPLATES.key(),
    crate::PILLAR_RAISE_ON_MISSING.key(),
    crate::GRAINS_BLACKLIST.key(),
    crate::SECRET_KEYS.key(),
    crate::PLUGIN_GRANTS.key(),
    crate::PLUGIN_GRANTS_FROM_PILLAR.key(),
    crate::PLUGIN_LIMITS.key(),
];

/// What devices share: the link to a master, pillar's renderer, and the plugins.
const OF_THE_PROCESS: [&str; 8] = [
    crate::MASTER_FINGER.key(),
    crate::VERIFY_MASTER_PUBKEY_SIGN.key(),
    crate::SIGN_PUB_MESSAGES.key(),
    crate::MINION_SIGN_MESSAGES.key(),
    crate::PILLAR_SAFE_RENDER_ERROR.key(),
    crate::PLUGIN_TRUSTED_KEYS.key(),
    crate::EXTMOD_WHITELIST.key(),
    crate::EXTMOD_BLACKLIST.key(),
];

enum Guard {
    Device,
    Process,
    Unsupported(&'static Refused),
}

/// By folded name, since each job looks every key of its device up.
static GUARDS: LazyLock<HashMap<String, Guard>> = LazyLock::new(|| {
    let mut guards = HashMap::new();
    for name in crate::table::LIMITS.options.iter().map(|option| option.name).chain(OF_A_DEVICE) {
        guards.insert(fold(name), Guard::Device);
    }
    guards.extend(OF_THE_PROCESS.map(|name| (fold(name), Guard::Process)));
    for refused in salt::REFUSED {
        guards.extend(refused.names.iter().map(|name| (fold(name), Guard::Unsupported(refused))));
    }
    guards
});

/// If this key of a device is really such an option, a sentence that says what to do with it.
pub fn misplaced(key: &str, value: &Value) -> Option<&'static str> {
    let name = fold(key);
    let guard = GUARDS.get(&name)?;
    // A site may have its own use for so plain a word.
    let is_other_test = name == crate::TEST.name && bool::from_value(value.clone()) != Ok(true);
    if value.is_nil() || value.as_str() == Some("") || is_other_test {
        return None;
    }
    match guard {
        Guard::Device => {
            Some("Move it to the top level of the config, or of a file in proxy.d/ID for one device.")
        }
        Guard::Process => Some("Move it to the top level of the config."),
        Guard::Unsupported(refused) => (refused.restricts)(value, &Map::new()).then_some(refused.remedy),
    }
}
