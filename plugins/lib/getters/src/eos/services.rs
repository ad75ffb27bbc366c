//! NTP, SNMP and accounts.

use proxyhost_sdk::{Map, Result, Value, map};

use super::{commands, interfaces};
use crate::fields::Fields;
use crate::model::{Community, Snmp, User};
use crate::{Device, Query, scan, unix};

pub fn ntp_servers(device: &mut dyn Device, query: &Query) -> Result<Value> {
    let config = commands::section(device, "ntp")?;
    let (mut servers, mut addresses) = (Map::new(), Value::Nil);
    for line in config.lines().filter_map(|line| line.strip_prefix("ntp server ")) {
        let words = scan::words(line);
        let (vrf, server, options) = match words[..] {
            ["vrf", vrf, server, ref options @ ..] => (vrf, server, options),
            [server, ref options @ ..] => ("default", server, options),
            [] => continue,
        };
        let value = |name: &str| options.iter().copied().skip_while(|word| *word != name).nth(1);
        let number = |name, usual| value(name).map_or(usual, scan::number_or_unknown);
        let mut source = value("source-address").unwrap_or_default().to_owned();
        // Before 4.23 the option was `source`.
        if let Some(interface) = value("local-interface").or(value("source")) {
            if addresses.is_nil() {
                addresses = interfaces::addresses(device, query)?;
            }
            source = first_address(addresses.under(interface), server);
        }
        let details = map! {
            "port" => 123,
            "version" => number("version", 4),
            "association_type" => "SERVER",
            "iburst" => options.contains(&"iburst"),
            "prefer" => options.contains(&"prefer"),
            "network_instance" => vrf,
            "source_address" => source,
            "key_id" => number("key", -1),
            "address" => server,
        };
        servers.insert(server, details);
    }
    Ok(servers.into())
}

/// Of the server's family, if the interface has one.
fn first_address(interface: &Value, server: &str) -> String {
    let families = if server.contains(':') { ["ipv6", "ipv4"] } else { ["ipv4", "ipv6"] };
    let mut addresses = families.into_iter().flat_map(|family| interface.entries(family).unwrap_or_default());
    addresses.next().map(|(address, _)| address.to_owned()).unwrap_or_default()
}

pub fn ntp_stats(device: &mut dyn Device, _: &Query) -> Result<Value> {
    unix::ntpq::associations(device, "show ntp associations")
}

pub fn snmp(device: &mut dyn Device, _: &Query) -> Result<Value> {
    let mut show = |subject: &str, key: &str| {
        commands::json(device, &format!("show snmp v2-mib {subject}"))?.read(|reply| {
            reply.members()?;
            Ok(reply.optional(key).to_owned())
        })
    };
    // Some releases keep the quotes that were typed.
    let mut found = Snmp {
        chassis_id: show("chassis", "chassisId")?,
        location: show("location", "location")?.trim_matches('"').into(),
        contact: show("contact", "contact")?.trim_matches('"').into(),
        ..Snmp::default()
    };
    let config = commands::section(device, "snmp-server community")?;
    for line in config.lines().filter_map(|line| line.strip_prefix("snmp-server community ")) {
        if let [name, ref options @ ..] = scan::words(line)[..] {
            found.community.insert(name, community(options));
        }
    }
    Ok(found.into())
}

/// From `[view NAME] [ro|rw] [ipv6 ACL] [ACL]`.
fn community(options: &[&str]) -> Community {
    let mut found = Community { acl: String::new(), mode: "ro".into() };
    let mut words = options.iter().copied();
    while let Some(word) = words.next() {
        match word {
            "view" | "ipv6" => _ = words.next(),
            "ro" | "rw" => found.mode = word.into(),
            acl => found.acl = acl.into(),
        }
    }
    found
}

pub fn users(device: &mut dyn Device, _: &Query) -> Result<Value> {
    commands::json(device, "show users accounts")?.read(|reply| {
        let users = reply.entries("users")?.into_iter().map(|(name, account)| (name, user(account)));
        Ok(users.collect::<Map>().into())
    })
}

/// As in NAPALM, the account's other fields stay, such as its `role`.
fn user(account: &Value) -> Map {
    let key = account.optional("sshAuthorizedKey");
    let user = User {
        level: account.count_or("privLevel", 0),
        password: account.optional("secret").into(),
        sshkeys: if key.is_empty() { Vec::new() } else { vec![key.into()] },
    };
    let mut fields = account.as_map().cloned().unwrap_or_default();
    for name in ["username", "privLevel", "secret", "sshAuthorizedKey"] {
        fields.remove(name);
    }
    fields.extend(Value::from(user).into_map().unwrap_or_default());
    fields
}
