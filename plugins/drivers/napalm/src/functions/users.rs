//! Salt's `users` module, and the state `netusers.managed`.

use proxyhost_sdk::prelude::*;
use proxyhost_sdk::state::Outcome;

use super::service::{DRY, Plan, Request, Wording, manage};
use crate::lines::users::{Account, Edit, Password, Users, built_in, keys_beyond};
use crate::lines::{HIDDEN, Lines, Syntax};
use crate::{Napalm, reply};

/// Each name with its details, and with the edit that those describe.
fn each_user(users: &Map) -> Result<Vec<(String, Map, Edit)>> {
    let read = |name: String, details: &Value| {
        let details = Option::<Map>::from_value(details.clone())?.unwrap_or_default();
        Edit::given(&details).map(|edit| (name, details, edit))
    };
    let named = |(name, details): (&Value, &Value)| {
        read(name.to_string(), details).map_err(|error| error.context(format!("user {:?}", name.to_string())))
    };
    users.iter().map(named).collect()
}

/// All the keys that an account has once these are added. `None` if it has them already.
fn with_added(present: &[String], mut keys: Vec<String>, syntax: Syntax) -> Option<Vec<String>> {
    if keys_beyond(&keys, present).is_empty() {
        return None;
    }
    // EOS and NX-OS have fixed places for keys, and a new key takes the place of the old one.
    let replaced = if matches!(syntax, Syntax::Eos | Syntax::Nxos) { keys.len() } else { 0 };
    keys.extend(keys_beyond(present.get(replaced..).unwrap_or_default(), &keys));
    Some(keys)
}

fn set(device: &mut Napalm, lines: &mut Lines, given: &Map) -> Result<()> {
    let (given, users) = (each_user(given)?, Users::read(device, lines.syntax)?);
    for (name, _, mut edit) in given {
        let account = users.present.get(&name);
        // `users.config` shows a type 7 without its type, and that must not become the new plain password.
        edit.password.take_if(|it| {
            matches!(it, Password::Plain(_)) && account.is_some_and(|old| old.has_password(it))
        });
        let present = account.map_or(&[][..], |account| &account.keys);
        edit.keys = edit.keys.and_then(|keys| with_added(present, keys, lines.syntax));
        users.edit(lines, &name, &edit)?;
    }
    Ok(())
}

/// The edit that takes the named parts from an account.
fn without(parts: &Edit, account: &Account, syntax: Syntax) -> Result<Edit> {
    if parts.role.is_some() {
        return Err(Error::invocation("a role cannot be removed by itself; set another one"));
    }
    let lowest = i64::from(matches!(syntax, Syntax::Eos | Syntax::Ios));
    Ok(Edit {
        level: parts.level.map(|_| lowest.min(account.level)),
        password: parts.password.as_ref().map(|_| Password::Locked),
        keys: parts.keys.as_ref().map(|keys| keys_beyond(&account.keys, keys)),
        role: None,
    })
}

fn delete(device: &mut Napalm, lines: &mut Lines, given: &Map) -> Result<()> {
    let (given, users) = (each_user(given)?, Users::read(device, lines.syntax)?);
    for (name, details, parts) in given {
        let is_whole = ["level", "password", "sshkeys"].iter().all(|key| details.contains(key));
        if details.is_empty() || is_whole {
            users.remove(lines, &name)?;
        } else if let Some(account) = users.present.get(&name) {
            users.edit(lines, &name, &without(&parts, account, lines.syntax)?)?;
        }
    }
    Ok(())
}

#[proxyhost_sdk::module(name = "users")]
pub mod module {
    use super::*;

    /// The level, password hash and public keys of each local account.
    pub fn config(device: &mut Napalm, _kwargs: Kwargs) -> Map {
        reply(device.get("get_users", &Map::new()))
    }

