//! Hides the secrets in a config, for `get_config(sanitized=True)`.
//!
//! A platform has more commands than any list here, so what is not known to be harmless is hidden.

mod cisco;
mod iosxr;
mod junos;

use proxyhost_sdk::{Error, Result};

const REMOVED: &str = "<removed>";

/// A word that holds one of these, in any letter case, tells of a secret even in a description or a comment.
const TELLING: [&str; 5] = ["password", "passwd", "passphrase", "passcode", "secret"];

/// A part of a name that a person chose, as in `API_KEY` or `Authorization`, tells of a secret if it ends in one of these.
const TELLING_IN_NAMES: [&str; 14] = [
    "auth",
    "authorization",
    "bearer",
    "community",
    "cookie",
    "credential",
    "credentials",
    "creds",
    "jwt",
    "key",
    "keys",
    "pass",
    "pw",
    "token",
];

/// Ordinary words with such an end.
const LOOK_ALIKES: [&str; 6] = ["bypass", "compass", "hockey", "monkey", "overpass", "turkey"];

/// The config without its secrets. `driver` is NAPALM's name for the platform.
pub fn sanitize(driver: &str, config: &str) -> Result<String> {
    match driver {
        "eos" | "frr" | "ios" | "nxos" | "nxos_ssh" => Ok(cisco(config)),
        "iosxr" | "iosxr_netconf" if !config.trim_start().starts_with('<') => Ok(iosxr(config)),
        "junos" => Ok(junos(config)),
        _ => Err(Error::unavailable(format!("the {driver} driver cannot hide the secrets in a config"))),
    }
}

/// For the platforms whose config is in the style of IOS.
pub(crate) fn cisco(config: &str) -> String {
    let mut reader = cisco::Reader::default();
    each_line(config, |line| reader.hide(line))
}

pub(crate) fn iosxr(config: &str) -> String {
    let mut reader = iosxr::Reader::default();
    each_line(config, |line| reader.hide(line))
}

pub(crate) fn junos(config: &str) -> String {
    let mut reader = junos::Reader::default();
    each_line(config, |line| reader.hide(line))
}

/// `hide` gets a line without its indentation and its ending, and may give other text.
fn each_line(config: &str, mut hide: impl FnMut(&str) -> Option<String>) -> String {
    let mut changed = String::with_capacity(config.len());
    let mut in_private_key = false;
    for line in config.split_inclusive('\n') {
        let (indent, rest) = line.split_at(line.len() - line.trim_start().len());
        let (text, end) = rest.split_at(rest.trim_end().len());
        let hidden = if in_private_key { Some(REMOVED.to_owned()) } else { hide(text) };
        let begins = text.contains("-----BEGIN") && text.contains("PRIVATE KEY");
        in_private_key = (in_private_key || begins) && !text.contains("-----END");
        changed.extend([indent, hidden.as_deref().unwrap_or(text), end]);
    }
    changed
}

fn is_telling(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    TELLING.iter().any(|telling| word.len() >= telling.len() && word.contains(telling))
        || parts(&word).any(|it| matches!(it, "pwd" | "psk"))
}

/// For the name of a variable, an option or a header. Unlike a command, it may be in any letter case.
fn names_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let tells = |part: &str| part == "pin" || TELLING_IN_NAMES.iter().any(|end| part.ends_with(end));
    is_telling(&name) || parts(&name).any(|part| tells(part) && !LOOK_ALIKES.contains(&part))
}

/// Whether a word gives a secret its name, as `TOKEN=abc`, `X-Api-Key:` and `--AUTH` do.
fn labels_secret(word: &str) -> bool {
    let word = word.trim_start_matches(['"', '\'', '\\']);
    match word.rfind(['=', ':']) {
        _ if word.contains("://") => {
            word.split_once('=').is_some_and(|(name, _)| is_bare(name) && names_secret(name))
        }
        Some(end) => names_secret(&word[..end]),
        None => word.starts_with('-') && names_secret(word),
    }
}

/// The runs of letters and digits in a word, as in `pre-shared-key` or `-auth=key,abc`.
fn parts(word: &str) -> impl Iterator<Item = &str> {
    word.split(|c: char| !c.is_ascii_alphanumeric())
}

/// Whether a word is only a name, with no value joined to it as in `password=abc`.
fn is_bare(word: &str) -> bool {
    let word = word.trim_matches(['"', '\'']).trim_end_matches([':', '=']);
    word.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'))
}

/// The words up to the one at `at`, which tells of a secret, and a mask for all that may be that secret.
fn cut<'a>(words: &[&'a str], at: usize) -> Vec<&'a str> {
    let mut kept = words[..at].to_vec();
    kept.extend(words.get(at).filter(|word| is_bare(word)));
    if kept.len() < words.len() {
        kept.push(REMOVED);
    }
    kept
}

/// What may be shown of text that a person wrote.
fn prose<'a>(words: &[&'a str]) -> Vec<&'a str> {
    let tells = |word: &&str| {
        is_telling(word) || labels_secret(word) || (word.contains("://") && has_login_in_query(word))
    };
    cut(words, words.iter().position(tells).unwrap_or(words.len()))
}

fn has_login_in_query(url: &str) -> bool {
    let query = url.split_once('?').map_or("", |(_, query)| query).to_ascii_lowercase();
    ["key", "token", "auth", "pass", "sig"].iter().any(|name| query.contains(name))
}

/// Whether a word holds a hash or an encrypted secret, such as `$1$salt$hash`, `$9$text` or `$sha1$text`.
fn has_hash(word: &str) -> bool {
    if !word.contains('$') {
        return false;
    }
    let between: Vec<_> = word.split('$').collect();
    let is_scheme = |id: &&str| {
        let is_numbered = (1..=2).contains(&id.len()) && id.starts_with(|c: char| c.is_ascii_digit());
        is_numbered || matches!(*id, "y" | "gy" | "sha1" | "md5" | "apr1")
    };
    matches!(&between[..], [_, schemes @ .., _] if schemes.iter().any(is_scheme))
}

/// A word that shows by its form alone that it is or holds a secret, with that hidden.
fn hide_by_form(word: &str) -> Option<String> {
    if has_hash(word) {
        return Some(REMOVED.to_owned());
    }
    // Whoever knows the path of a webhook may post to it.
    if let Some((scheme, rest)) = word.split_once("://")
        && scheme.to_ascii_lowercase().contains("http")
        && rest.to_ascii_lowercase().contains("hook")
        && !rest.contains('@')
        && let Some((host, _)) = rest.split_once('/')
    {
        return Some(format!("{scheme}://{host}/{REMOVED}"));
    }
    // The password in `scheme://user:password@host` may itself hold `@`, `:` or `/`.
    let end = word.rfind('@')?;
    let start = word[..end].find("://").map_or(0, |at| at + "://".len());
    let colon = start + word[start..end].find(':')?;
    Some(format!("{}:{REMOVED}{}", &word[..colon], &word[end..]))
}

/// The line that `kept` makes, or `None` if that is all of `words`, unchanged.
fn join(words: &[&str], kept: &[&str]) -> Option<String> {
    if kept == words && kept.iter().all(|word| hide_by_form(word).is_none()) {
        return None;
    }
    let by_form: Vec<_> = kept.iter().map(|word| hide_by_form(word)).collect();
    let shown: Vec<_> =
        kept.iter().zip(&by_form).map(|(word, other)| other.as_deref().unwrap_or(word)).collect();
    Some(shown.join(" "))
}
