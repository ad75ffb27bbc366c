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
     files format header history id ids index interval len length level lifetime limit management max \
     method methods mgmt min mode name number order path policies policy port prompt rate recovery \
     required requirements retries ring rotation rules server size source strength time timeout ttl type \
     uri url",
);
/// So is one that starts with one of these.
static SWITCHES: Words = Words::new("allow ask has is min max no require use");

/// A `key` is a credential if its own name, or one above it, has one of these.
static KEYED: Words = Words::new(
    "aaa auth authentication bfd bgp chap credentials digest eigrp glbp hmac hsrp ike ipsec isakmp isis \
     ldp macsec md5 msdp ntp ospf ospfv preshared radius rip sha tacacs tacplus usm vpn vrrp wep wifi \
     wireless wlan wpa",
);
/// These say so only in its own name.
static KINDS_OF_KEY: Words = Words::new(
    "access account aes api app application client consumer crypto des enable encrypt encrypted \
     encryption integration licence license master network priv privacy private routing server service \
     session shared signing ssid ssl tls type",
);
/// Keys that anyone may know.
static OPEN_KEYS: Words = Words::new("gre lacp partition pub public sort trusted");

static SNMP: Words = Words::new("snmp snmpd snmpv trap traps nms monitoring");
/// These make a community SNMP's only in its own name.
static SNMP_ACCESS: Words = Words::new("read readonly readwrite ro rw string write");
static BGP: Words = Words::new(
    "bgp ebgp evpn ibgp peer peers policies policy route routemap routemaps routes routing rpl vlan vlans",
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
}

/// What a name, and those above it, are about.
#[derive(Clone, Copy, Debug, Default)]
pub struct Topics {
    pub snmp: bool,
    pub bgp: bool,
    pub keyed: bool,
    pub numbers_keys: bool,
}

impl Topics {
    pub fn and(self, other: Self) -> Self {
        Self {
            snmp: self.snmp || other.snmp,
            bgp: self.bgp || other.bgp,
            keyed: self.keyed || other.keyed,
            numbers_keys: self.numbers_keys || other.numbers_keys,
        }
    }
}

pub struct Name {
    /// In lower case. A word that was run together with `key` or `community` is apart from it.
    words: Vec<String>,
    joined: String,
    /// Whether it ends in a digit.
    is_numbered: bool,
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
        for word in ["key", "communities", "community"] {
            if spaced.contains(word) {
                spaced = spaced.replace(word, &format!(" {word} "));
            }
        }
        let words = spaced.split_whitespace().filter(|word| *word != "s" && !unnumbered(word).is_empty());
        let words: Vec<_> = words.map(str::to_owned).collect();
        Self { joined: words.concat(), words, is_numbered: last.is_ascii_digit() }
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
        }
    }

    pub fn is_description(&self) -> bool {
        // Vault's `secret_id` is the secret, and so is a `password_type7`.
        let is_itself = self.joined.ends_with("secretid") || (self.last() == "type" && self.is_numbered);
        (self.ends_in(&DESCRIPTIONS) && !is_itself)
            || self.words.first().is_some_and(|word| SWITCHES.has(word))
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
        } else if topics.snmp && matches!(self.last(), "ro" | "rw") {
            Sense::SnmpCommunity
        } else if self.last() == "pin" {
            Sense::Secret
        } else if self.last() == "authorization" {
            Sense::Authorization
        } else {
            Sense::Plain
        }
    }

    fn is_secret_key(&self, topics: Topics) -> bool {
        let is_content = self.words.windows(2).any(|pair| pair[0] == "key" && CONTENTS.contains(&&*pair[1]));
        let is_open = self.has(&OPEN_KEYS) || (self.has_word("host") && !self.topics().keyed);
        self.has_word("key") && !is_open && (topics.keyed || self.has(&KINDS_OF_KEY) || is_content)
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

fn names_secret(word: &str) -> bool {
    let word = unnumbered(word);
    let word = CONTENTS.iter().find_map(|content| word.strip_suffix(content)).unwrap_or(word);
    let singular = word.strip_suffix('s').unwrap_or(word);
    let has_ending = SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending) || singular.ends_with(ending));
    PASSWORDS.iter().any(|part| word.contains(part)) || (has_ending && !NOT_SECRETS.has(word))
}