    /// Make or change accounts, given in the shape of `users.config`. It returns what `net.load_config` does.
    ///
    /// ```text
    /// salt sw1 users.set_users "{noc: {level: 5, sshkeys: ['ssh-ed25519 AAAA...']}}"
    /// ```
    #[pushes]
    pub fn set_users(
        device: &mut Napalm,
        users: Map,
        #[default(false)] test: bool,
        #[default(true)] commit: bool,
        kwargs: Kwargs,
    ) -> Map {
        let request = Request::new("set_users", kwargs).with_switches(test, commit);
        request.run(device, |device, lines| set(device, lines, &users))
    }

    /// Remove accounts. Given only some of its `level`, `password` and `sshkeys`, an account loses only those.
    ///
    /// ```text
    /// salt sw1 users.delete_users '{noc: {}}'
    /// ```
    #[pushes]
    pub fn delete_users(
        device: &mut Napalm,
        users: Map,
        #[default(false)] test: bool,
        #[default(true)] commit: bool,
        kwargs: Kwargs,
    ) -> Map {
        let request = Request::new("delete_users", kwargs).with_switches(test, commit);
        request.run(device, |device, lines| delete(device, lines, &users))
    }
}

fn prepare(device: &mut Napalm, plan: &mut Plan, wanted: &Map) -> Result<()> {
    let (given, syntax) = (each_user(wanted)?, plan.lines.syntax);
    if let Some((name, ..)) = given.iter().find(|(_, details, _)| details.is_empty()) {
        return Err(Error::invocation(format!(
            "Please provide a valid configuration: Please provide details for username {name}.\n"
        )));
    }
    let users = Users::read(device, syntax)
        .map_err(|error| error.context("Cannot retrieve users from the device"))?;
    let mut unwanted = users.present.clone();
    unwanted.retain(|name, _| built_in(syntax) != Some(name.as_str()));
    plan.done = "Configuration updated!".into();
    let (mut added, mut updated, mut removed) = (Map::new(), Map::new(), Map::new());
    for (name, mut details, mut edit) in given {
        unwanted.remove(&name);
        if matches!(edit.password, Some(Password::Plain(_))) {
            details.insert("password", HIDDEN);
        }
        if let Some(account) = users.present.get(&name) {
            edit = edit.beyond(account, syntax);
            plan.removes |= edit.drops_a_key_of(account);
            let fields = edit.fields();
            if fields.is_empty() {
                continue;
            }
            updated.insert(&name, fields.into_iter().map(|key| (key, details.get(key))).collect::<Map>());
        } else {
            added.insert(&name, details);
        }
        if name == users.own && edit.password.is_some() {
            plan.done +=
                &format!("\nThe password of '{name}' was set, and the proxy logs in with that account.");
        }
        users.edit(&mut plan.lines, &name, &edit)?;
    }
    for (name, account) in &unwanted {
        users.remove(&mut plan.lines, name)?;
        removed.insert(name, account.to_map(syntax));
    }
    plan.removes |= !removed.is_empty();
    plan.changes = map! { "added" => added, "updated" => updated, "removed" => removed };
    Ok(())
}

#[proxyhost_sdk::module(name = "netusers", kind = "state")]
pub mod states {
    use super::*;

    /// Have just the local accounts of `users` and `defaults`. It never removes the one that the proxy logs in with.
    ///
    /// ```text
    /// accounts:
    ///   netusers.managed:
    ///     - users:
    ///         admin: {level: 15, password: $6$...}
    /// ```
    #[pushes]
    pub fn managed(device: &mut Napalm, _name: Value, users: Option<Map>, defaults: Option<Map>) -> Outcome {
        const WORDING: Wording =
            Wording { template: "set_users", same: "Users already configured as needed.", dry: DRY };
        let wanted: Map = defaults.into_iter().chain(users).flatten().collect();
        if wanted.is_empty() {
            return Outcome::failed("No users were given, and that would remove every account of the device");
        }
        manage(device, &WORDING, |device, plan| prepare(device, plan, &wanted))
    }
}
