//! What a value looks like, where its name leaves open whether it is a credential.

use std::net::IpAddr;

use proxyhost_types::Value;

use super::name::{About, Words, unnumbered};

/// Text that only switches something on or off.
const FLAGS: [&str; 9] = ["true", "false", "yes", "no", "on", "off", "none", "enabled", "disabled"];
/// A smaller number, under a key that may describe a credential, is a level, a count or a length.
const SMALLEST_NUMERIC_PASSWORD: i128 = 1000;
/// How the hash of a password starts, in crypt's format and in those of Cisco and Juniper.
const HASHES: [&str; 9] = ["$1$", "$2a$", "$2b$", "$2y$", "$5$", "$6$", "$8$", "$9$", "$y$"];
/// The words of which the name of a method or a mode is made.
static MODES: Words = Words::new(
    "3des active ah all always ao area ascii auth authnopriv authpriv auto basic bcrypt both c cbc cfb \
     chain clear cleartext cmac crypt daily default deny digest disable disabled down eap enable enabled \
     encrypted enterprise env esp file ft gcm hash hashed hex high hmac ietf infinite inherit ipsec \
     irreversible key keychain keyed ldap local low manual medium message meticulous monthly never noauth \
     noauthnopriv none nopriv null only optional owe password permit personal plain plaintext priv psk \
     quarterly radius read required reversible ro rw sae scrypt simple static strict strong tacacs tcp \
     text translate unlimited up vault weak weekly write yearly yescrypt",
);
/// Only with one of these does such a name have digits in it: `aes-128`, but not `simple123`.
static NUMBERED_MODES: Words = Words::new("aes argon des dot1x ikev ipv level md pbkdf sha type v wpa");
static UNITS: Words = Words::new(
    "b bit bits d day days h hour hours k kb kbps m mb mbps min mins minute minutes month months ms s sec \
     second seconds t w week weeks y year years z",
);
static WELL_KNOWN_COMMUNITIES: Words = Words::new(
    "accept-own additive blackhole graceful-shutdown gshut internet local-as no-advertise no-export \
     no-export-subconfed no-peer",
);
/// What may stand between the colons of a BGP community, beside numbers.
static IN_A_COMMUNITY: Words =
    Words::new("as asn bandwidth color large local-as origin peer-as peer-asn peeras ro rt soo target");

pub fn is_among<'a>(text: &str, words: impl IntoIterator<Item = &'a str>) -> bool {
    words.into_iter().any(|word| word.eq_ignore_ascii_case(text))
}

pub fn is_flag(text: &str) -> bool {
    is_among(text, FLAGS)
}

pub fn is_hash(text: &str) -> bool {
    HASHES.iter().any(|start| text.starts_with(start)) && !text.contains(char::is_whitespace)
}

/// A line of `authorized_keys`.
pub fn is_public_key(text: &str) -> bool {
    (text.starts_with("ssh-") || text.starts_with("ecdsa-")) && text.contains(" AAAA")
}

/// As in `client_key: /etc/pki/client.pem`. Base64 may start with a slash, but has no dot.
pub fn is_file_name(text: &str) -> bool {
    (text.starts_with('/') && text.contains('.')) || text.starts_with("~/") || text.starts_with("salt://")
}

fn is_small_number(text: &str) -> bool {
    text.parse().is_ok_and(|number: i128| number < SMALLEST_NUMERIC_PASSWORD && number.to_string() == text)
}

/// Such as `md5`, `AES-128`, `message-digest` or `15`.
pub fn is_mode(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let words = || text.split(['-', '_', ' ']);
    let has_digits = words().any(|word| unnumbered(word) != word);
    if has_digits && !words().any(|word| NUMBERED_MODES.has(word)) {
        return is_small_number(&text);
    }
    words().all(|word| {
        let number = &word[unnumbered(word).len()..];
        let is_known = MODES.has(word) || NUMBERED_MODES.has(word) || word == number;
        is_known && (number.is_empty() || is_small_number(number))
    })
}

