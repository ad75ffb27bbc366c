//! Near misses of an inventory's own keys. Those of a driver's settings are found before a login.

use proxyhost_options::near;
use proxyhost_types::{Map, Value};

use super::{address, names};

/// Honest names that are a slip away from one of the keys, folded.
const ORDINARY: [&str; 8] =
    ["proxies", "gains", "filler", "ids", "caution", "codename", "modename", "notename"];

/// Refuses a key which, spelt rightly, would have given the device another id, address, pillar or grains.
///
/// `address_key` is the key that has the address now.
pub fn refuse(settings: &Map, id_key: &str, address_key: Option<&str>) -> Result<(), String> {
    let better_ids: Vec<_> = names::IDS.into_iter().take_while(|name| *name != id_key).collect();
    let mut better_addresses = address::keys(id_key);
    better_addresses.truncate(better_addresses.iter().take_while(|name| Some(**name) != address_key).count());
    // Any word would do for a host's name, so only the driver's check can judge those keys.
    better_addresses.retain(|name| *name == "address" || names::ADDRESSES.contains(name));

    for (key, value) in settings.iter() {
        let Some(key) = key.as_str().filter(|key| names::meaning(key).is_none()) else { continue };
        let meant = match value {
            Value::Map(_) => miss(key, names::SECTIONS),
            _ if address::read("ip", value).is_some() => {
                miss(key, better_ids.iter().chain(&better_addresses).copied())
            }
            Value::Str(_) => miss(key, better_ids.iter().copied()),
            _ => None,
        };
        if let Some(meant) = meant {
            return Err(format!(
                "'{key}' is not a key of an inventory; did you mean '{meant}'? If it is a key of your own, list it in \
                 site_keys"
            ));
        }
    }
    Ok(())
}

fn miss<'a>(key: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = near::miss(key, names)?;
    let key = key.to_lowercase();
    let mut words = key.split(|c: char| !c.is_alphanumeric());
    let is_honest =
        ORDINARY.contains(&&*near::fold(&key)) || words.any(|word| is_other_abbreviation(word, name));
    (!is_honest).then_some(name)
}

/// One letter makes another thing of a short word, as in `mgmt_if`, `mgmt_vip` and `rp_address`. `mgt` only lacks one.
fn is_other_abbreviation(word: &str, name: &str) -> bool {
    let is_meant = |meant: &str| {
        word.trim_end_matches('s') == meant.trim_end_matches('s')
            || (meant.len() > 3 && near::is_within(1, word, meant))
    };
    (1..=3).contains(&word.len()) && !name.split('_').any(is_meant)
}
