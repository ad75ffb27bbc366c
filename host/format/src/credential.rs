//! Which values are credentials, told from their keys, the keys above them, and their shape.

mod name;

use proxyhost_types::{Map, Value};

use self::name::{Name, Sense, Topics, Words};

/// Text that only switches something on or off.
const FLAGS: [&str; 9] = ["true", "false", "yes", "no", "on", "off", "none", "enabled", "disabled"];
/// These describe a credential even in a map such as `passwords`.
static ABOUT_ANY_SECRET: Words = Words::new("algorithm encryption length lifetime timeout type username");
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
/// The words of which a protocol's `auth` or `priv` is made when it holds no password.
static PROTECTIONS: Words = Words::new(
    "3des aes ah ao area auth authnopriv authpriv c cfb chain clear cleartext cmac default des digest disable \
     enable encrypted esp hmac ietf inherit ipsec key keychain keyed level md5 message meticulous noauth \
     noauthnopriv nopriv null only password plain plaintext priv read required ro rw sha simple tcp text write",
);
/// A smaller number under such a key is a level or a key's length.
const SMALLEST_NUMERIC_PASSWORD: i128 = 1000;
/// How the hash of a password starts, in crypt's format and in those of Cisco and Juniper.
const HASHES: [&str; 9] = ["$1$", "$2a$", "$2b$", "$2y$", "$5$", "$6$", "$8$", "$9$", "$y$"];
static WELL_KNOWN_COMMUNITIES: Words = Words::new(
    "accept-own additive blackhole graceful-shutdown gshut internet local-as no-advertise no-export \
     no-export-subconfed no-peer",
);
/// NTP and key chains number their keys, and refer to one as `key: 1`.
const KEY_NUMBERS: std::ops::RangeInclusive<i128> = 0..=65_535;

/// Whether a key holds a credential, as far as its name alone tells.
pub fn is_credential(key: &str) -> bool {
    !matches!(
        Name::new(key).sense(Topics::default()),
        Sense::Plain | Sense::Authorization | Sense::Protection
    )
}

/// What the keys that lead to a value say of it. The default is the top of a tree.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    topics: Topics,
    sense: Sense,
}

impl Place {
    /// The top of a device's `proxy` settings, where a community is SNMP's.
    pub fn of_settings() -> Self {
        Self { topics: Topics { snmp: true, ..Topics::default() }, sense: Sense::Plain }
    }

    /// This place, which the operator has said holds a credential.
    pub fn named_secret(self) -> Self {
        Self { sense: Sense::Secret, ..self }
    }

    /// The place of `value`, which is under `key` in the map that is here. A list's items share its place.
    pub fn enter(self, map: &Map, key: &str, value: &Value) -> Self {
        let name = Name::new(key);
        let topics = self.topics.and(name.topics());
        let inherited = match self.sense {
            Sense::Secret if name.ends_in(&ABOUT_ANY_SECRET) => Sense::Plain,
            Sense::Secret if ABOUT_A_LOGIN.has(name.joined()) && is_login(map) => Sense::Plain,
            Sense::Key if name.is_description() => Sense::Plain,
            Sense::SnmpCommunity | Sense::Community if is_about_a_community(&name) => Sense::Plain,
            Sense::Authorization => Sense::Plain,
            Sense::Protection if !name.is_content() => Sense::Plain,
            sense => sense,
        };
        let sense = match name.sense(self.topics) {
            _ if inherited == Sense::Secret => inherited,
            Sense::Plain => inherited,
            Sense::Community if holds_bgp_community(value) => Sense::Plain,
            sense => sense,
        };
        Self { topics, sense }
    }

    /// Whether this very value is a credential. Those in a map or a list are judged one by one.
    pub fn is_secret(self, value: &Value) -> bool {
        match (self.sense, value) {
            (_, Value::Str(text)) if is_hash(text) => true,
            (Sense::Plain, _) | (_, Value::Nil | Value::Bool(_) | Value::Int(0 | 1) | Value::List(_)) => {
                false
            }
            (Sense::SnmpCommunity, Value::Map(map)) => is_keyed_by_community(map),
            (_, Value::Map(_)) => false,
            (_, Value::Str(text)) if text.is_empty() || is_among(text, FLAGS) => false,
            (Sense::SnmpCommunity | Sense::Community, Value::Str(text)) => !is_among(text, ACCESS),
            // A key's number may be in quotes.
            (Sense::Key, Value::Str(text)) => match text.parse() {
                Ok(number) if !text.starts_with('0') => self.is_secret(&Value::Int(number)),
                _ => !is_file_name(text) && !is_public_key(text),
            },
            (Sense::Key, Value::Int(number)) => !(self.topics.numbers_keys && KEY_NUMBERS.contains(number)),
            (Sense::Authorization, Value::Str(text)) => {
                !METHODS.has(text.split(' ').next().unwrap_or_default())
            }
            (Sense::Protection, Value::Str(text)) => !is_protection(text),
            (Sense::Protection, Value::Int(number)) => *number >= SMALLEST_NUMERIC_PASSWORD,
            _ => true,
        }
    }
}

fn is_hash(text: &str) -> bool {
    HASHES.iter().any(|start| text.starts_with(start)) && !text.contains(char::is_whitespace)
}

/// A line of `authorized_keys`.
fn is_public_key(text: &str) -> bool {
    (text.starts_with("ssh-") || text.starts_with("ecdsa-")) && text.contains(" AAAA")
}

/// Such as `md5`, `AES-128` or `message-digest`.
fn is_protection(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let is_length = |word: &str| word.parse::<i128>().is_ok_and(|number| number < SMALLEST_NUMERIC_PASSWORD);
    text.split(['-', '_', ' ']).all(|word| PROTECTIONS.has(word) || is_length(word))
}

fn is_among<'a>(text: &str, words: impl IntoIterator<Item = &'a str>) -> bool {
    words.into_iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// As in `client_key: /etc/pki/client.pem`. Base64 may start with a slash, but has no dot.
fn is_file_name(text: &str) -> bool {
    (text.starts_with('/') && text.contains('.')) || text.starts_with("~/") || text.starts_with("salt://")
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

fn holds_bgp_community(value: &Value) -> bool {
    match value {
        // YAML reads 65000:10 as a number in base 60. The number of an access list is smaller.
        Value::Int(number) => *number >= 3000,
        Value::Str(text) => !text.is_empty() && text.split([' ', ',']).all(is_bgp_community),
        Value::List(items) => items.iter().any(holds_bgp_community),
        Value::Map(map) => map.values().any(holds_bgp_community),
        _ => false,
    }
}

/// Such as `65000:10`, `65000:1:2`, `target:192.0.2.1:10`, `^65000:.*$` or `no-export`.
fn is_bgp_community(word: &str) -> bool {
    let kinds = ["target:", "origin:", "large:", "rt:", "soo:"];
    let numbers = kinds.iter().find_map(|kind| word.strip_prefix(kind)).unwrap_or(word);
    let is_pattern = numbers.chars().all(|c| c.is_ascii_digit() || ":.*+?^$_[]()|-L".contains(c));
    word.is_empty()
        || (numbers.contains(':') && is_pattern)
        || WELL_KNOWN_COMMUNITIES.has(&word.to_ascii_lowercase().replace('_', "-"))
}
