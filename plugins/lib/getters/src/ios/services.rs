//! Accounts, SNMP and SLA probes, from the running config.

use std::collections::BTreeMap;

use proxyhost_sdk::{Map, Result, Value, map};

use crate::cisco::config;
use crate::model::{Community, ProbeConfig, Snmp, User};
use crate::scan::{self, first_word, split_word};
use crate::{Device, Query, ask};

pub fn users(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let config = config::filtered(device, "section username", "username")?;
    let mut users: BTreeMap<&str, User> = BTreeMap::new();
    for line in config::lines(&config, "username ") {
        let (name, options) = split_word(line);
        read_account(users.entry(name).or_insert(User { level: 1, ..User::default() }), options);
    }
    // The keys are in a section of their own, `ip ssh pubkey-chain`, and the device keeps only their hashes.
    let mut owner = "";
    for line in config.lines() {
        match split_word(line) {
            _ if !scan::is_indented(line) => owner = "",
            ("username", name) => owner = name,
            ("key-hash", hash) => {
                if let Some(user) = users.get_mut(owner) {
                    user.sshkeys.push(hash.into());
                }
            }
            _ => {}
        }
    }
    Ok(users.into_iter().collect::<Map>().into())
}

fn read_account(user: &mut User, mut options: &str) {
    while !options.is_empty() {
        let (keyword, rest) = split_word(options);
        match keyword {
            "privilege" => user.level = scan::number_or_unknown(first_word(rest)),
            "password" | "secret" => user.password = config::password(rest).into(),
            _ => {}
        }
        // These take the rest of the line.
        if ["password", "secret", "autocommand", "description"].contains(&keyword) {
            return;
        }
        options = rest;
    }
}

pub fn snmp(device: &mut dyn Device, _: &Query) -> Result<Value> {
    const UNKNOWN: &str = "unknown";
    let config = config::filtered(device, "include snmp-server", "snmp-server")?;
    let setting = |opening| config::lines(&config, opening).last().map(|text| scan::words(text).join(" "));
    let chassis_id = match setting("snmp-server chassis-id ") {
        Some(id) => id,
        None => {
            let off = ["not enabled", "invalid input"];
            let reply = ask::unless(&off, ask::text(device, "show snmp chassis"))?;
            reply.map_or(UNKNOWN.into(), |reply| reply.body.trim().into())
        }
    };
    let communities = config::lines(&config, "snmp-server community ").map(split_word);
    let snmp = Snmp {
        chassis_id,
        community: communities.map(|(name, options)| (name, community(options))).collect(),
        contact: setting("snmp-server contact ").unwrap_or(UNKNOWN.into()),
        location: setting("snmp-server location ").unwrap_or(UNKNOWN.into()),
    };
    Ok(snmp.into())
}

/// From `[view NAME] [RO | RW] [ipv6 LIST] [LIST]`. The list for IPv4 wins.
fn community(options: &str) -> Community {
    let mut community = Community { acl: "N/A".into(), mode: "N/A".into() };
    let mut words = options.split_whitespace();
    while let Some(word) = words.next() {
        match word {
            "view" => _ = words.next(),
            "ipv6" => {}
            "RO" | "RW" | "ro" | "rw" => community.mode = word.to_ascii_lowercase(),
            list => community.acl = list.into(),
        }
    }
    community
}

/// As in NAPALM, a probe counts if it is an ICMP echo and has a tag, which names its test.
pub fn probes(device: &mut dyn Device, _: &Query) -> Result<Value> {
    // The config does not show these while they have their default values.
    const BUCKETS_KEPT: i64 = 15;
    const FREQUENCY: i64 = 60;
    let config = config::filtered(device, "section ip sla [0-9]", "ip sla ")?;
    let mut probes = Map::new();
    for (id, lines) in config::blocks(&config, "ip sla ") {
        let setting = |opening| lines.iter().find_map(|line| line.strip_prefix(opening));
        let (Some(echo), Some(tag)) = (setting("icmp-echo "), setting("tag ")) else { continue };
        let source = scan::word_after(echo, " source-ip ").or(scan::word_after(echo, " source-interface "));
        let test = ProbeConfig {
            probe_type: "icmp-ping".into(),
            target: first_word(echo).into(),
            source: source.unwrap_or_default().into(),
            probe_count: setting("history buckets-kept ").map_or(BUCKETS_KEPT, scan::number_or_unknown),
            test_interval: setting("frequency ").map_or(FREQUENCY, scan::number_or_unknown),
        };
        probes.insert(id, map! { tag => test });
    }
    Ok(probes.into())
}
