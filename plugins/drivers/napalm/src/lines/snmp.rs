//! SNMP's communities, and the texts that describe a device.

use std::collections::BTreeMap;

use proxyhost_sdk::prelude::*;

use super::{Lines, Syntax, filled, refuse_others, running, type7};
use crate::Napalm;

/// NAPALM's names for the texts.
pub const TEXTS: [&str; 3] = ["location", "contact", "chassis_id"];

#[derive(Clone, Default)]
pub struct Community {
    /// `ro` or `rw`. On NX-OS it may also be the name of some other role.
    mode: String,
    acl: Option<String>,
    view: Option<String>,
    /// The keyword of its list for IPv6, and that list.
    ipv6: Option<String>,
    /// `SDROwner` or `SystemOwner`, on IOS XR.
    owner: Option<String>,
    /// The name as the device shows it, if that is behind a word such as `7` or `encrypted`.
    disguise: Option<(String, String)>,
}

impl Community {
    fn given(details: &Value) -> Result<Self> {
        let details =
            Option::<Map>::from_value(details.clone()).map_err(|error| error.context("a community"))?;
        let details = details.unwrap_or_default();
        refuse_others("a community", &details, &["mode", "acl"])?;
        // IOS's getter says this where there is none.
        let read = |key| filled(&details, key).map(|text| text.filter(|text| text != "N/A"));
        let mode = read("mode")?.map_or(Some("ro"), |word| mode_of(&word));
        let mode = mode.ok_or_else(|| Error::invocation("a community's mode must be ro or rw"))?;
        Ok(Self { mode: mode.to_owned(), acl: read("acl")?, ..Self::default() })
    }

    /// Takes in the words after the name. NX-OS has several lines for one community.
    fn absorb<'a>(&mut self, mut words: impl Iterator<Item = &'a str>) {
        while let Some(word) = words.next() {
            let mut next = || words.next().unwrap_or_default().to_owned();
            match word {
                "ro" | "RO" | "rw" | "RW" => self.mode = word.to_ascii_lowercase(),
                "group" => {
                    let role = next();
                    self.mode = mode_of(&role).map_or(role, str::to_owned);
                }
                "view" => self.view = Some(next()),
                "access" | "IPv4" | "use-acl" | "use-ipv4acl" => self.acl = Some(next()),
                "ipv6" | "IPv6" | "use-ipv6acl" => self.ipv6 = Some(format!("{word} {}", next())),
                "SDROwner" | "SystemOwner" => self.owner = Some(word.to_owned()),
                acl => self.acl = Some(acl.to_owned()),
            }
        }
    }

    /// The start of each of its lines.
    fn head(&self, lines: &mut Lines, name: &str) -> Result<String> {
        let name = match &self.disguise {
            Some((form, text)) => format!("{form} {}", lines.secret("a community", text)?),
            None => lines.secret("a community", name)?,
        };
        Ok(format!("{} {name}", command(lines.syntax, "community")))
    }

    /// An access list that is not named stays as it is.
    pub fn is_met_by(&self, present: &Self) -> bool {
        self.mode == present.mode && (self.acl.is_none() || self.acl == present.acl)
    }

    pub fn to_map(&self) -> Map {
        let mut map = map! { "mode" => &self.mode };
        map.extend(self.acl.as_ref().map(|acl| ("acl", acl)));
        map
    }
}

fn mode_of(word: &str) -> Option<&'static str> {
    match &*word.to_ascii_lowercase() {
        "ro" | "read" | "read-only" | "readonly" | "network-operator" | "vdc-operator" => Some("ro"),
        "rw" | "write" | "read-write" | "readwrite" | "network-admin" | "vdc-admin" => Some("rw"),
        _ => None,
    }
}

#[derive(Default)]
pub struct Snmp {
    /// By the names in [`TEXTS`].
    pub texts: BTreeMap<&'static str, String>,
    pub communities: BTreeMap<String, Community>,
    /// Whether the device shows a name that only it can read.
    hides_a_name: bool,
}

impl Snmp {
    /// `community` is a name, a mapping of names to their details, or a list of either.
    pub fn given(config: &Map) -> Result<Self> {
        refuse_others("an SNMP config", config, &["community", "location", "contact", "chassis_id"])?;
        let mut snmp = Self::with_texts(config)?;
        for entry in config.read::<Vec<Value>>("community")?.unwrap_or_default() {
            let named = match entry {
                Value::Map(named) => named,
                name if name.is_truthy() => map! { name => () },
                _ => continue,
            };
            for (name, details) in named {
                let name = String::from_value(name).map_err(|error| error.context("a community's name"))?;
                snmp.communities.insert(name, Community::given(&details)?);
            }
        }
        Ok(snmp)
    }

    fn with_texts(config: &Map) -> Result<Self> {
        let mut snmp = Self::default();
        for key in TEXTS {
            snmp.texts.extend(filled(config, key)?.map(|text| (key, text.trim().to_owned())));
        }
        Ok(snmp)
    }

    pub fn read(device: &mut Napalm, syntax: Syntax) -> Result<Self> {
        if syntax == Syntax::Junos {
            return Self::of_getter(&Map::from_value(device.get("get_snmp_information", &Map::new())?)?);
        }
        let mut snmp = Self::default();
        for line in running(device, &["snmp-server "])? {
            for key in TEXTS {
                if let Some(text) = line.strip_prefix(&format!("{} ", command(syntax, key))) {
                    // NAPALM's templates leave quotes in the text.
                    let bare = text.strip_prefix('"').and_then(|text| text.strip_suffix('"'));
                    snmp.texts.insert(key, bare.unwrap_or(text).to_owned());
                }
            }
            if let Some(rest) = line.strip_prefix("snmp-server community ") {
                snmp.absorb_community(&rest.split_whitespace().collect::<Vec<_>>(), syntax);
            }
        }
        Ok(snmp)
    }

