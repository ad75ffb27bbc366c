//! Local accounts: what a device has, and what a user asks for.

mod password;
mod write;

use std::collections::BTreeMap;

use proxyhost_sdk::prelude::*;

pub use self::password::Password;
use super::{HIDDEN, Lines, Syntax, filled, refuse_others, running};
use crate::{Napalm, first};

/// An account as the device has it.
#[derive(Clone, Default)]
pub struct Account {
    pub level: i64,
    /// The words that set its password, such as `secret 9 HASH` or `nopassword`.
    credential: Option<String>,
    password: Option<Password>,
    /// Which of `secret` and `password` it has. On IOS XR it may have both, and then the secret counts.
    keywords: Vec<String>,
    pub keys: Vec<String>,
    /// On IOS XR, its groups.
    roles: Vec<String>,
    /// What else its line has on IOS and EOS.
    others: Vec<String>,
}

impl Account {
    /// Takes in the words after `username NAME`. An account may have several lines.
    fn absorb(&mut self, mut words: &[&str]) {
        while !words.is_empty() {
            words = match words {
                ["autocommand" | "description" | "passphrase" | "ssh", ..] => return,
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
                    self.absorb_password(words);
                    return;
                }
                ["secret" | "password", kind, _, rest @ ..] if password::is_kind(kind) => {
                    self.absorb_password(&words[..3]);
                    rest
                }
                ["secret" | "password", _, rest @ ..] => {
                    self.absorb_password(&words[..2]);
                    rest
                }
                ["nopassword", rest @ ..] => {
                    self.credential = Some("nopassword".to_owned());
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

    /// `words` start with `secret` or `password`.
    fn absorb_password(&mut self, words: &[&str]) {
        let Some((keyword, rest)) = words.split_first() else { return };
        if !self.keywords.iter().any(|known| known == "secret") {
            (self.credential, self.password) = (Some(words.join(" ")), Some(Password::shown(rest)));
        }
        self.keywords.push((*keyword).to_owned());
    }

    pub fn has_password(&self, password: &Password) -> bool {
        self.password.as_ref().is_some_and(|present| password.is_met_by(present))
    }

    /// Whether `users.config` would show no change after this level was set.
    fn has_level(&self, level: i64, syntax: Syntax) -> bool {
        match syntax {
            Syntax::Junos => class_of(level) == class_of(self.level),
            // The getter gives 1 for `serviceadmin` too.
            Syntax::Xr if self.level == 2 => matches!(level, 1 | 2),
            _ => level == self.level,
        }
    }

    /// In the shape of `users.config`, but with no plain password.
    pub fn to_map(&self, syntax: Syntax) -> Map {
        let password = match &self.password {
            Some(Password::Plain(_)) => HIDDEN,
            Some(password) => password.text(),
            None => "",
        };
        let mut map = map! { "level" => self.level, "password" => password, "sshkeys" => self.keys.clone() };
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

/// The class for a level on Junos. The getter gives 0 for a class of the site's own too.
fn class_of(level: i64) -> &'static str {
    match level {
        15.. => "super-user",
        5.. => "operator",
        1.. => "read-only",
        _ => "unauthorized",
    }
}

/// The account that an OS does not let go of.
pub fn built_in(syntax: Syntax) -> Option<&'static str> {
    match syntax {
        Syntax::Junos => Some("root"),
        Syntax::Nxos => Some("admin"),
        _ => None,
    }
}

/// What IOS keeps of a key.
fn is_md5(body: &str) -> bool {
    body.len() == 32 && body.chars().all(|c| c.is_ascii_hexdigit())
}

/// What tells one public key from another. NX-OS's getter gives a key without its type.
fn body_of(key: &str) -> &str {
    let mut words = key.split_whitespace();
    words.find(|word| !word.contains('-')).unwrap_or(key)
}

/// Those of `keys` that are not among `others`.
pub fn keys_beyond(keys: &[String], others: &[String]) -> Vec<String> {
    let is_same = |a: &str, b: &str| a == b || (is_md5(a) && a.eq_ignore_ascii_case(b));
    keys.iter()
        .filter(|key| !others.iter().any(|other| is_same(body_of(other), body_of(key))))
        .cloned()
        .collect()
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
        // Blanks come from a pillar that lacks its values. Only a list that is written empty removes all.
        let is_meant = |keys: &Vec<String>| keys.is_empty() || keys.iter().any(|key| !key.trim().is_empty());
        let keys = details.read::<Vec<String>>("sshkeys")?.filter(is_meant);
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
    pub fn beyond(self, present: &Account, syntax: Syntax) -> Self {
        let differs = |keys: &Vec<String>| {
            !keys_beyond(keys, &present.keys).is_empty() || !keys_beyond(&present.keys, keys).is_empty()
        };
        Self {
            level: self.level.filter(|level| !present.has_level(*level, syntax)),
            password: self.password.filter(|password| !present.has_password(password)),
            keys: self.keys.filter(differs),
            role: self.role.filter(|role| !present.roles.contains(role)),
        }
    }

    pub fn drops_a_key_of(&self, present: &Account) -> bool {
        self.keys.as_ref().is_some_and(|keys| !keys_beyond(&present.keys, keys).is_empty())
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
        let optional_args: Map = device.settings.read("optional_args")?.unwrap_or_default();
        let setting = |keys: &[&str]| first(&device.settings, keys).or(first(&optional_args, keys));
        Ok(Self {
            present,
            own: setting(&["username", "user"]).map(Value::to_string).unwrap_or_default(),
            logs_in_by_key: setting(&["password", "passwd", "pass"]).is_none()
                || setting(&["key_file", "use_keys"]).is_some(),
        })
    }

    pub fn remove(&self, lines: &mut Lines, name: &str) -> Result<()> {
        if self.may_be_own(name, lines.syntax) {
            return Err(self.lockout(name, "be removed"));
        }
        write::remove(lines, name, self.present.get(name))
            .map_err(|error| error.context(format!("user {name:?}")))
    }

    pub fn edit(&self, lines: &mut Lines, name: &str, edit: &Edit) -> Result<()> {
        let present = self.present.get(name);
        if self.may_be_own(name, lines.syntax) {
            if loses_rights(edit, present, lines.syntax) {
                return Err(self.lockout(name, "lose rights"));
            }
            let is_shut_out = |own: &Account| {
                edit.password == Some(Password::Locked) || (self.logs_in_by_key && edit.drops_a_key_of(own))
            };
            if present.is_some_and(is_shut_out) {
                return Err(self.lockout(name, "lose a way to log in"));
            }
        }
        write::edit(lines, name, edit, present).map_err(|error| error.context(format!("user {name:?}")))
    }

    /// Whether our login may depend on this account.
    fn may_be_own(&self, name: &str, syntax: Syntax) -> bool {
        // Junos runs a login from TACACS+ or RADIUS under a template: a local account that nothing else opens.
        let is_template = |account: &Account| {
            syntax == Syntax::Junos
                && !self.present.contains_key(&self.own)
                && account.password.is_none()
                && account.keys.is_empty()
        };
        // With no name in the settings, it comes from an SSH config, and may be any.
        name.eq_ignore_ascii_case(&self.own)
            || self.present.get(name).is_some_and(|account| self.own.is_empty() || is_template(account))
    }

    fn lockout(&self, name: &str, fate: &str) -> Error {
        let logs_in = if name.eq_ignore_ascii_case(&self.own) { "logs in" } else { "may log in" };
        Error::invocation(format!(
            "Nothing was changed: the account '{name}' would {fate}, and the proxy {logs_in} with it. If that is \
             meant, push it with net.load_config and revert_in"
        ))
    }
}

fn loses_rights(edit: &Edit, present: Option<&Account>, syntax: Syntax) -> bool {
    // On Junos, a new local account takes over from the template.
    let Some(account) = present else { return syntax == Syntax::Junos && edit.level != Some(15) };
    // Level 0 on Junos may be a class of the site's own, with any rights.
    let rights = if syntax == Syntax::Junos && account.level == 0 { 15 } else { account.level.min(15) };
    edit.level.is_some_and(|level| level < rights && !account.has_level(level, syntax))
        || edit.role.as_ref().is_some_and(|role| !account.roles.contains(role))
}

fn of_getter(device: &mut Napalm) -> Result<BTreeMap<String, Account>> {
    let account = |(name, details): (Value, Value)| {
        let mut details = Map::from_value(details)?;
        let hash = filled(&details, "password")?;
        let password = hash.map(|hash| match Password::given(&hash) {
            Password::Plain(_) => Password::Hashed { kind: None, hash },
            password => password,
        });
        let (level, keys) = (details.take("level")?, details.take("sshkeys")?);
        Ok((name.to_string(), Account { level, password, keys, ..Account::default() }))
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
