//! A password as a user gives it, and the words in which each OS takes it.

use proxyhost_sdk::prelude::*;

use crate::lines::{Lines, Syntax, type7};

#[derive(Clone, PartialEq)]
pub enum Password {
    Plain(String),
    /// With the OS's own word for its kind, if the user gave that, as in `7 0822455D0A16`.
    Hashed {
        kind: Option<String>,
        hash: String,
    },
    /// No password is to open the account.
    Locked,
}

/// Whether this word stands before a password, to say how that is written.
pub fn is_kind(word: &str) -> bool {
    matches!(word, "0" | "4" | "5" | "6" | "7" | "8" | "9" | "10" | "sha512" | "yescrypt")
}

/// The `6` of `$6$salt$hash`.
fn scheme_of(text: &str) -> Option<&str> {
    let (scheme, _) = text.strip_prefix('$')?.split_once('$')?;
    matches!(scheme, "1" | "2a" | "2b" | "2y" | "5" | "6" | "8" | "9" | "14" | "sha1" | "y").then_some(scheme)
}

impl Password {
    pub fn given(text: &str) -> Self {
        match text.split_once(' ') {
            Some(("0", plain)) => Self::Plain(plain.to_owned()),
            Some((kind, hash)) if is_kind(kind) => {
                Self::Hashed { kind: Some(kind.to_owned()), hash: hash.to_owned() }
            }
            // A config shows these for an account that no password opens.
            _ if matches!(text, "*" | "!") => Self::Locked,
            _ if scheme_of(text).is_some() => Self::Hashed { kind: None, hash: text.to_owned() },
            _ => Self::Plain(text.to_owned()),
        }
    }

    /// The password in the words after `secret` or `password`.
    pub fn shown(words: &[&str]) -> Self {
        match words {
            // NX-OS shows this for an account that has none.
            ["5", "!"] => Self::Locked,
            _ => Self::given(&words.join(" ")),
        }
    }

    /// Whether an account that has `present` has this password already.
    pub fn is_met_by(&self, present: &Self) -> bool {
        match (self, present) {
            (Self::Plain(plain), Self::Hashed { kind: Some(kind), hash }) if kind == "7" => {
                plain == hash || type7::decode(hash).as_ref() == Some(plain)
            }
            _ => self.text() == present.text(),
        }
    }

    pub fn text(&self) -> &str {
        match self {
            Self::Plain(text) | Self::Hashed { hash: text, .. } => text,
            Self::Locked => "*",
        }
    }

    /// The words that set it. `None` where an account is locked by having no such words.
    pub fn words(&self, lines: &mut Lines) -> Result<Option<String>> {
        let syntax = lines.syntax;
        let kind = match (self, syntax) {
            (Self::Locked, Syntax::Eos) => return Ok(Some("secret *".to_owned())),
            (Self::Locked, Syntax::Ios) => {
                return Err(Error::invocation("on IOS, an account without a password lets anyone in"));
            }
            (Self::Locked, _) => return Ok(None),
            (Self::Plain(_), _) => "0",
            (Self::Hashed { kind: Some(kind), .. }, _) => kind,
            (Self::Hashed { hash, .. }, _) => kind_for(syntax, scheme_of(hash).unwrap_or_default())?,
        };
        let text = lines.secret("a password", self.text())?;
        Ok(Some(match (syntax, kind) {
            (Syntax::Junos, "0") => format!("plain-text-password-value {text}"),
            (Syntax::Junos, _) => format!("encrypted-password {text}"),
            (Syntax::Nxos, _) | (Syntax::Ios | Syntax::Xr, "6" | "7") => format!("password {kind} {text}"),
            _ => format!("secret {kind} {text}"),
        }))
    }
}

fn kind_for(syntax: Syntax, scheme: &str) -> Result<&'static str> {
    Ok(match (syntax, scheme) {
        (Syntax::Junos, _) | (_, "1") | (Syntax::Nxos, "5") => "5",
        (Syntax::Eos, "6") => "sha512",
        (Syntax::Eos, "y") => "yescrypt",
        (Syntax::Xr, "6") => "10",
        (Syntax::Ios | Syntax::Nxos | Syntax::Xr, "8") => "8",
        (Syntax::Ios | Syntax::Nxos | Syntax::Xr, "9") | (Syntax::Ios, "14") => "9",
        _ => return Err(Error::invocation(format!("this OS takes no password hash of the kind ${scheme}$"))),
    })
}
