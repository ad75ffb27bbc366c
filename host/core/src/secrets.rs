//! Finds credentials, and keeps them from guests, logs, grains and errors.
//!
//! The data is redacted, not each function that reads it, so a new function cannot forget to.

use proxyhost_types::{Map, Value};

const MASK: &str = "<redacted>";

/// A key that contains one of these, once its punctuation is gone, holds a credential.
const FRAGMENTS: [&str; 15] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "community",
    "credential",
    "privatekey",
    "privkey",
    "apikey",
    "authkey",
    "accesskey",
    "authorization",
    "enablepwd",
    "presharedkey",
];
/// So does a key that has one of these as a whole word.
const WORDS: [&str; 6] = ["pass", "pwd", "pw", "psk", "cookie", "bearer"];
/// These say who and what a device is. A lab's password often equals one of them.
const IDENTITY: [&str; 9] =
    ["id", "user", "username", "host", "hostname", "proxytype", "driver", "os", "device_type"];

/// Shorter credentials are not looked for inside text: they would match ordinary words.
const SHORTEST_IN_TEXT: usize = 6;
/// Grains are longer-lived and used for targeting, and `arista` or `juniper` may be both a password and a vendor.
const SHORTEST_IN_GRAINS: usize = 8;

/// One device's credentials.
#[derive(Default)]
pub(crate) struct Secrets {
    /// Longest first, so that one that contains another is masked whole.
    values: Vec<String>,
    /// The operator's further key names, from `secret_keys`.
    keys: Vec<String>,
}

impl Secrets {
    pub fn find<'a>(trees: impl IntoIterator<Item = &'a Value>, keys: Vec<String>) -> Self {
        let mut secrets = Self { values: Vec::new(), keys };
        trees.into_iter().for_each(|tree| secrets.collect(tree, false));
        // An HTTP library quotes a URL in its errors, and a login may be in the query.
        let quoted = secrets.values.iter().flat_map(|value| [quote(value, "%20"), quote(value, "+")]);
        secrets.values.extend(quoted.collect::<Vec<_>>());
        secrets.values.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        secrets.values.dedup();
        secrets.values.shrink_to_fit();
        secrets
    }

    fn collect(&mut self, value: &Value, secret: bool) {
        match value {
            Value::Map(map) => {
                map.iter().for_each(|(key, value)| self.collect(value, secret || self.is_key(key)))
            }
            Value::List(items) => items.iter().for_each(|item| self.collect(item, secret)),
            Value::Str(text) if text.is_empty() => {}
            Value::Str(_) | Value::Int(_) if secret => self.values.push(value.to_string()),
            Value::Str(text) => self.values.extend(url_password(text).map(|range| text[range].to_owned())),
            _ => {}
        }
    }

    fn is_key(&self, key: &Value) -> bool {
        let Some(key) = key.as_str().map(str::to_ascii_lowercase) else { return false };
        let words = || key.split(|c: char| !c.is_ascii_alphanumeric());
        let joined: String = words().collect();
        FRAGMENTS.iter().any(|fragment| joined.contains(fragment))
            || words().any(|word| WORDS.contains(&word))
            || self.keys.iter().any(|extra| extra.eq_ignore_ascii_case(&key))
    }

    /// The text, with every credential masked.
    pub fn scrub(&self, text: &str) -> String {
        self.mask(text, SHORTEST_IN_TEXT)
    }

    fn mask(&self, text: &str, shortest: usize) -> String {
        let mut text = text.to_owned();
        for secret in self.values.iter().filter(|secret| secret.len() >= shortest) {
            if text.contains(secret) {
                text = text.replace(secret, MASK);
            }
        }
        text
    }

    /// Grains or a plugin's own settings, with the device's credentials masked.
    pub fn scrub_tree(&self, grains: &Map) -> Map {
        grains.iter().map(|(key, value)| (key, self.scrub_branch(value))).collect()
    }

    fn scrub_branch(&self, value: &Value) -> Value {
        match value {
            Value::Map(map) => self.scrub_tree(map).into(),
            Value::List(items) => items.iter().map(|item| self.scrub_branch(item)).collect(),
            Value::Str(text) => self.mask(text, SHORTEST_IN_GRAINS).into(),
            other => other.clone(),
        }
    }

    /// A return or an event as a guest may see it. Nothing is removed, since a key may be any text, such as a state's id.
    pub fn conceal(&self, value: &Value) -> Value {
        self.conceal_under(value, false)
    }

    fn conceal_under(&self, value: &Value, secret: bool) -> Value {
        // A state's key holds its id and name, which say nothing about its result.
        let hides = |key: &Value| secret || (self.is_key(key) && !key.to_string().contains("_|-"));
        match value {
            Value::Map(map) => Value::Map(
                map.iter().map(|(key, value)| (key, self.conceal_under(value, hides(key)))).collect(),
            ),
            Value::List(items) => items.iter().map(|item| self.conceal_under(item, secret)).collect(),
            Value::Str(_) | Value::Int(_) | Value::Bytes(_) if secret => MASK.into(),
            Value::Str(text) => self.redact_text(text).into(),
            other => other.clone(),
        }
    }

    fn redact_text(&self, text: &str) -> String {
        if text.contains("PRIVATE KEY-----") {
            return MASK.into();
        }
        let mut text = text.to_owned();
        if let Some(range) = url_password(&text) {
            text.replace_range(range, "redacted");
        }
        self.scrub(&text)
    }

    /// The tree as a guest may see it: without credential keys, and with their values masked anywhere else.
    pub fn redact(&self, tree: &Map) -> Map {
        let entry = |(key, value): (&Value, &Value)| {
            let value = match value {
                Value::Nil | Value::Bool(_) => value.clone(),
                _ if self.is_key(key) => return None,
                Value::Str(text)
                    if !text.contains('@') && key.as_str().is_some_and(|key| IDENTITY.contains(&key)) =>
                {
                    value.clone()
                }
                _ => self.redact_value(value),
            };
            Some((key.clone(), value))
        };
        tree.iter().filter_map(entry).collect()
    }

    fn redact_value(&self, value: &Value) -> Value {
        match value {
            Value::Map(map) => self.redact(map).into(),
            Value::List(items) => items.iter().map(|item| self.redact_value(item)).collect(),
            Value::Str(text) if self.values.contains(text) => MASK.into(),
            Value::Str(text) => self.redact_text(text).into(),
            other => other.clone(),
        }
    }
}

