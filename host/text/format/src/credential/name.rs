//! What one key's name says, however it is spelled: `tacacs_key`, `Tacacs-Key`, `tacacsKey` or `tacacskey`.

use std::collections::HashSet;
use std::sync::OnceLock;

/// A name that has one of these in it holds a credential, unless both it and its value show that it describes one.
const PASSWORDS: [&str; 6] = ["password", "passwd", "passphrase", "passcode", "pwd", "secret"];
/// A word that has one of these in it names a credential too.
const TOKENS: [&str; 2] = ["token", "credential"];
/// So does one that ends in one of these, or in its plural.
const SECRET_ENDINGS: [&str; 4] = ["cred", "psk", "cookie", "bearer"];
/// These are also a firewall's verdict and a pseudowire.
const HOMONYMS: [&str; 2] = ["pass", "pw"];
static NOT_SECRETS: Words = Words::new("bypass compass sacred secretary tokenbucket tokenring");
/// What may follow `key` or `secret` in the name of the credential itself.
const CONTENTS: [&str; 5] = ["string", "text", "value", "hash", "data"];
/// The last words by which a name may be about a credential, and hold none.
static DESCRIPTIONS: [(About, Words); 5] = [
    (About::Owner, Words::new("cache history level management mgmt recovery server")),
    (
        About::Quantity,
        Words::new(
            "age aging attempts bits count days duration expiration expires expiry hours interval len length \
             lifetime limit margin max min minutes modulus mtu period port priority rate retries rotation \
             seconds size time timeout ttl",
        ),
    ),
    (About::Location, Words::new("dir directory endpoint file filename files path uri url")),
    (
        About::Name,
        Words::new(
            "chain chains class header id ids index label name number order policies policy prompt ring source",
        ),
    ),
    (
        About::Setting,
        Words::new(
            "action algorithm bucket complexity enabled encryption exchange format method methods mode required \
             requirements rules strength through type",
        ),
    ),
];
/// The first words that say the same.
static SWITCHES: [(About, Words); 2] = [
    (About::Setting, Words::new("allow ask has is no require use")),
    (About::Quantity, Words::new("max min")),
];

/// A `key` is a credential if its own name, or one above it, has one of these.
static KEYED: Words = Words::new(
    "aaa auth authentication authorization bfd bgp chap credentials digest eigrp glbp hmac hsrp ike ipsec \
     isakmp isis ldp lisp macsec md5 msdp nhrp ntp ospf ospfv pim preshared radius rip sha ssid ssids \
     tacacs tacplus usm vpn vrrp vtp wep wifi wireguard wireless wlan wlans wpa",
);
/// So it is under these, unless they are the neighbours that LLDP or CDP has found.
static PEERS: Words = Words::new("neighbor neighbors neighbour neighbours peer peers");
/// A name that has one of these in it is a key's, whatever is run together with it.
const SECRET_KEYS: [&str; 6] = ["accesskey", "apikey", "authkey", "presharedkey", "privatekey", "privkey"];
/// These say so only in its own name.
static KINDS_OF_KEY: Words = Words::new(
    "access account aes api app application client consumer crypto des enable encrypt encrypted \
     encryption integration licence license master mlag network priv privacy private routing server \
     service session shared signing ssl tls type vault vpc",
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
    "aggregate aggregates bgp ebgp evpn ibgp ixp neighbor neighbors peer peering peers policies policy prefix \
     prefixes pvlan pvlans route routemap routemaps routes routing rpl transit vlan vlans vrfs",
);
/// SNMP has peers, policies and VRFs too, but not these.
static ONLY_BGP: Words = Words::new("bgp ebgp evpn ibgp route routemap routemaps routes routing rpl");
/// These make a community BGP's only in its own name.
static BGP_USES: Words = Words::new(
    "add additive blackhole delete expanded export ext extended import large list lists match members \
     regex remove send set sets standard strip",
);

static PSEUDOWIRES: Words = Words::new("evpn l2circuit l2vpn pseudowire pseudowires vpls vpws xconnect");
static FILTERS: Words = Words::new("acl acls filter filters firewall pf rules");
static ACCOUNTS: Words = Words::new("account accounts admin enable login root user users");

/// What the value is, if a name is only about a credential.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum About {
    /// The word may as well say whose credential it is, as in `password_mgmt`.
    Owner,
    Quantity,
    Location,
    Name,
    Setting,
}

