//! Which values are credentials, told from their keys, the keys above them, and their shape.

mod name;
mod shape;

use proxyhost_types::{Map, Value};

use self::name::{About, Name, Sense, Topics, Words};

/// What stands for a credential in a log, an error, or a return that a plugin passes on.
pub const MASK: &str = "<redacted>";

/// A name that ends in one of these holds rules, or names them, as `password_policy` does.
static RULES: Words = Words::new("bucket class complexity policies policy requirements rules");
/// A map with one of these keys is a pseudowire.
static OF_A_PSEUDOWIRE: Words = Words::new("neighbor pwid vcid");
/// These describe a credential even in a map such as `passwords`.
static ABOUT_ANY_SECRET: Words = Words::new("algorithm length lifetime timeout type username");
/// These do so beside a credential, as in `{user: U, password: P}`. In `{user: P1, admin: P2}` they hold one.
static ABOUT_A_LOGIN: Words = Words::new(
    "address domain email host hostname id ip level name port privilege realm role server url user vrf",
);
/// What an SNMP community may do, and who may use it.
static ABOUT_A_COMMUNITY: Words = Words::new(
    "access acl acl4 acl6 authorization clients comment description group ipv4 ipv6 mode permission \
     permissions source sources type version view vrf",
);
/// The keys that hold the community in a map that describes one.
static COMMUNITY_ITSELF: Words =
    Words::new("community name read readonly readwrite ro rw string trap value write");
const ACCESS: [&str; 4] = ["ro", "rw", "read-only", "read-write"];
/// The first word of an `authorization` that is a device's method, and not a header's value.
static METHODS: Words = Words::new(
    "commands default exec group if-authenticated local radius read-only read-write tacacs tacacs+",
);
/// NTP and key chains number their keys, and refer to one as `key: 1`.
const KEY_NUMBERS: std::ops::RangeInclusive<i128> = 0..=65_535;

/// Whether a key holds a credential, as far as its name alone tells.
pub fn is_credential(key: &str) -> bool {
    matches!(
        Name::new(key).sense(Topics::default()),
        Sense::Secret | Sense::Homonym | Sense::Key | Sense::SnmpCommunity | Sense::Community
    )
}

/// Whether a key such as `password_mgmt` holds one, which only its text can tell.
pub(crate) fn is_owned_credential(key: &str, text: &str) -> bool {
    Name::new(key).sense(Topics::default()) == Sense::Described(About::Owner)
        && !shape::describes(About::Owner, text)
}

/// What the keys that lead to a value say of it. The default is the top of a tree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place {
    topics: Topics,
    sense: Sense,
    /// Whether the map that is here is under a credential's name, and has such a key itself.
    is_login: bool,
}

impl Place {
    /// The top of a device's `proxy` settings, where a community is SNMP's.
    pub fn of_settings() -> Self {
        Self { topics: Topics { snmp: true, ..Topics::default() }, ..Self::default() }
    }

    /// This place, which the operator has said holds a credential.
    pub fn named_secret(self) -> Self {
        Self { sense: Sense::Secret, ..self }
    }

    /// This place, with the map that is here. Nothing else about that map bears on its entries.
    pub fn holding(self, map: &Map) -> Self {
        Self { is_login: self.sense == Sense::Secret && is_login(map), ..self }
    }

    /// The place of `value`, which is under `key` in the map that is [held](Self::holding) here. A list's items share
    /// its place.
    pub fn enter(self, key: &str, value: &Value) -> Self {
        let name = Name::new(key);
        let topics = self.topics.and(name.topics());
        let inherited = self.sense_below(&name);
        let is_scalar = !matches!(value, Value::Map(_) | Value::List(_));
        let sense = match name.sense(self.topics) {
            _ if inherited == Sense::Secret => inherited,
            Sense::Plain => inherited,
            Sense::Enable if inherited != Sense::Plain || !is_scalar => inherited,
            Sense::Described(_) if name.ends_in(&RULES) => Sense::Plain,
            Sense::Homonym if is_network_data(topics, value) => Sense::Plain,
            Sense::Homonym => Sense::Secret,
            Sense::Community if shape::holds_bgp_community(value) => Sense::Plain,
            sense => sense,
        };
        Self { topics, sense, is_login: false }
    }

