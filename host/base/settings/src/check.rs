//! Holds a device's settings against the declarations, so that none is passed over by mistake.

use std::time::Duration;

use proxyhost_options::{misplaced, near};
use proxyhost_types::setting::{Kind, OPTIONAL_ARGS, Setting, value_of};
use proxyhost_types::{Error, FromValue, Manifest, Map, Result, Value};

use crate::table::{DESCRIPTIVE, OTHER_NAMES, Readers, TABLES, Table};
use crate::{device, secret, ssh, tls};

/// Honest words that are a slip away from a setting.
const ORDINARY: [&str; 8] = ["ports", "shelf", "content", "connections", "systems", "drives", "pi", "so"];

const IF_OWN: &str = "If it is a key of your own, list it in site_keys";

/// The settings that one kind of device or endpoint has.
pub struct Rules<'a> {
    /// A driver's own come first, and hide a transport's of the same name.
    settings: Vec<&'a Setting>,
    /// Whether the values must suit the declarations too.
    checks_values: bool,
}

/// A key that is misspelt or has a wrong value. The message never holds the value.
#[derive(Debug, PartialEq, Eq)]
pub struct Fault {
    /// The keys that lead to it.
    pub path: Vec<String>,
    pub cause: Cause,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Misspelt,
    /// It is an option of the host.
    Misplaced,
    Value,
    /// It stops nothing.
    NoEffect,
}

impl<'a> Rules<'a> {
    fn of_tables(is_wanted: impl Fn(&Table) -> bool) -> Self {
        let settings =
            TABLES.iter().filter(|table| is_wanted(table)).flat_map(|table| &table.settings).collect();
        Self { settings, checks_values: true }
    }

    /// For a plugin that reaches the device over these transports.
    pub fn of_transports(transports: &[String]) -> Self {
        Self::of_tables(|table| table.serves(transports))
    }

    pub fn of_driver(manifest: &'a Manifest) -> Self {
        let own: Vec<_> = manifest.settings.iter().flatten().collect();
        let transports = &manifest.needs.transports;
        // People try an inventory out with a driver that connects to nothing, so that finds their slips too.
        let mut rules =
            if transports.is_empty() { Self::of_endpoint() } else { Self::of_transports(transports) };
        rules.settings.retain(|setting| !own.iter().any(|it| it.names.contains(&setting.names[0])));
        rules.settings.splice(0..0, own);
        rules
    }

    /// For a driver that makes its own logins, and may give any key a type of its own. The host only checks certificates.
    pub fn of_own_logins() -> Self {
        let rules =
            Self::of_tables(|table| table.readers == Readers::EveryDevice || table.title == tls::TITLE);
        Self { checks_values: false, ..rules }
    }

    /// For an endpoint that is granted to a plugin. Its values are checked when a transport reads them.
    pub fn of_endpoint() -> Self {
        Self { checks_values: false, ..Self::of_tables(|table| table.readers != Readers::Control) }
    }

    /// For an id that stands for a fleet.
    pub fn of_control() -> Self {
        Self::of_tables(|table| table.readers == Readers::Control)
    }

    /// The first fault, as an error. `is_own` says whether a plugin has a use for a key that it does not declare.
    pub fn check(&self, settings: &Map, is_own: &dyn Fn(&str) -> bool) -> Result<()> {
        match self.faults(settings, is_own).first() {
            Some(fault) => Err(fault.error()),
            None => Ok(()),
        }
    }

    pub fn faults(&self, settings: &Map, is_own: &dyn Fn(&str) -> bool) -> Vec<Fault> {
        let listed = device::SITE_KEYS.read(settings).unwrap_or_default();
        let mut faults = Vec::new();
        for (parent, key, value) in
            entries(settings).filter(|(_, key, _)| !listed.iter().any(|own| own == key))
        {
            let Some(setting) = self.find(key) else {
                if let Some((cause, message)) = self.undeclared(key, value, settings)
                    && !is_own(key)
                {
                    faults.push(Fault::new(parent, key, cause, message));
                }
                continue;
            };
            if self.checks_values
                && let Err(error) = check_value(setting, key, value, settings)
            {
                faults.push(Fault::new(parent, key, Cause::Value, error.message));
            }
        }
        faults.extend(self.faults_of_jump_host(settings));
        faults
    }

    /// The settings of other tools that are turned on, and that do nothing here.
    pub fn without_effect(&self, settings: &Map) -> Vec<Fault> {
        let mut found = Vec::new();
        for (parent, key, _) in entries(settings).filter(|(_, _, value)| self.checks_values && is_on(value)) {
            if let Some(setting) = self.find(key).filter(|setting| setting.kind == Kind::NoEffect) {
                found.push(Fault::new(
                    parent,
                    key,
                    Cause::NoEffect,
                    format!("'{key}' has no effect. {}", setting.doc),
                ));
            }
        }
        found
    }