/// A tree as a guest would see it, where there is no device to know its credentials.
pub fn redact(tree: &Map) -> Map {
    Secrets::find([&tree.clone().into()], Vec::new()).redact(tree)
}

fn quote(text: &str, space: &str) -> String {
    let spell = |byte: u8| match byte {
        b' ' => space.to_owned(),
        _ if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    text.bytes().map(spell).collect()
}

/// Where the password is in `scheme://user:password@host`.
fn url_password(text: &str) -> Option<std::ops::Range<usize>> {
    let start = text.find("://")? + 3;
    let authority = text[start..].split(['/', ' ']).next()?;
    let at = authority.rfind('@')?;
    let colon = authority[..at].find(':')?;
    (colon + 1 < at).then_some(start + colon + 1..start + at)
}

#[cfg(test)]
mod tests {
    use proxyhost_types::{list, map};

    use super::*;

    #[test]
    fn a_guest_sees_no_credential_under_any_key() {
        let proxy = map! {
            "username" => "lab",
            "passwd" => "lab",
            "url" => "https://api:hunter2x@sw1/",
            "optional_args" => map! { "Enable-Password" => "en4ble-me", "port" => 22, "allow_password" => true },
            "pin" => 123456,
        };
        let secrets = Secrets::find([&proxy.clone().into()], vec!["PIN".into()]);
        let pillar = map! {
            "proxy" => proxy,
            "notes" => list!["enable with en4ble-me", "lab", "label"],
            "snmp" => map! { "community" => "other" },
            "bypass" => "kept",
        };
        let expected = map! {
            "proxy" => map! {
                "username" => "lab",
                "url" => "https://api:redacted@sw1/",
                "optional_args" => map! { "port" => 22, "allow_password" => true },
            },
            "notes" => list!["enable with <redacted>", MASK, "label"],
            "snmp" => map! {},
            "bypass" => "kept",
        };
        assert_eq!(secrets.redact(&pillar), expected);
        assert_eq!(secrets.scrub("hunter2x or 123456?"), "<redacted> or <redacted>?");
    }

    #[test]
    fn a_password_in_a_query_is_masked() {
        let secrets = Secrets::find([&map! { "password" => "P@ss w0rd" }.into()], vec![]);
        assert_eq!(secrets.scrub("/?a=P%40ss+w0rd&b=P%40ss%20w0rd"), "/?a=<redacted>&b=<redacted>");
    }

    #[test]
    fn a_return_keeps_its_shape_but_no_credential() {
        let ret = |[listed, nested, key, url]: [&str; 4]| {
            Value::Map(map! {
            "passwords" => list![listed], "secrets" => map! { "radius" => nested }, "pem" => key, "hook" => url,
            "cmd_|-set password_|-x_|-run" => map! { "comment" => "done" },
            })
        };
        let concealed =
            Secrets::default().conceal(&ret(["a", "b", "-----BEGIN PRIVATE KEY-----", "https://u:pw@h/"]));
        assert_eq!(concealed, ret([MASK, MASK, MASK, "https://u:redacted@h/"]));
    }

    #[test]
    fn a_weak_password_does_not_eat_the_vendor_grain() {
        let secrets =
            Secrets::find([&map! { "password" => "juniper", "secret" => "s3cr3t-long" }.into()], vec![]);
        let grains = secrets.scrub_tree(&map! { "vendor" => "juniper", "motd" => list!["s3cr3t-long!"] });
        assert_eq!(grains, map! { "vendor" => "juniper", "motd" => list!["<redacted>!"] });
    }
}