    /// What this place makes of an entry of its map.
    fn sense_below(self, name: &Name) -> Sense {
        match (self.sense, name.about()) {
            (Sense::Secret | Sense::Described(_), _) if name.ends_in(&ABOUT_ANY_SECRET) => Sense::Plain,
            (Sense::Secret, _) if ABOUT_A_LOGIN.has(name.joined()) && self.is_login => Sense::Plain,
            (Sense::Secret, Some(about)) if name.last() == "encryption" => Sense::Described(about),
            (Sense::Described(_), Some(about)) | (Sense::Key, Some(about @ About::Owner)) => {
                Sense::Described(about)
            }
            (Sense::Key, Some(_)) | (Sense::Authorization, _) => Sense::Plain,
            (Sense::SnmpCommunity | Sense::Community, _) if is_about_a_community(name) => Sense::Plain,
            (Sense::Protection, _) if !name.is_content() => Sense::Plain,
            (sense, _) => sense,
        }
    }

    /// Whether this very value is a credential. Those in a map or a list are judged one by one.
    pub fn is_secret(self, value: &Value) -> bool {
        match (self.sense, value) {
            (_, Value::Str(text)) if shape::is_hash(text) => true,
            (Sense::Plain, _) | (_, Value::Nil | Value::Bool(_) | Value::Int(0 | 1) | Value::List(_)) => {
                false
            }
            (Sense::SnmpCommunity, Value::Map(map)) => is_keyed_by_community(map),
            (_, Value::Map(_)) => false,
            (_, Value::Str(text)) if text.is_empty() || shape::is_flag(text) => false,
            (Sense::SnmpCommunity | Sense::Community, Value::Str(text)) => !shape::is_among(text, ACCESS),
            // A key's number may be in quotes.
            (Sense::Key, Value::Str(text)) => match text.parse() {
                Ok(number) if !text.starts_with('0') => self.is_secret(&Value::Int(number)),
                _ => !shape::is_file_name(text) && !shape::is_public_key(text),
            },
            (Sense::Key, Value::Int(number)) => !(self.topics.numbers_keys && KEY_NUMBERS.contains(number)),
            (Sense::Authorization, Value::Str(text)) => {
                !METHODS.has(text.split(' ').next().unwrap_or_default())
            }
            (Sense::Protection, _) => !shape::is_mode(&value.to_string()),
            (Sense::Enable, _) => !shape::describes(About::Setting, &value.to_string()),
            (Sense::Described(about), _) => !shape::describes(about, &value.to_string()),
            _ => true,
        }
    }

    /// Whether a value that counts as a credential here may as well be a name that configs are full of.
    pub fn is_doubtful(self, value: &Value) -> bool {
        let is_open = match self.sense {
            Sense::Described(About::Owner) => value.as_str().is_some_and(shape::may_be_host),
            Sense::Community | Sense::Enable | Sense::Described(_) => true,
            _ => false,
        };
        is_open && !value.as_str().is_some_and(shape::is_hash)
    }
}

/// Whether what is under a `pw` or a `pass` is a pseudowire, or traffic that may pass.
fn is_network_data(topics: Topics, value: &Value) -> bool {
    match value {
        Value::Str(text) => shape::is_address_or_port(text),
        Value::List(items) => topics.filters || items.iter().all(|item| is_network_data(topics, item)),
        Value::Map(map) => {
            topics.pseudowires
                || map.keys().any(|key| OF_A_PSEUDOWIRE.has(Name::new(&key.to_string()).joined()))
        }
        _ => false,
    }
}

fn is_login(map: &Map) -> bool {
    map.keys().filter_map(Value::as_str).any(is_credential)
}

fn is_about_a_community(name: &Name) -> bool {
    name.ends_in(&ABOUT_A_COMMUNITY) || name.joined() == "accesslist"
}

/// As in `community: {s3cret: {mode: ro}}`, where no value is secret and yet the map cannot be shown.
fn is_keyed_by_community(map: &Map) -> bool {
    map.keys().any(|key| {
        let name = Name::new(&key.to_string());
        !name.ends_in(&COMMUNITY_ITSELF) && !is_about_a_community(&name)
    })
}
