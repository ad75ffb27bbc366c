//! Lays one source of a device's settings over another, such as an inventory's entry over its `defaults`.

use std::collections::HashMap;
use std::sync::LazyLock;

use proxyhost_types::setting::{Kind, OPTIONAL_ARGS};
use proxyhost_types::{Map, Value};

use crate::ssh::JUMP_SETTINGS;
use crate::table::DESCRIPTIVE;

/// NAPALM's two names for a platform. Settings are joined before any driver's manifest is at hand.
const PLATFORM: [&str; 2] = ["driver", "os"];

/// For each name of a setting, all of its names.
static NAMES: LazyLock<HashMap<&str, Vec<&str>>> = LazyLock::new(|| {
    // The names of these kinds are several settings that share a verdict.
    let settings = crate::all().filter(|setting| !matches!(setting.kind, Kind::NoEffect | Kind::Refused));
    let groups = settings.map(|setting| setting.names.iter().map(String::as_str).collect::<Vec<_>>());
    let mut all = HashMap::new();
    for names in groups.chain([PLATFORM.to_vec()]) {
        all.extend(names.iter().map(|name| (*name, names.clone())));
    }
    all
});

/// Merges `own` into `base`. What it sets wins under any of the setting's names, in `optional_args` or beside it.
pub fn overlay(base: &mut Map, own: Map) {
    if base.is_empty() {
        *base = own;
        return;
    }
    make_way(base, &own);
    base.merge(own, false);
}

fn make_way(base: &mut Map, own: &Map) {
    for (_, key, value) in crate::check::entries(own) {
        let is_blank = value.is_nil() || value.as_str() == Some("");
        let rivals = if is_blank || only_describes(key, value) { Vec::new() } else { rivals(key) };
        for name in &rivals {
            base.remove(name);
        }
        if let Some(Value::Map(optional)) = base.get_mut(OPTIONAL_ARGS) {
            // One that `own` has there too is merged with it.
            let is_merged = own.get(OPTIONAL_ARGS).is_some_and(|own| own.get(key).is_some());
            if !is_merged {
                optional.remove(key);
            }
            for name in rivals {
                optional.remove(name);
            }
        }
    }
    let jump = JUMP_SETTINGS.name();
    if let (Some(Value::Map(base)), Some(Value::Map(own))) = (base.get_mut(jump), own.get(jump)) {
        make_way(base, own);
    }
}

/// Unlike `os: eos`, an export's `os: IOS-XE 17.3` is not the name of a driver.
fn only_describes(key: &str, value: &Value) -> bool {
    key == "os" && !value.to_string().chars().all(|c| c.is_ascii_lowercase() || c == '_')
}

/// The other names of a setting, but for those that lose to this one and still say something about the device.
fn rivals(key: &str) -> Vec<&'static str> {
    let Some(names) = NAMES.get(key) else { return Vec::new() };
    let stronger = names.iter().take_while(|name| **name != key);
    let weaker = names.iter().skip_while(|name| **name != key).skip(1);
    stronger.chain(weaker.filter(|name| !DESCRIPTIVE.contains(name))).copied().collect()
}

#[cfg(test)]
mod tests {
    use proxyhost_types::map;
    use proxyhost_types::setting::value_of;

    use super::*;

    #[test]
    fn the_upper_layer_wins_under_every_name_and_in_either_place() {
        let places = |name: &str, value: &str| {
            [map! { name => value }, map! { OPTIONAL_ARGS => map! { name => value } }]
        };
        for (own_name, names) in NAMES.iter().filter(|(name, _)| **name != OPTIONAL_ARGS) {
            for base in names.iter().flat_map(|name| places(name, "base")) {
                for own in places(own_name, "own") {
                    let mut settings = base.clone();
                    overlay(&mut settings, own);
                    let read = names.iter().find_map(|name| value_of(&settings, name));
                    assert_eq!(read, Some(&"own".into()), "{own_name} over {base:?}");
                }
            }
        }
    }
}
