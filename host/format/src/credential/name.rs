//! What one key's name says, however it is spelled: `tacacs_key`, `Tacacs-Key`, `tacacsKey` or `tacacskey`.

use std::collections::HashSet;
use std::sync::OnceLock;

/// A word that has one of these in it names a credential.
const PASSWORDS: [&str; 4] = ["password", "passwd", "passphrase", "passcode"];
/// So does one that ends in one of these, or in its plural.
const SECRET_ENDINGS: [&str; 10] =
    ["secret", "token", "credential", "cred", "pass", "pwd", "pw", "psk", "cookie", "bearer"];
static NOT_SECRETS: Words = Words::new("bypass compass sacred");
/// What may follow `key` or `secret` in the name of the credential itself.
const CONTENTS: [&str; 5] = ["string", "text", "value", "hash", "data"];
/// A name that ends in one of these is about a credential, and holds none.
static DESCRIPTIONS: Words = Words::new(
    "action age aging algorithm attempts bits bucket cache chain chains class complexity count days dir \
     directory duration enabled encryption endpoint exchange expiration expires expiry file filename \
     files format header history hours id ids index interval label len length level lifetime limit \
     management margin max method methods mgmt min minutes mode modulus mtu name number order path period \
     policies policy port priority prompt rate recovery required requirements retries ring rotation rules \
     seconds server size source strength through time timeout ttl type uri url",
);
/// So is one that starts with one of these.
static SWITCHES: Words = Words::new("allow ask has is min max no require use");

/// A `key` is a credential if its own name, or one above it, has one of these.
static KEYED: Words = Words::new(
    "aaa auth authentication bfd bgp chap credentials digest eigrp glbp hmac hsrp ike ipsec isakmp isis \
     ldp lisp macsec md5 msdp nhrp ntp ospf ospfv pim preshared radius rip sha tacacs tacplus usm vpn \
     vrrp vtp wep wifi wireguard wireless wlan wpa",
);
/// These say so only in its own name.
static KINDS_OF_KEY: Words = Words::new(
    "access account aes api app application client consumer crypto des enable encrypt encrypted \
     encryption integration licence license master mlag network priv privacy private routing server \
     service session shared signing ssid ssl tls type vault vpc",
);
/// A word that has one of these in it is not about a key.
const NOT_KEYS: [&str; 7] = ["hockey", "keyboard", "keying", "keylife", "keyword", "monkey", "turkey"];
/// Under these, or after them, a bare `auth` or `priv` often holds the password itself.
static PROTOCOLS: Words =
    Words::new("bfd bgp eigrp glbp hsrp isis ldp md5 msdp nhrp ntp ospf ospfv pim rip snmp snmpv vrrp vtp");
/// Keys that anyone may know.
static OPEN_KEYS: Words = Words::new("gre lacp partition pub public sort trusted");

static SNMP: Words = Words::new("snmp snmpd snmpv trap traps nms monitoring");
/// These make a community SNMP's only in its own name.
static SNMP_ACCESS: Words = Words::new("read readonly readwrite ro rw string write");
static BGP: Words = Words::new(
    "aggregate aggregates bgp ebgp evpn ibgp neighbor neighbors peer peers policies policy prefix \
     prefixes route routemap routemaps routes routing rpl vlan vlans vrfs",
);
/// These make a community BGP's only in its own name.
static BGP_USES: Words = Words::new(
    "add additive blackhole delete expanded export ext extended import large list lists match members \
     regex remove send set sets standard strip",
);

/// What a value is, if it is a scalar.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sense {
    #[default]
    Plain,
    Secret,
    /// A key, or else its number.
    Key,
    SnmpCommunity,
    /// SNMP's or BGP's; the names do not tell.
    Community,
    /// An HTTP header, or else a device's method.
    Authorization,
    /// A protocol's password, or else how the protocol is protected: `bgp_auth: s3cret` or `bgp_auth: md5`.
    Protection,
}

/// What a name, and those above it, are about.
#[derive(Clone, Copy, Debug, Default)]
pub struct Topics {
    pub snmp: bool,
    pub bgp: bool,
    pub keyed: bool,
    pub numbers_keys: bool,
    pub protocol: bool,
}

impl Topics {
    pub fn and(self, other: Self) -> Self {
        Self {
            snmp: self.snmp || other.snmp,
            bgp: self.bgp || other.bgp,
            keyed: self.keyed || other.keyed,
            numbers_keys: self.numbers_keys || other.numbers_keys,
            protocol: self.protocol || other.protocol,
        }
    }
}

pub struct Name {
    /// In lower case. A word that was run together with `key` or `community` is apart from it.
    words: Vec<String>,
    joined: String,
    /// The number at its end.
    number: Option<u32>,
}

fn unnumbered(word: &str) -> &str {
    word.trim_end_matches(|c: char| c.is_ascii_digit())
}

/// Words in lower case, with spaces between them.
pub struct Words(&'static str, OnceLock<HashSet<&'static str>>);

impl Words {
    pub const fn new(listed: &'static str) -> Self {
        Self(listed, OnceLock::new())
    }

    /// A number at the end makes no difference, so `ospf` is also `ospf6`.
    pub fn has(&self, word: &str) -> bool {
        let set = self.1.get_or_init(|| self.0.split(' ').collect());
        let stem = unnumbered(word);
        set.contains(word) || (stem.len() < word.len() && set.contains(stem))
    }
}

