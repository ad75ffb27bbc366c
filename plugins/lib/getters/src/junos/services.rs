//! NTP, SNMP and accounts.

use proxyhost_sdk::xml::Element;
use proxyhost_sdk::{Map, Result, Value};

use super::reply::configured;
use crate::model::{Community, Snmp, User};
use crate::xml::Elements;
use crate::{Device, Query, names, odd, unix};

/// NAPALM's level for root, which is above that of any class.
const ROOT_LEVEL: i64 = 20;

pub fn ntp_peers(device: &mut dyn Device, query: &Query) -> Result<Value> {
    time_sources(device, query, "system/ntp/peer")
}

pub fn ntp_servers(device: &mut dyn Device, query: &Query) -> Result<Value> {
    time_sources(device, query, "system/ntp/server")
}

fn time_sources(device: &mut dyn Device, query: &Query, path: &str) -> Result<Value> {
    configured(device, query, path, |sources| {
        let addresses = odd::rows(sources.iter().map(|source| source.required("name")))?;
        Ok(addresses.iter().map(|address| (names::ip_or_text(address), Map::new())).collect::<Map>().into())
    })
}

pub fn ntp_stats(device: &mut dyn Device, _: &Query) -> Result<Value> {
    unix::ntpq::associations(device, "show ntp associations no-resolve")
}

pub fn snmp(device: &mut dyn Device, query: &Query) -> Result<Value> {
    configured(device, query, "snmp", |found| {
        let Some(snmp) = found.first() else { return Ok(Map::new().into()) };
        let communities = snmp.children("community").map(|community| {
            let mode = if community.field("authorization") == "read-write" { "rw" } else { "ro" };
            Ok((community.required("name")?, Community { acl: String::new(), mode: mode.into() }))
        });
        Ok(Value::from(Snmp {
            chassis_id: snmp.field("system-name"),
            community: odd::part(communities).into_iter().collect(),
            contact: snmp.field("contact"),
            location: snmp.field("location"),
        }))
    })
}

pub fn users(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let mut users = configured(device, query, "system/login/user", |accounts| {
        let users = accounts.iter().map(|account| {
            let level = level(&account.field("class"));
            Ok((account.required("name")?, user(level, account.child("authentication"))))
        });
        Ok(odd::rows(users)?.into_iter().collect::<Map>())
    })?;
    let root = configured(device, query, "system/root-authentication", |it| {
        Ok(user(ROOT_LEVEL, it.first().copied()))
    })?;
    users.insert("root", root);
    Ok(users.into())
}

/// Cisco's privilege level for one of the classes that are built in.
fn level(class: &str) -> i64 {
    match class {
        "super-user" | "superuser" => 15,
        "operator" => 5,
        "read-only" => 1,
        _ => 0,
    }
}

fn user(level: i64, authentication: Option<&Element>) -> User {
    let Some(authentication) = authentication else { return User { level, ..User::default() } };
    let kinds = ["ssh-rsa/name", "ssh-dsa/name", "ssh-ecdsa/name", "ssh-ed25519/name"];
    let sshkeys = kinds.iter().flat_map(|path| authentication.fields(path)).collect();
    User { level, password: authentication.field("encrypted-password"), sshkeys }
}
