//! Salt's `ntp` module, and the state `netntp.managed`.

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::state::Outcome;

use super::read::filtered;
use super::service::{Plan, Request, Wording, manage, no_template};
use crate::lines::ntp::{Association, Ntp, Role};
use crate::{Napalm, reply};

fn hosts(device: &mut Napalm, getter: &str) -> Map {
    let found = device.get(getter, &Map::new()).and_then(Map::from_value);
    reply(found.map(|hosts| hosts.keys().collect::<Value>()))
}

/// `verb` is `set` or `delete`.
fn change(device: &mut Napalm, verb: &str, role: Role, hosts: &[Value], options: Kwargs) -> Map {
    let request = Request::new(&format!("{verb}_ntp_{}s", role.name()), options);
    request.run_on(
        |syntax| role.exists_on(syntax),
        device,
        |device, lines| {
            let hosts = hosts.iter().flat_map(|item| item.as_list().unwrap_or(std::slice::from_ref(item)));
            let given =
                hosts.filter(|host| host.is_truthy()).map(Association::given).collect::<Result<Vec<_>>>()?;
            let (ntp, given) = (Ntp::read(device, lines.syntax, role)?, given.iter().collect::<Vec<_>>());
            if verb == "set" {
                ntp.edit(lines, &given, &[])
            } else {
                ntp.edit(lines, &[], &given)
            }
            Ok(())
        },
    )
}

#[proxyhost_sdk::module(name = "ntp")]
pub mod module {
    use super::*;

    /// The addresses of the NTP peers.
    pub fn peers(device: &mut Napalm, _kwargs: Kwargs) -> Map {
        hosts(device, "get_ntp_peers")
    }

    /// The addresses of the NTP servers.
    pub fn servers(device: &mut Napalm, _kwargs: Kwargs) -> Map {
        hosts(device, "get_ntp_servers")
    }

    /// The stratum, delay, offset and jitter of each association, or of one.
    pub fn stats(device: &mut Napalm, peer: Option<String>, _kwargs: Kwargs) -> Map {
        reply(
            device
                .get("get_ntp_stats", &Map::new())
                .and_then(|table| filtered(table, &[("remote", peer.into())])),
        )
    }

    /// Add NTP peers. It takes `test` and `commit`, and returns what `net.load_config` does.
    #[pushes]
    pub fn set_peers(device: &mut Napalm, peers: Rest, options: Kwargs) -> Map {
        change(device, "set", Role::Peer, &peers.0, options)
    }

    /// Add NTP servers. It takes `test` and `commit`, and returns what `net.load_config` does.
    ///
    /// ```text
    /// salt sw1 ntp.set_servers 192.0.2.1 192.0.2.2 test=True
    /// ```
    #[pushes]
    pub fn set_servers(device: &mut Napalm, servers: Rest, options: Kwargs) -> Map {
        change(device, "set", Role::Server, &servers.0, options)
    }

    /// Remove NTP peers. It takes `test` and `commit`, and returns what `net.load_config` does.
    #[pushes]
    pub fn delete_peers(device: &mut Napalm, peers: Rest, options: Kwargs) -> Map {
        change(device, "delete", Role::Peer, &peers.0, options)
    }

    /// Remove NTP servers. It takes `test` and `commit`, and returns what `net.load_config` does.
    #[pushes]
    pub fn delete_servers(device: &mut Napalm, servers: Rest, options: Kwargs) -> Map {
        change(device, "delete", Role::Server, &servers.0, options)
    }
}

/// `None` leaves the role alone. Trees pass `{}` for that, where pillar has no list.
fn wanted(role: Role, given: &Value) -> Result<Option<Vec<Association>>> {
    let wrong = || {
        Error::invocation(format!(
            "NTP {}s must be a list of valid IP Addresses or Domain Names",
            role.name()
        ))
    };
    let Some(hosts) = given.as_list() else { return if given.is_truthy() { Err(wrong()) } else { Ok(None) } };
    let bare = |host| Association::given(host).ok().filter(Association::is_bare).ok_or_else(wrong);
    let named =
        hosts.iter().filter(|host| host.as_str() != Some("")).map(bare).collect::<Result<Vec<_>>>()?;
    // Blanks come from a pillar that lacks its values. Only a list that is written empty removes all.
    if named.is_empty() && !hosts.is_empty() { Err(wrong()) } else { Ok(Some(named)) }
}

/// One for each host of `these` that `others` lack.
fn beyond<'a>(these: &'a [Association], others: &[Association]) -> Vec<&'a Association> {
    let mut seen: std::collections::HashSet<_> = others.iter().map(|other| &other.host).collect();
    these.iter().filter(|association| seen.insert(&association.host)).collect()
}

fn prepare(device: &mut Napalm, plan: &mut Plan, role: Role, wanted: &[Association]) -> Result<()> {
    let key = format!("{}s", role.name());
    if !wanted.is_empty() && !role.exists_on(plan.lines.syntax) {
        return Err(Error::unavailable(no_template(&format!("set_ntp_{key}"), &device.driver)));
    }
    let ntp = Ntp::read(device, plan.lines.syntax, role)
        .map_err(|error| error.context(format!("Cannot retrieve NTP {key} from the device")))?;
    let (added, removed) = (beyond(wanted, &ntp.present), beyond(&ntp.present, wanted));
    ntp.edit(&mut plan.lines, &added, &removed);
    plan.removes |= !removed.is_empty();
    let mut changes = Map::new();
    for (what, some) in
        [("added", added), ("removed", removed)].into_iter().filter(|(_, some)| !some.is_empty())
    {
        changes.insert(what, some.iter().map(|association| &association.host).collect::<Value>());
    }
    plan.done.push('\n');
    if changes.is_empty() {
        plan.done += &format!("NTP {key} already configured as needed.");
    } else {
        plan.changes.insert(key, changes);
    }
    Ok(())
}

#[proxyhost_sdk::module(name = "netntp", kind = "state")]
pub mod states {
    use super::*;

    /// Have just these NTP peers, and just these servers. A list that is left out is not managed.
    ///
    /// ```text
    /// ntp:
    ///   netntp.managed:
    ///     - servers: [192.0.2.1, 192.0.2.2]
    /// ```
    #[pushes]
    pub fn managed(
        device: &mut Napalm,
        _name: Value,
        peers: Option<Value>,
        servers: Option<Value>,
    ) -> Outcome {
        const WORDING: Wording = Wording {
            template: "set_ntp_servers",
            same: "Device configured properly.",
            dry: "This is in testing mode, the device configuration was not changed!",
        };
        manage(device, &WORDING, |device, plan| {
            let mut lists = Vec::new();
            for (role, given) in [(Role::Peer, &peers), (Role::Server, &servers)] {
                lists.extend(wanted(role, given.as_ref().unwrap_or(&Value::Nil))?.map(|list| (role, list)));
            }
            if lists.is_empty() {
                return Err(Error::invocation("Give a list of peers or of servers"));
            }
            lists.iter().try_for_each(|(role, list)| prepare(device, plan, *role, list))
        })
    }
}
