//! Accounts and SNMP, from the running config.

use std::collections::BTreeMap;

use proxyhost_sdk::{Map, Result, Value};

use crate::cisco::config;
use crate::model::{Community, Snmp, User};
use crate::scan::{self, split_word};
use crate::{Device, Query};

pub fn users(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let config = config::running(device)?;
    let mut users: BTreeMap<&str, User> = BTreeMap::new();
    for line in config::lines(&config, "username ") {
        let (name, options) = split_word(line);
        let user = users.entry(name).or_default();
        let (keyword, rest) = split_word(options);
        if keyword == "sshkey" {
            let (_kind, key) = split_word(rest);
            user.sshkeys.push(key.into());
            continue;
        }
        if keyword == "password" {
            user.password = split_word(config::password(rest)).0.into();
        }
        // An account with several roles has the rights of the highest.
        if let Some(role) = scan::word_after(line, " role ") {
            user.level = user.level.max(level(role));
        }
    }
    Ok(users.into_iter().collect::<Map>().into())
}

fn level(role: &str) -> i64 {
    match role {
        "network-admin" => 15,
        "network-operator" => 5,
        _ => role.strip_prefix("priv-").and_then(|level| level.parse().ok()).unwrap_or(0),
    }
}

pub fn snmp(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let config = config::running(device)?;
    let mut communities: BTreeMap<&str, Community> = BTreeMap::new();
    for line in config::lines(&config, "snmp-server community ") {
        let (name, options) = split_word(line);
        let community = communities.entry(name).or_default();
        match scan::words(options)[..] {
            ["group", group, ..] => community.mode = group.into(),
            [keyword, .., list] if keyword.starts_with("use-") => community.acl = list.into(),
            _ => {}
        }
    }
    let setting = |opening| config::lines(&config, opening).last().unwrap_or_default().to_owned();
    let (contact, location) = (setting("snmp-server contact "), setting("snmp-server location "));
    // As in NAPALM, there are then no keys at all.
    if communities.is_empty() && contact.is_empty() && location.is_empty() {
        return Ok(Map::new().into());
    }
    Ok(Snmp { chassis_id: String::new(), community: communities.into_iter().collect(), contact, location }
        .into())
}
