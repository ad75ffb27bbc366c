//! Local accounts: what a device has, and what a user asks for.

mod password;
mod write;

use std::collections::BTreeMap;

use proxyhost_sdk::prelude::*;

pub use self::password::Password;
use super::{Lines, Syntax, filled, refuse_others, running};
use crate::{Napalm, first};

/// An account as the device has it.
#[derive(Clone, Default)]
pub struct Account {
    pub level: i64,
    /// The words that set its password, such as `secret 9 HASH` or `nopassword`.
    credential: Vec<String>,
    pub keys: Vec<String>,
    /// On IOS XR, its groups.
    roles: Vec<String>,
    /// What else its line has on IOS and EOS.
    others: Vec<String>,
}

impl Account {
    /// Takes in the words after `username NAME`. An account may have several lines.
    fn absorb(&mut self, mut words: &[&str]) {
        let owned = |words: &[&str]| words.iter().map(ToString::to_string).collect();
        while !words.is_empty() {
            words = match words {
                ["autocommand" | "access-class" | "description" | "passphrase", ..] => return,
                ["ssh-key", "secondary", key @ ..] | ["ssh-key" | "sshkey" | "key-hash", key @ ..] => {
                    self.keys.push(key.join(" "));
                    return;
                }
                ["privilege", level, rest @ ..] => {
                    self.level = level.parse().unwrap_or(self.level);
                    rest
                }
                ["role" | "group", role, rest @ ..] => {
                    self.roles.push((*role).to_owned());
                    rest
                }
                // A plain password may have spaces in it.
                ["secret" | "password", "0", ..] => {
                    self.credential = owned(words);
                    return;
                }
                ["secret" | "password", kind, _, rest @ ..] if password::is_kind(kind) => {
                    self.credential = owned(&words[..3]);
                    rest
                }
                ["secret" | "password", _, rest @ ..] | ["nopassword", rest @ ..] => {
                    self.credential = owned(&words[..words.len() - rest.len()]);
                    rest
                }
                [other, rest @ ..] => {
                    self.others.push((*other).to_owned());
                    rest
                }
                [] => return,
            };
        }
    }

    fn hash(&self) -> &str {
        self.credential.last().filter(|word| *word != "nopassword").map_or("", String::as_str)
    }

    /// In the shape of `users.config`.
    pub fn to_map(&self, syntax: Syntax) -> Map {
        let mut map =
            map! { "level" => self.level, "password" => self.hash(), "sshkeys" => self.keys.clone() };
        if syntax == Syntax::Eos {
            map.extend(self.roles.first().map(|role| ("role", role)));
        }
        map
    }
}

/// The level of a role on NX-OS, or of a group on IOS XR, as NAPALM has it.
fn level_of(role: &str) -> Option<i64> {
    match role {
        "network-admin" | "root-lr" | "root-system" => Some(15),
        "network-operator" | "operator" => Some(5),
        "serviceadmin" => Some(2),
        "sysadmin" => Some(1),
        _ => role.strip_prefix("priv-")?.parse().ok(),
    }
}

/// What tells one public key from another. NX-OS's getter gives a key without its type.
fn body_of(key: &str) -> &str {
    let mut words = key.split_whitespace();
    words.find(|word| !word.contains('-')).unwrap_or(key)
}

/// Those of `keys` that are not among `others`.
pub fn keys_beyond(keys: &[String], others: &[String]) -> Vec<String> {
    keys.iter().filter(|key| others.iter().all(|other| body_of(other) != body_of(key))).cloned().collect()
}

/// A change to an account. What is `None` stays as it is.
#[derive(Default)]
pub struct Edit {
    pub level: Option<i64>,
    pub password: Option<Password>,
    /// All that it is to have.
    pub keys: Option<Vec<String>>,
    pub role: Option<String>,
}

impl Edit {
    pub fn given(details: &Map) -> Result<Self> {
        refuse_others("an account", details, &["level", "password", "sshkeys", "role"])?;
        let keys = details.read::<Vec<String>>("sshkeys")?;
        let trimmed = |keys: Vec<String>| {
            keys.iter().map(|key| key.trim().to_owned()).filter(|key| !key.is_empty()).collect()
        };
        Ok(Self {
            level: details.read("level")?,
            password: filled(details, "password")?.map(|text| Password::given(&text)),
            keys: keys.map(trimmed),
            role: filled(details, "role")?,
        })
    }