impl Name {
    pub fn new(key: &str) -> Self {
        let (mut spaced, mut last) = (String::new(), ' ');
        for c in key.chars() {
            if c.is_ascii_uppercase() && (last.is_ascii_lowercase() || last.is_ascii_digit()) {
                spaced.push(' ');
            }
            spaced.push(if c.is_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
            last = c;
        }
        let mut words = Vec::new();
        for word in spaced.split_whitespace() {
            words.extend(parts_of(word).into_iter().filter(|part| is_word(part)).map(str::to_owned));
        }
        Self { joined: words.concat(), words, number: key[unnumbered(key).len()..].parse().ok() }
    }

    pub fn joined(&self) -> &str {
        &self.joined
    }

    fn has(&self, list: &Words) -> bool {
        self.words.iter().any(|word| list.has(word))
    }

    fn has_word(&self, wanted: &str) -> bool {
        self.words.iter().any(|word| word == wanted)
    }

    fn last(&self) -> &str {
        self.words.last().map_or("", |word| unnumbered(word))
    }

    pub fn ends_in(&self, list: &Words) -> bool {
        self.words.last().is_some_and(|word| list.has(word))
    }

    pub fn topics(&self) -> Topics {
        let mentions = |parts: &[&str]| parts.iter().any(|part| self.joined.contains(part));
        let is_chain = mentions(&["keychain"]);
        Topics {
            snmp: self.has(&SNMP),
            bgp: self.has(&BGP),
            keyed: is_chain || self.has(&KEYED) || mentions(&["tacacs", "radius", "preshared", "keyring"]),
            numbers_keys: is_chain || self.has_word("ntp"),
            protocol: self.has(&PROTOCOLS),
        }
    }

    pub fn is_description(&self) -> bool {
        // Vault's `secret_id` is the secret, and so is a `password_type7`.
        let is_itself = self.joined.ends_with("secretid") || (self.last() == "type" && self.number.is_some());
        (self.ends_in(&DESCRIPTIONS) && !is_itself)
            || self.words.first().is_some_and(|word| SWITCHES.has(word))
    }

    /// As the `text` in `auth: {type: simple, text: s3cret}`.
    pub fn is_content(&self) -> bool {
        CONTENTS.contains(&self.joined())
    }

    pub fn sense(&self, above: Topics) -> Sense {
        let topics = above.and(self.topics());
        let is_secret =
            self.words.iter().any(|word| names_secret(word)) || self.joined.contains("passphrase");
        if is_secret && !self.is_description() {
            Sense::Secret
        } else if self.has_word("community") || self.has_word("communities") {
            self.sense_of_community(topics)
        } else if self.is_description() {
            Sense::Plain
        } else if self.is_secret_key(topics) || self.is_bare_key(above) {
            Sense::Key
        } else if topics.snmp && matches!(self.last(), "ro" | "rw" | "comm") {
            Sense::SnmpCommunity
        } else if self.last() == "pin" {
            Sense::Secret
        } else if self.last() == "authorization" {
            Sense::Authorization
        } else if topics.protocol && matches!(self.last(), "auth" | "authentication" | "priv" | "privacy") {
            Sense::Protection
        } else {
            Sense::Plain
        }
    }

    fn is_secret_key(&self, topics: Topics) -> bool {
        let is_content = self.words.windows(2).any(|pair| pair[0] == "key" && CONTENTS.contains(&&*pair[1]));
        let is_open = self.has(&OPEN_KEYS) || (self.has_word("host") && !self.topics().keyed);
        // Cisco's type 7.
        let is_encoded = self.joined == "key" && self.number == Some(7);
        self.has_word("key")
            && !is_open
            && (topics.keyed || self.has(&KINDS_OF_KEY) || is_content || is_encoded)
    }

    /// As in `bgp: {md5: KEY}` or `ospf_md5`. By itself `md5` is a file's checksum.
    fn is_bare_key(&self, above: Topics) -> bool {
        match self.words.as_slice() {
            [only] => above.keyed && matches!(only.as_str(), "md5" | "cak"),
            [.., before, last] => KEYED.has(before) && matches!(last.as_str(), "md5" | "cak" | "string"),
            [] => false,
        }
    }

    fn sense_of_community(&self, topics: Topics) -> Sense {
        if self.is_description() && self.last() != "name" {
            Sense::Plain
        } else if topics.snmp || self.has(&SNMP_ACCESS) {
            Sense::SnmpCommunity
        } else if topics.bgp || self.has(&BGP_USES) {
            Sense::Plain
        } else {
            Sense::Community
        }
    }
}

/// A word, cut around a `key` or a `community` that is in it.
fn parts_of(word: &str) -> Vec<&str> {
    if word.starts_with("rekey") || NOT_KEYS.iter().any(|other| word.contains(other)) {
        return vec![word];
    }
    for part in ["key", "communities", "community"] {
        if let Some((before, after)) = word.split_once(part) {
            return vec![before, part, after];
        }
    }
    vec![word]
}

/// A plural's `s` and a number are none.
fn is_word(part: &str) -> bool {
    part != "s" && !unnumbered(part).is_empty()
}

fn names_secret(word: &str) -> bool {
    let word = unnumbered(word);
    let word = CONTENTS.iter().find_map(|content| word.strip_suffix(content)).unwrap_or(word);
    let singular = word.strip_suffix('s').unwrap_or(word);
    let has_ending = SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending) || singular.ends_with(ending));
    PASSWORDS.iter().any(|part| word.contains(part)) || (has_ending && !NOT_SECRETS.has(word))
}