/// Whether the value is of the kind that its name promises, and so only describes a credential.
pub fn describes(about: About, text: &str) -> bool {
    if is_flag(text) || (is_mode(text) && !text.eq_ignore_ascii_case("password")) {
        return true;
    }
    match about {
        About::Owner => is_host(text) || text.contains("://"),
        // Such as `y`.
        _ if text.len() == 1 => true,
        About::Quantity => is_quantity(text),
        About::Location => is_location(text),
        About::Name => is_prompt_or_header(text),
        About::Setting => false,
    }
}

/// Such as `86400`, `1h30m`, `90 days` or `2030-01-31`.
fn is_quantity(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let mut units = text.split(|c: char| c.is_ascii_digit() || " .:/+-".contains(c));
    let is_number_first = text.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit());
    is_number_first && units.all(|unit| unit.is_empty() || UNITS.has(unit))
}

fn is_location(text: &str) -> bool {
    let is_path = text.chars().all(|c| c.is_alphanumeric() || " /\\:._~-".contains(c));
    text.contains("://") || (is_path && text.contains(['/', '\\', '.']))
}

fn is_prompt_or_header(text: &str) -> bool {
    let text = text.trim_end().to_ascii_lowercase();
    text.ends_with(':') || text.contains("assword:") || text.starts_with("x-") || text == "authorization"
}

/// An address, or a name such as `vault.example.net`.
fn is_host(text: &str) -> bool {
    is_address(text) || (may_be_host(text) && text.matches('.').count() >= 2)
}

/// With one dot, as in `vault.corp`, it may be a password too.
pub fn may_be_host(text: &str) -> bool {
    let is_name = text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || ".-".contains(c));
    is_name && text.contains('.') && unnumbered(text) == text
}

fn is_address(text: &str) -> bool {
    text.parse::<IpAddr>().is_ok()
}

/// Such as `10.0.0.2`, `10.0.0.0/8` or `tcp/22`.
pub fn is_address_or_port(text: &str) -> bool {
    match text.split_once('/') {
        Some((start, number)) => {
            (is_address(start) || is_among(start, ["tcp", "udp"])) && number.parse::<u16>().is_ok()
        }
        None => is_address(text),
    }
}

pub fn holds_bgp_community(value: &Value) -> bool {
    match value {
        // YAML reads 65000:10 as a number in base 60. The number of an access list is smaller.
        Value::Int(number) => *number >= 3000,
        Value::Str(text) => is_bgp_community(&text.to_ascii_lowercase().replace('_', "-")),
        Value::List(items) => items.iter().any(holds_bgp_community),
        Value::Map(map) => map.values().any(holds_bgp_community),
        _ => false,
    }
}

/// Such as `no-export`, `rt 65000:1`, or BIRD's `(65000, 1)`.
fn is_bgp_community(text: &str) -> bool {
    let words = || text.split([' ', ',']).filter(|word| !word.is_empty());
    let is_well_known = words().next().is_some() && words().all(|word| WELL_KNOWN_COMMUNITIES.has(word));
    let tuple = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    is_well_known
        || words().any(has_community_parts)
        || tuple.is_some_and(|tuple| has_community_parts(&tuple.replace(' ', "").replace(',', ":")))
}

/// Such as `65000:10`, `0:peer-as`, `target:192.0.2.1:10`, `65000:{site}` or `^65000:.*$`.
fn has_community_parts(word: &str) -> bool {
    let is_number = |part: &str| part.chars().all(|c| c.is_ascii_digit() || ".*+?^$[]()|-l".contains(c));
    let is_variable = |part: &str| part.starts_with(['$', '{', '<']) && part.ends_with(['}', '>']);
    word.contains(':')
        && word.split(':').any(is_number)
        && word.split(':').all(|part| is_number(part) || is_variable(part) || IN_A_COMMUNITY.has(part))
}