    /// Without what the account has already.
    pub fn beyond(self, present: &Account) -> Self {
        let differs = |keys: &Vec<String>| {
            !keys_beyond(keys, &present.keys).is_empty() || !keys_beyond(&present.keys, keys).is_empty()
        };
        Self {
            level: self.level.filter(|level| *level != present.level),
            password: self.password.filter(|password| !password.is_shown_as(present.hash())),
            keys: self.keys.filter(differs),
            role: self.role.filter(|role| !present.roles.contains(role)),
        }
    }

    /// The keys of NAPALM's shape that it changes.
    pub fn fields(&self) -> Vec<&'static str> {
        let all = [
            ("level", self.level.is_some()),
            ("password", self.password.is_some()),
            ("sshkeys", self.keys.is_some()),
            ("role", self.role.is_some()),
        ];
        all.into_iter().filter(|(_, is_set)| *is_set).map(|(name, _)| name).collect()
    }
}

/// The accounts of one device.
pub struct Users {
    pub present: BTreeMap<String, Account>,
    /// The one that we log in with.
    pub own: String,
    logs_in_by_key: bool,
}

impl Users {
    pub fn read(device: &mut Napalm, syntax: Syntax) -> Result<Self> {
        let present = if syntax == Syntax::Junos { of_getter(device)? } else { of_config(device, syntax)? };
        Ok(Self {
            present,
            own: first(&device.settings, &["username", "user"]).map(Value::to_string).unwrap_or_default(),
            logs_in_by_key: first(&device.settings, &["password", "passwd", "pass"]).is_none(),
        })
    }

    pub fn remove(&self, lines: &mut Lines, name: &str) -> Result<()> {
        if name.eq_ignore_ascii_case(&self.own) {
            return Err(self.lockout("be removed"));
        }
        write::remove(lines, name, self.present.get(name))
            .map_err(|error| error.context(format!("user {name:?}")))
    }

    pub fn edit(&self, lines: &mut Lines, name: &str, edit: &Edit) -> Result<()> {
        let present = self.present.get(name);
        if let Some(own) = present.filter(|_| name.eq_ignore_ascii_case(&self.own)) {
            let loses_key = edit.keys.as_ref().is_some_and(|keys| !keys_beyond(&own.keys, keys).is_empty());
            if edit.level.is_some_and(|level| level < own.level)
                || edit.role.as_ref().is_some_and(|role| !own.roles.contains(role))
            {
                return Err(self.lockout("lose rights"));
            } else if edit.password == Some(Password::Locked) || (loses_key && self.logs_in_by_key) {
                return Err(self.lockout("lose a way to log in"));
            }
        }
        write::edit(lines, name, edit, present).map_err(|error| error.context(format!("user {name:?}")))
    }

    fn lockout(&self, fate: &str) -> Error {
        Error::invocation(format!(
            "Nothing was changed: the account '{}' would {fate}, and the proxy logs in with it. If that is meant, \
             push it with net.load_config and revert_in",
            self.own
        ))
    }
}

fn of_getter(device: &mut Napalm) -> Result<BTreeMap<String, Account>> {
    let account = |(name, details): (Value, Value)| {
        let mut details = Map::from_value(details)?;
        let credential = filled(&details, "password")?.into_iter().collect();
        let (level, keys) = (details.take("level")?, details.take("sshkeys")?);
        Ok((name.to_string(), Account { level, credential, keys, ..Account::default() }))
    };
    Map::from_value(device.get("get_users", &Map::new())?)?.into_iter().map(account).collect()
}

fn of_config(device: &mut Napalm, syntax: Syntax) -> Result<BTreeMap<String, Account>> {
    const KEYS: &str = "ip ssh pubkey-chain";
    let commands = running(device, &["username ", KEYS])?;
    let mut accounts = BTreeMap::<String, Account>::new();
    for line in &commands {
        if let ["username", name, words @ ..] = &line.split_whitespace().collect::<Vec<_>>()[..] {
            accounts
                .entry((*name).to_owned())
                .or_insert(Account { level: 1, ..Account::default() })
                .absorb(words);
        }
    }
    // IOS keeps keys apart, also for names that have no local account.
    for line in commands.iter().filter_map(|line| line.strip_prefix(KEYS)) {
        if let ["username", name, words @ ..] = &line.split_whitespace().collect::<Vec<_>>()[..]
            && let Some(account) = accounts.get_mut(*name)
        {
            account.absorb(words);
        }
    }
    if matches!(syntax, Syntax::Nxos | Syntax::Xr) {
        for account in accounts.values_mut() {
            account.level = account.roles.iter().filter_map(|role| level_of(role)).max().unwrap_or(0);
        }
    }
    Ok(accounts)
}