    /// Takes in the words after `snmp-server community`.
    fn absorb_community(&mut self, words: &[&str], syntax: Syntax) {
        let (name, disguise, settings) = match *words {
            [form, text, ref settings @ ..] if is_disguise(form, text, syntax) => {
                let plain = match form {
                    "0" | "clear" => Some(text.to_owned()),
                    "7" | "encrypted" => type7::decode(text),
                    _ => None,
                };
                self.hides_a_name |= plain.is_none();
                let name = plain.unwrap_or_else(|| format!("{form} {text}"));
                (name, Some((form.to_owned(), text.to_owned())), settings)
            }
            [name, ref settings @ ..] => (name.to_owned(), None, settings),
            [] => return,
        };
        let read_only = Community { mode: "ro".into(), disguise, ..Community::default() };
        self.communities.entry(name).or_insert(read_only).absorb(settings.iter().copied());
    }

    fn of_getter(shown: &Map) -> Result<Self> {
        let mut snmp = Self::with_texts(shown)?;
        for (name, details) in shown.read::<Map>("community")?.unwrap_or_default() {
            let details = Map::from_value(details)?;
            let mode = filled(&details, "mode")?.and_then(|mode| mode_of(&mode)).unwrap_or("ro").to_owned();
            let community = Community { mode, acl: filled(&details, "acl")?, ..Community::default() };
            snmp.communities.insert(name.to_string(), community);
        }
        Ok(snmp)
    }

    /// Writes the lines that give this device what is `wanted`, beside what it has.
    pub fn set(&self, lines: &mut Lines, wanted: &Self) -> Result<()> {
        for (key, text) in &wanted.texts {
            if (lines.syntax, *key) == (Syntax::Nxos, "chassis_id") {
                return Err(Error::invocation("NX-OS has no chassis_id to set"));
            }
            lines.add(&format!("{} {}", command(lines.syntax, key), lines.phrase(key, text)?));
        }
        for (name, community) in &wanted.communities {
            let present = self.communities.get(name);
            if present.is_none() && self.hides_a_name {
                return Err(Error::execution(
                    "Nothing was changed: the device encrypts the name of a community, and setting that one anew \
                     would drop its access list. Use net.load_config",
                ));
            }
            set_community(lines, name, community, &present.cloned().unwrap_or_default())?;
        }
        Ok(())
    }

    /// Writes the lines that take these texts and communities from this device, whatever their values.
    pub fn remove(&self, lines: &mut Lines, unwanted: &Self) -> Result<()> {
        for key in unwanted.texts.keys() {
            if (lines.syntax, *key) != (Syntax::Nxos, "chassis_id") {
                lines.remove(&command(lines.syntax, key));
            }
        }
        for name in unwanted.communities.keys() {
            let head = self.communities.get(name).cloned().unwrap_or_default().head(lines, name)?;
            lines.remove(&head);
        }
        Ok(())
    }
}

/// Whether the first of two words says how the second is written. It may also be a community's own name.
fn is_disguise(form: &str, next: &str, syntax: Syntax) -> bool {
    let forms: &[&str] = if syntax == Syntax::Xr { &["clear", "encrypted"] } else { &["0", "6", "7"] };
    let is_setting = matches!(next, "ro" | "RO" | "rw" | "RW" | "view" | "group") || next.starts_with("use-");
    forms.contains(&form) && !is_setting
}

fn command(syntax: Syntax, key: &str) -> String {
    match (syntax, key) {
        (Syntax::Junos, "chassis_id") => "snmp name".to_owned(),
        (Syntax::Junos, _) => format!("snmp {key}"),
        _ => format!("snmp-server {}", key.replace('_', "-")),
    }
}

fn set_community(lines: &mut Lines, name: &str, wanted: &Community, present: &Community) -> Result<()> {
    let head = present.head(lines, name)?;
    let acl = wanted.acl.as_ref().map(|acl| lines.word("an acl", acl)).transpose()?;
    let may_write = wanted.mode == "rw";
    let (grant, guard) = match lines.syntax {
        Syntax::Junos if may_write => ("authorization read-write", "client-list-name"),
        Syntax::Junos => ("authorization read-only", "client-list-name"),
        Syntax::Nxos if may_write => ("group network-admin", "use-ipv4acl"),
        Syntax::Nxos => ("group network-operator", "use-ipv4acl"),
        // On the others one line has it all, so a new line must keep what limits the old one.
        syntax => {
            let mut words = vec![head];
            words.extend(present.view.as_ref().map(|view| format!("view {view}")));
            words.push(if syntax == Syntax::Eos { wanted.mode.clone() } else { wanted.mode.to_uppercase() });
            words.extend(present.owner.clone());
            let (ipv4, ipv6) = (acl.or(present.acl.clone()), present.ipv6.clone());
            let lists = if syntax == Syntax::Xr {
                [ipv4.map(|acl| format!("IPv4 {acl}")), ipv6]
            } else {
                [ipv6, ipv4]
            };
            words.extend(lists.into_iter().flatten());
            lines.add(&words.join(" "));
            return Ok(());
        }
    };
    lines.add(&format!("{head} {grant}"));
    if let Some(acl) = acl.filter(|_| wanted.acl != present.acl) {
        lines.add(&format!("{head} {guard} {acl}"));
    }
    Ok(())
}
