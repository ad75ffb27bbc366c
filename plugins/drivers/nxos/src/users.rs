//! Local users, with their passwords and roles.

use proxyhost_sdk::prelude::*;

use crate::{Nxos, crypt};

#[module(name = "nxos")]
pub mod module {
    use super::*;

    /// A user's line of the configuration, with the hash of the password. It is empty if there is no such user.
    pub fn get_user(nxos: &mut Nxos, username: &str, kwargs: Kwargs) -> Result<String> {
        nxos.reading(kwargs.clean(), |nxos| nxos.user(username))
    }

    /// A user's roles.
    pub fn get_roles(nxos: &mut Nxos, username: &str, kwargs: Kwargs) -> Result<Vec<String>> {
        nxos.reading(kwargs.clean(), |nxos| nxos.roles(username))
    }

    /// Whether a user has a role.
    pub fn check_role(nxos: &mut Nxos, username: &str, role: String, kwargs: Kwargs) -> Result<bool> {
        Ok(get_roles(nxos, username, kwargs)?.contains(&role))
    }

    /// Whether this is a user's password, or with `encrypted` its hash. None if there is no such user.
    pub fn check_password(
        nxos: &mut Nxos,
        username: &str,
        password: String,
        #[default(false)] encrypted: bool,
        kwargs: Kwargs,
    ) -> Result<Option<bool>> {
        let line = get_user(nxos, username, kwargs)?;
        if line.is_empty() {
            return Ok(None);
        }
        Password { text: password, is_hash: encrypted }.is_in(&line).map(Some)
    }

    /// Set a user's password, and make the user if need be. Only a hash is sent to the switch.
    ///
    /// `algorithm` is `md5`, `sha256` or `sha512`. With `encrypted`, `password` is the hash itself.
    #[pushes]
    pub fn set_password(
        nxos: &mut Nxos,
        username: &str,
        password: String,
        #[default(false)] encrypted: bool,
        role: Option<String>,
        crypt_salt: Option<String>,
        #[default("sha256")] algorithm: &str,
        kwargs: Kwargs,
    ) -> Result<String> {
        let hash = Password { text: password, is_hash: encrypted }.hash(algorithm, crypt_salt.as_deref())?;
        nxos.changing(kwargs.clean(), |nxos| nxos.set_hash(username, &hash, role.as_deref()))
    }

    /// Give a user a role.
    #[pushes]
    pub fn set_role(nxos: &mut Nxos, username: &str, role: &str, kwargs: Kwargs) -> Result<String> {
        nxos.changing(kwargs.clean(), |nxos| nxos.edit_user(&["username", username, "role", role]))
    }

    /// Take a role from a user.
    #[pushes]
    pub fn unset_role(nxos: &mut Nxos, username: &str, role: &str, kwargs: Kwargs) -> Result<String> {
        nxos.changing(kwargs.clean(), |nxos| nxos.edit_user(&["no", "username", username, "role", role]))
    }

    /// Remove a user.
    #[pushes]
    pub fn remove_user(nxos: &mut Nxos, username: &str, kwargs: Kwargs) -> Result<String> {
        nxos.changing(kwargs.clean(), |nxos| nxos.edit_user(&["no", "username", username]))
    }
}

pub struct Password {
    pub text: String,
    pub is_hash: bool,
}

impl Password {
    pub fn hash(&self, algorithm: &str, salt: Option<&str>) -> Result<String> {
        if self.is_hash { Ok(self.text.clone()) } else { crypt::hash(&self.text, algorithm, salt) }
    }

    /// Whether a user's line has it. A user without a password has `!` there.
    pub fn is_in(&self, line: &str) -> Result<bool> {
        let Some(hash) = line.split_whitespace().nth(4).filter(|hash| *hash != "!") else { return Ok(false) };
        if self.is_hash {
            return Ok(hash == self.text);
        }
        let made = crypt::crypt(&self.text, hash);
        Ok(made.ok_or_else(|| Error::execution("the user's hash is of a kind that cannot be checked"))?
            == hash)
    }
}

/// A name or a hash, which must not become more of the command. The error leaves it out, as it may be a secret.
pub fn word(text: &str) -> Result<&str> {
    if text.is_empty()
        || text.contains(|c: char| c.is_whitespace() || c.is_control() || "\"';|>?".contains(c))
    {
        return Err(Error::invocation("a name, a role or a hash must be one word, without any of \"';|>?"));
    }
    Ok(text)
}

impl Nxos {
    pub(crate) fn user(&mut self, name: &str) -> Result<String> {
        let start = format!("username {} password ", word(name)?);
        let lines_in = |text: String| -> String {
            text.split_inclusive('\n').filter(|line| line.starts_with(&start)).collect()
        };
        // The filter takes a pattern, in which a dot of the name matches anything.
        let line = lines_in(self.link.text(&format!("show run | include \"^{start}5 \""))?);
        // It also misses a name with a `+`, and the newer types of hash.
        if line.is_empty() { self.running().map(lines_in) } else { Ok(line) }
    }

    pub(crate) fn roles(&mut self, name: &str) -> Result<Vec<String>> {
        if self.user(name)?.is_empty() {
            return Ok(Vec::new());
        }
        let account = self.link.text(&format!("show user-account {name}"))?;
        let roles = account.lines().find_map(|line| line.trim_start().strip_prefix("roles:"));
        Ok(roles.unwrap_or_default().split_whitespace().map(Into::into).collect())
    }

    pub(crate) fn set_hash(&mut self, name: &str, hash: &str, role: Option<&str>) -> Result<String> {
        let mut words = vec!["username", name, "password", "5", hash];
        words.extend(role.into_iter().flat_map(|role| ["role", role]));
        self.edit_user(&words)
    }

    /// The switch merges a user's commands into other lines, so only its answer tells whether it has taken one.
    pub(crate) fn edit_user(&mut self, words: &[&str]) -> Result<String> {
        let words = words.iter().map(|text| word(text)).collect::<Result<Vec<_>>>()?;
        self.apply_checked(&[words.join(" ")], |_, _| Ok(()))
    }
}