/// What a value is, if it is a scalar.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Sense {
    #[default]
    Plain,
    Secret,
    /// A credential, unless the value fits the description: `password_length: 12`, but `password_mgmt: s3cret`.
    Described(About),
    /// A `pw` or a `pass`.
    Homonym,
    /// A switch, or else the enable password.
    Enable,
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Topics {
    pub snmp: bool,
    pub bgp: bool,
    /// BGP itself is named, and SNMP is not named below it.
    pub bgp_is_nearest: bool,
    pub keyed: bool,
    pub numbers_keys: bool,
    pub protocol: bool,
    pub pseudowires: bool,
    pub filters: bool,
    pub accounts: bool,
    /// The rows of `cli_platforms`, where `enable` is a command.
    pub commands: bool,
}

impl Topics {
    /// `other` is the nearer.
    pub fn and(self, other: Self) -> Self {
        Self {
            snmp: self.snmp || other.snmp,
            bgp: self.bgp || other.bgp,
            bgp_is_nearest: other.bgp_is_nearest || (self.bgp_is_nearest && !other.snmp),
            keyed: self.keyed || other.keyed,
            numbers_keys: self.numbers_keys || other.numbers_keys,
            protocol: self.protocol || other.protocol,
            pseudowires: self.pseudowires || other.pseudowires,
            filters: self.filters || other.filters,
            accounts: self.accounts || other.accounts,
            commands: self.commands || other.commands,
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

pub fn unnumbered(word: &str) -> &str {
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

    pub fn last(&self) -> &str {
        self.words.last().map_or("", |word| unnumbered(word))
    }

    pub fn ends_in(&self, list: &Words) -> bool {
        self.words.last().is_some_and(|word| list.has(word))
    }

    fn mentions(&self, parts: &[&str]) -> bool {
        parts.iter().any(|part| self.joined.contains(part))
    }

    pub fn topics(&self) -> Topics {
        let (is_chain, snmp) = (self.mentions(&["keychain"]), self.has(&SNMP));
        let has_peers = self.has(&PEERS) && !self.mentions(&["lldp", "cdp"]);
        let has_keys = self.has(&KEYED) || self.mentions(&["tacacs", "radius", "preshared", "keyring"]);
        Topics {
            snmp,
            bgp: self.has(&BGP),
            bgp_is_nearest: self.has(&ONLY_BGP) && !snmp,
            keyed: is_chain || has_peers || has_keys,
            numbers_keys: is_chain || self.has_word("ntp"),
            protocol: self.has(&PROTOCOLS),
            pseudowires: self.has(&PSEUDOWIRES),
            filters: self.has(&FILTERS),
            accounts: self.has(&ACCOUNTS),
            commands: self.mentions(&["cliplatforms"]),
        }
    }

    /// What the value is, if the name only describes a credential.
    pub fn about(&self) -> Option<About> {
        let is_numbered = self.number.is_some() && matches!(self.last(), "type" | "level");
        let is_sorted = matches!(&self.words[..], [.., link, _] if link == "by" || link == "for");
        // Vault's `secret_id` is the secret, and so are `password_type7` and `passwords_by_name`.
        if self.joined.ends_with("secretid") || is_numbered || is_sorted {
            return None;
        }
        let described = DESCRIPTIONS.iter().find(|(_, words)| self.ends_in(words));
        described.map(|(about, _)| *about).or_else(|| self.switch())
    }

    fn switch(&self) -> Option<About> {
        let first = self.words.first()?;
        SWITCHES.iter().find(|(_, words)| words.has(first)).map(|(about, _)| *about)
    }

    /// As the `text` in `auth: {type: simple, text: s3cret}`.
    pub fn is_content(&self) -> bool {
        CONTENTS.contains(&self.joined())
    }

    pub fn sense(&self, above: Topics) -> Sense {
        let sense = self.sense_if_undescribed(above);
        let Some(about) = self.about() else { return sense };
        let may_hold_it = about == About::Owner || self.last() == "header";
        match sense {
            Sense::SnmpCommunity | Sense::Community if self.last() == "name" => sense,
            Sense::Community | Sense::Authorization | Sense::Enable if may_hold_it => sense,
            Sense::Secret | Sense::Homonym if self.names_password() || self.switch().is_some() => {
                Sense::Described(about)
            }
            Sense::Secret | Sense::Homonym | Sense::Key | Sense::SnmpCommunity if may_hold_it => {
                Sense::Described(about)
            }
            _ => Sense::Plain,
        }
    }

    fn sense_if_undescribed(&self, above: Topics) -> Sense {
        let topics = above.and(self.topics());
        if self.names_password() || self.has_part(&TOKENS) || self.has_ending(&SECRET_ENDINGS) {
            Sense::Secret
        } else if self.has_ending(&HOMONYMS) {
            Sense::Homonym
        } else if self.has_word("community") || self.has_word("communities") {
            self.sense_of_community(topics)
        } else if self.is_secret_key(topics) || self.is_bare_key(above) {
            Sense::Key
        } else if topics.snmp && self.is_bare_community() {
            Sense::SnmpCommunity
        } else if self.last() == "pin" {
            Sense::Secret
        } else if self.is_authorization() {
            Sense::Authorization
        } else if self.is_protection(topics) {
            Sense::Protection
        } else if matches!(unnumbered(&self.joined), "enable" | "enablelevel") && !topics.commands {
            Sense::Enable
        } else {
            Sense::Plain
        }
    }

    fn names_password(&self) -> bool {
        self.has_part(&PASSWORDS) || self.mentions(&["passphrase", "password"])
    }

    fn has_part(&self, parts: &[&str]) -> bool {
        self.words.iter().any(|word| parts.iter().any(|part| word.contains(part)) && !NOT_SECRETS.has(word))
    }

    fn has_ending(&self, endings: &[&str]) -> bool {
        self.words.iter().any(|word| {
            let word = unnumbered(word);
            let word = CONTENTS.iter().find_map(|content| word.strip_suffix(content)).unwrap_or(word);
            let singular = word.strip_suffix('s').unwrap_or(word);
            endings.iter().any(|ending| word.ends_with(ending) || singular.ends_with(ending))
                && !NOT_SECRETS.has(word)
        })
    }

    fn is_secret_key(&self, topics: Topics) -> bool {
        if !self.has_word("key") {
            return false;
        }
        let is_content = self.words.windows(2).any(|pair| pair[0] == "key" && CONTENTS.contains(&&*pair[1]));
        let is_open = self.has(&OPEN_KEYS) || (self.has_word("host") && !self.topics().keyed);
        // Cisco's type 7.
        let is_encoded = self.joined == "key" && self.number == Some(7);
        self.mentions(&SECRET_KEYS)
            || (!is_open && (topics.keyed || self.has(&KINDS_OF_KEY) || is_content || is_encoded))
    }

    /// As in `bgp: {md5: KEY}` or `ospf_md5`. By itself `md5` is a file's checksum.
    fn is_bare_key(&self, above: Topics) -> bool {
        match self.words.as_slice() {
            [only] => above.keyed && matches!(only.as_str(), "md5" | "cak"),
            [.., before, last] if last == "md5" => KEYED.has(before) || PEERS.has(before) || before == "tcp",
            [.., before, last] => KEYED.has(before) && matches!(last.as_str(), "cak" | "string"),
            [] => false,
        }
    }

    /// As in `snmp_ro` or `snmp_ro_string`, but not `snmp_location_string`.
    fn is_bare_community(&self) -> bool {
        let is_plain_string = self.words.iter().all(|word| SNMP.has(word) || SNMP_ACCESS.has(word));
        matches!(self.last(), "ro" | "rw" | "comm") || (self.last() == "string" && is_plain_string)
    }

    fn is_authorization(&self) -> bool {
        let is_content = matches!(self.last(), "authorization" | "header" | "code" | "string" | "value");
        is_content && self.has_word("authorization")
    }

    /// As in `bgp_auth`, `enable_hash` or `type7`.
    fn is_protection(&self, topics: Topics) -> bool {
        match self.last() {
            "auth" | "authentication" | "priv" | "privacy" => topics.protocol,
            "hash" => topics.accounts,
            // OSPF has advertisements of type 7 too.
            "type" => self.number == Some(7) && !self.has_word("translate"),
            _ => false,
        }
    }

    fn sense_of_community(&self, topics: Topics) -> Sense {
        if self.has(&SNMP_ACCESS) || (topics.snmp && !topics.bgp_is_nearest) {
            Sense::SnmpCommunity
        } else if self.has(&BGP_USES) || (topics.bgp && !topics.snmp) {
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