    fn faults_of_jump_host(&self, settings: &Map) -> Vec<Fault> {
        let name = ssh::JUMP_SETTINGS.name();
        let (Some(_), Ok(Some(mut jump))) = (self.find(name), ssh::JUMP_SETTINGS.read(settings)) else {
            return Vec::new();
        };
        if device::LITERAL_VALUES.given(&jump).is_none() {
            jump.extend(device::LITERAL_VALUES.given(settings));
        }
        let mut faults = Rules::of_transports(&["ssh".into()]).faults(&jump, &|_| false);
        for fault in &mut faults {
            fault.path.insert(0, name.into());
        }
        faults
    }

    fn find(&self, key: &str) -> Option<&'a Setting> {
        self.settings.iter().copied().find(|setting| setting.names.iter().any(|name| name == key))
    }

    /// What is wrong with a key that no setting has, unless it is likelier to be the site's own.
    fn undeclared(&self, key: &str, value: &Value, settings: &Map) -> Option<(Cause, String)> {
        if ORDINARY.contains(&key) || is_declared(key) {
            return None;
        }
        let shown = key.escape_debug();
        if let Some(meant) = self.meant(key, value, settings) {
            return Some((
                Cause::Misspelt,
                format!("'{shown}' is not a setting; did you mean '{meant}'? {IF_OWN}"),
            ));
        }
        let remedy = misplaced(key, value)?;
        let problem =
            format!("'{shown}' is an option of the host, and does nothing among a device's settings");
        Some((Cause::Misplaced, format!("{problem}. {remedy} {IF_OWN}")))
    }

    fn meant(&self, key: &str, value: &Value, settings: &Map) -> Option<&'a str> {
        let matters = |setting: &&&Setting| setting.kind != Kind::NoEffect;
        let names = self.settings.iter().filter(matters).flat_map(|setting| &setting.names);
        let Some(name) = near::miss(key, names.map(String::as_str)) else {
            return self.by_other_name(key, value, settings);
        };
        let setting = self.find(name)?;
        let is_set = |name: &String| value_of(settings, name).is_some();
        let folded = near::fold(key);
        // As with `Host Name` beside `host`.
        let is_description =
            DESCRIPTIVE.contains(&&*folded) && setting.names.iter().take_while(|it| *it != name).any(is_set);
        // A plain word's plural has uses of its own: `users: 12` beside `username`, or a list of `users`.
        let is_plural = !name.contains('_') && (is_plural(&folded, name) || is_plural(name, &folded));
        let is_beside = setting.names.iter().any(is_set);
        let is_other_thing = matches!(value, Value::List(_) | Value::Map(_))
            && !matches!(setting.kind, Kind::List | Kind::Mapping | Kind::Refused);
        let is_own = is_description || (is_plural && (is_beside || is_other_thing));
        (!is_own).then_some(name)
    }

    /// A key such as `ssh_port`, or a slip in one. It does no harm where the setting itself says the same.
    fn by_other_name(&self, key: &str, value: &Value, settings: &Map) -> Option<&'a str> {
        let others = || OTHER_NAMES.iter().flat_map(|(_, others)| others.iter().copied());
        let other = others().find(|other| *other == key).or_else(|| near::miss(key, others()))?;
        if other.contains("ssh") && self.find(ssh::SSH_OPTIONS.name()).is_none() {
            return None;
        }
        let (name, _) = OTHER_NAMES.iter().find(|(_, others)| others.contains(&other))?;
        let set = self.find(name)?.names.iter().find_map(|name| value_of(settings, name));
        let is_harmless = set.is_some_and(|set| value.is_nil() || agree(set, value));
        (!is_harmless).then_some(*name)
    }
}

/// Whether a key may be an option of the host. This is much quicker than [`Rules::faults`], which decides.
pub fn has_host_option(settings: &Map) -> bool {
    entries(settings).any(|(_, key, value)| misplaced(key, value).is_some() && !is_declared(key))
}

/// Whether any kind of device has a setting of this name. One pillar may serve several kinds.
pub fn is_declared(key: &str) -> bool {
    crate::all().any(|setting| setting.names.iter().any(|name| name == key))
}

pub fn is_declared_flag(key: &str) -> bool {
    crate::all().any(|setting| setting.kind == Kind::Flag && setting.names.iter().any(|name| name == key))
}

fn is_plural(many: &str, one: &str) -> bool {
    many.strip_suffix('s') == Some(one)
        || many.strip_suffix("ies").is_some_and(|stem| one.strip_suffix('y') == Some(stem))
}

fn agree(one: &Value, other: &Value) -> bool {
    let flag = |value: &Value| bool::from_value(value.clone()).ok();
    let is_switch = matches!(one, Value::Bool(_));
    one.to_string() == other.to_string() || (is_switch && flag(one) == flag(other))
}

/// Makes booleans of flags that came as text, such as a CSV file's `no`, which Python would take for true.
pub fn settle_flags(settings: &mut Map) {
    let is_flag = |key: &str| tls::VERIFY.names().contains(&key) || is_declared_flag(key);
    let mut settled = Vec::new();
    for (key, value) in settings.iter() {
        if value.as_str().is_some_and(|text| !text.trim().is_empty())
            && let Ok(flag) = bool::from_value(value.clone())
            && key.as_str().is_some_and(is_flag)
        {
            settled.push((key.clone(), flag));
        }
    }
    // Any write would end the map's sharing with pillar.
    if !settled.is_empty() {
        settings.extend(settled);
    }
}

