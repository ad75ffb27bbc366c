//! Salt's files, in which values have YAML's types but for logins: `password: 0123` is not the number 123.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use proxyhost_types::{MAX_DEPTH, Value};

use crate::credential::{is_credential, is_owned_credential};
use crate::node::{Error, Kind, Node, Scalar};
use crate::{json, yaml};

/// Whether a key holds part of a login, given the text under it. Such text never has another type.
pub(crate) fn is_login(key: &str, text: &str) -> bool {
    let key = key.to_ascii_lowercase();
    if yaml::scalar::boolean(text).is_some() && may_be_flag(&key) {
        return false;
    }
    is_credential(&key)
        || is_owned_credential(&key, text)
        || matches!(key.rsplit(['_', '-']).next(), Some("key" | "community" | "user" | "username"))
        || matches!(key.as_str(), "proxytype" | "host" | "hostname")
}

/// `password: no` is a password, but `password_auth`, `nopassword`, `check_host_key` and `large_community` are
/// switches. As text, their `no` would be true in a template.
fn may_be_flag(key: &str) -> bool {
    if key.starts_with("nopass") || key.split(['_', '-']).next().is_some_and(|word| VERBS.contains(&word)) {
        return true;
    }
    if key.ends_with("community") {
        return !is_credential(key);
    }
    let unnumbered = key.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
    !ALSO_TOPICS.contains(&key) && !LOGIN_ENDINGS.iter().any(|ending| unnumbered.ends_with(ending))
}

pub(crate) const VERBS: [&str; 20] = [
    "allow", "ask", "check", "disable", "encrypt", "force", "has", "hash", "hide", "is", "manage", "no",
    "permit", "prompt", "require", "send", "show", "update", "use", "verify",
];

const LOGIN_ENDINGS: [&str; 14] = [
    "pass",
    "passcode",
    "passphrase",
    "passwd",
    "password",
    "pin",
    "proxytype",
    "psk",
    "pw",
    "pwd",
    "secret",
    "string",
    "token",
    "username",
];

/// Under `proxy` these are part of a login. Elsewhere they may switch a feature of that name.
const ALSO_TOPICS: [&str; 4] = ["community", "host", "hostname", "user"];

/// The scalar under `path`, if it is a login and Salt's type would not do.
pub(crate) fn as_typed(path: &[&str], node: &Node) -> Option<Result<Value, Error>> {
    if let Some(error) = node.false_space() {
        return Some(Err(error));
    }
    let (key, text) = (path.last()?, node.text()?);
    let is_for_driver = path.first() == Some(&"proxy");
    // The value is looked at first, since that is much quicker than judging a name.
    let is_right = match node.value() {
        Ok(Value::Nil) => !(is_for_driver && matches!(node.kind, Kind::Swallowed)),
        Ok(Value::Str(_) | Value::Bytes(_)) => true,
        // Elsewhere these may be a key's number, a uid or a way to say "none", and templates compare them.
        Ok(Value::Int(_)) => {
            !is_for_driver && text.parse().is_ok_and(|number: i64| number.to_string() == text)
        }
        Ok(Value::Bool(_)) => {
            !is_for_driver && (text.eq_ignore_ascii_case("false") || ALSO_TOPICS.contains(key))
        }
        _ => false,
    };
    if is_right || !(is_login(key, text) || is_among_credentials(path, text)) {
        return None;
    }
    Some(if matches!(node.kind, Kind::Swallowed) { Err(node.swallowed(path)) } else { Ok(text.into()) })
}

/// As in `passwords: {core1: 0123}`. The settings of a driver are known by their own names.
fn is_among_credentials(path: &[&str], text: &str) -> bool {
    let is_numeric = text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c));
    is_numeric && path.first() != Some(&"proxy") && path.iter().any(|key| is_credential(key))
}

/// Reads one pillar file, and before it the files that its Jinja imports.
#[derive(Default)]
pub struct PillarReader {
    /// How Jinja prints the numbers that were typed another way: `123` for `0123`.
    respelled: Mutex<BTreeSet<String>>,
}

impl PillarReader {
    pub fn yaml(&self, text: &str) -> Result<Value, Error> {
        let root = yaml::parse(text)?;
        self.noting_numbers(|scalar| root.build(scalar))
    }

    pub fn json(&self, text: &str) -> Result<Value, Error> {
        let root = json::parse(text, MAX_DEPTH)?;
        self.noting_numbers(|scalar| root.build_json(scalar))
    }

    /// All that it has kept of the files that it has read. With the text, this decides what it makes of the next.
    pub fn respelled(&self) -> Vec<String> {
        self.respelled.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }

    /// Takes over what another reader has kept of a file, in place of reading it.
    pub fn note_respelled(&self, numbers: &[String]) {
        self.respelled.lock().unwrap_or_else(PoisonError::into_inner).extend(numbers.iter().cloned());
    }

    /// An imported `core1: 0123` is a number by the time that `password: {{ data.core1 }}` makes it a login.
    /// Its spelling is lost then, so the file is refused.
    fn noting_numbers(
        &self,
        build: impl FnOnce(&mut Scalar) -> Result<Value, Error>,
    ) -> Result<Value, Error> {
        let mut earlier = self.respelled.lock().unwrap_or_else(PoisonError::into_inner);
        let mut found = Vec::new();
        let value = build(&mut |path, node| {
            let (key, text) = (path.last().unwrap_or(&""), node.text()?);
            if earlier.contains(text) && is_credential(key) {
                let why =
                    format!("'{key}' has a number that an imported file spells another way; quote it there");
                return Some(Err(node.place.error(why)));
            }
            let login = as_typed(path, node);
            if login.is_none()
                && let Ok(number @ (Value::Int(_) | Value::Float(_))) = node.value()
                && number.to_string() != text
            {
                found.push(number.to_string());
            }
            login
        });
        earlier.extend(found);
        value
    }
}
