//! Keeps a login from sending anything but the secret that was meant.

use proxyhost_types::setting::{Key, Kind, Typed};
use proxyhost_types::{Error, FromValue, Map, Result, Value};

use crate::device::LITERAL_VALUES;

/// How a text starts and ends when it stands for a secret that some tool was meant to put in its place.
const REFERENCES: [(&str, &str); 12] = [
    ("sdb://", ""),
    ("secret:", ""),
    ("__slot__:", ""),
    ("NACL[", "]"),
    // SOPS and eyaml.
    ("ENC[", "]"),
    ("$ANSIBLE_VAULT", ""),
    ("!vault ", ""),
    // Vault's transit engine, 1Password and vals.
    ("vault:v1:", ""),
    ("op://", ""),
    ("ref+vault://", ""),
    // A template that nothing rendered.
    ("{{", "}}"),
    ("${", "}"),
];
/// Salt decrypts these wherever they are in a text.
const BLOCKS: [&str; 2] = ["-----BEGIN PGP MESSAGE-----", "-----BEGIN AGE ENCRYPTED FILE-----"];

/// The type of a setting that a login sends. It has no `FromValue`, so only [`Secret::read`] can give its text.
pub struct Secret;

impl Typed for Secret {
    const KIND: Kind = Kind::Secret;
}

impl Secret {
    pub fn read(key: &Key<Option<Self>>, settings: &Map) -> Result<Option<String>> {
        key.given(settings).map(|(name, value)| text_of(name, value, settings)).transpose()
    }
}

/// The secret at a path such as `api:key` in a device's settings, for a plugin that has been granted it.
pub fn secret_at(settings: &Map, path: &str) -> Result<Option<String>> {
    let value = settings.lookup(path, ":").filter(|value| !value.is_nil());
    value.map(|value| text_of(path, value, settings)).transpose()
}

/// Whether a text stands for a secret that is kept elsewhere, or is encrypted.
pub fn is_reference(text: &str) -> bool {
    let text = text.trim();
    REFERENCES.iter().any(|(start, end)| text.starts_with(start) && text.ends_with(end))
        || BLOCKS.iter().any(|block| text.contains(block))
}

/// Refuses a reference, unless `literal_values` lists the setting by its path or by its own name.
pub fn refuse_reference(path: &str, text: &str, settings: &Map) -> Result<()> {
    if !is_reference(text) {
        return Ok(());
    }
    let name = path.rsplit(':').next().unwrap_or(path);
    if LITERAL_VALUES.read(settings)?.iter().any(|listed| listed == path || listed == name) {
        return Ok(());
    }
    Err(Error::invocation(format!(
        "'{path}' holds a reference or an encrypted text that nothing has resolved, so it was not sent; if that is \
         its real value, list {name} in literal_values"
    )))
}

pub(crate) fn text_of(path: &str, value: &Value, settings: &Map) -> Result<String> {
    // `1.10` has become 1.1 and `yes` has become True. A wrong guess would count towards locking the account.
    if matches!(value, Value::Float(_) | Value::Bool(_)) {
        return Err(Error::invocation(format!(
            "'{path}' was read as a {}, and its spelling is lost; put it in quotes",
            value.type_name()
        )));
    }
    let text = String::from_value(value.clone())
        .map_err(|why| Error::invocation(format!("'{path}' {}", why.message)))?;
    refuse_reference(path, &text, settings)?;
    Ok(text)
}