impl Fault {
    fn new(parent: Option<&str>, key: &str, cause: Cause, message: String) -> Self {
        Self { path: parent.into_iter().chain([key]).map(str::to_owned).collect(), cause, message }
    }

    pub fn error(&self) -> Error {
        let parents = self.path.iter().rev().skip(1);
        parents.fold(Error::invocation(&self.message), Error::context)
    }
}

/// Each key with its value, and with the name of the map that it is in unless that is the top.
pub(crate) fn entries(settings: &Map) -> impl Iterator<Item = (Option<&'static str>, &str, &Value)> {
    let optional = settings.get(OPTIONAL_ARGS).and_then(Value::as_map).into_iter().flatten();
    let all =
        settings.iter().map(|entry| (None, entry)).chain(optional.map(|entry| (Some(OPTIONAL_ARGS), entry)));
    all.filter_map(|(parent, (key, value))| Some((parent, key.as_str()?, value)))
}

fn is_on(value: &Value) -> bool {
    value.is_truthy() && bool::from_value(value.clone()) != Ok(false)
}

fn check_value(setting: &Setting, key: &str, value: &Value, settings: &Map) -> Result<()> {
    // Salt takes anything false for an empty `optional_args`.
    if value.is_nil() || value.as_str() == Some("") || (key == OPTIONAL_ARGS && !is_on(value)) {
        return Ok(());
    }
    match setting.kind {
        Kind::NoEffect => Ok(()),
        Kind::Refused if !is_on(value) => Ok(()),
        Kind::Refused => Err(Error::invocation(format!("'{key}' is not supported. {}", setting.doc))),
        Kind::Secret => secret::text_of(key, value, settings).map(drop),
        Kind::Text => secret::refuse_reference(key, &read::<String>(key, value)?, settings),
        Kind::Flag => read::<bool>(key, value).and_then(|_| refuse_contradiction(setting, key, settings)),
        Kind::Any => refuse_contradiction(setting, key, settings),
        Kind::Integer => read::<i128>(key, value).map(drop),
        Kind::Number => read::<f64>(key, value).map(drop),
        Kind::Seconds => read::<Duration>(key, value).map(drop),
        Kind::List if value.as_map().is_some() => Err(Error::invocation(format!("'{key}' must be a list"))),
        Kind::List => Ok(()),
        Kind::Mapping => read::<Map>(key, value).map(drop),
    }
}

fn read<T: FromValue>(key: &str, value: &Value) -> Result<T> {
    T::from_value(value.clone()).map_err(|why| Error::invocation(format!("'{key}' {}", why.message)))
}

/// Only one name of a setting counts, so `verify: false` would silence `ssl_verify: true`.
fn refuse_contradiction(setting: &Setting, key: &str, settings: &Map) -> Result<()> {
    let is_off =
        |name: &str| value_of(settings, name).map(|value| bool::from_value(value.clone()) == Ok(false));
    if is_off(key) != Some(true) {
        return Ok(());
    }
    match setting.names.iter().find(|name| is_off(name) == Some(false)) {
        Some(other) => {
            Err(Error::invocation(format!("'{key}' contradicts '{other}', which is the same setting")))
        }
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use proxyhost_types::{list, map};

    use super::*;

    fn every_transport() -> Rules<'static> {
        Rules::of_transports(&["ssh", "terminal", "netconf", "http", "snmp"].map(String::from))
    }

    #[test]
    fn every_default_suits_its_setting() {
        for setting in crate::all() {
            let settings = map! { &setting.names[0] => &setting.default };
            assert_eq!(every_transport().faults(&settings, &|_| false), [], "{}", setting.names[0]);
        }
    }

    #[test]
    fn a_slip_in_another_tools_name_is_refused_although_the_setting_is_set() {
        let rules = every_transport();
        for (name, others) in OTHER_NAMES {
            for other in others {
                for slip in [(*other).to_owned(), format!("{other}s"), other.replacen('s', "ss", 1)] {
                    let faults = rules.faults(&map! { name => "1", &slip => list!["2"] }, &|_| false);
                    assert!(faults.iter().any(|fault| fault.path == [&*slip]), "{slip}");
                }
            }
        }
    }

    #[test]
    fn every_slip_in_a_longer_name_is_refused() {
        let rules = every_transport();
        let names = rules.settings.iter().filter(|it| it.kind != Kind::NoEffect).flat_map(|it| &it.names);
        for name in names.filter(|name| name.len() >= 6) {
            for at in 0..name.len() {
                let (start, end) = name.split_at(at);
                for slip in [format!("{start}{}", &end[1..]), format!("{start}x{end}"), name.to_uppercase()] {
                    let is_known = crate::all().any(|setting| setting.names.contains(&slip));
                    assert!(is_known || rules.check(&map! { &slip => "x" }, &|_| false).is_err(), "{slip}");
                }
            }
        }
    }
}
