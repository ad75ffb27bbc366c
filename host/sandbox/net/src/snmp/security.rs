//! The settings that say who is asking: a community, or a user of version 3.

use async_snmp::{Auth, AuthProtocol, PrivProtocol, UsmConfig};
use proxyhost_settings::Secret;
use proxyhost_settings::snmp::{
    AUTH_PASSWORD, AUTH_PROTOCOL, COMMUNITY, CONTEXT, PRIV_PASSWORD, PRIV_PROTOCOL, VERSION,
};
use proxyhost_types::setting::Key;
use proxyhost_types::{Error, Result};

use crate::endpoint::Endpoint;

/// It holds credentials, hence no `Debug`.
#[derive(Clone, PartialEq)]
pub(super) enum Security {
    Community(String),
    User(User),
}

#[derive(Clone, PartialEq)]
pub(super) struct User {
    name: String,
    context: String,
    auth: Option<(AuthProtocol, String)>,
    privacy: Option<(PrivProtocol, String)>,
}

impl Security {
    pub fn read(endpoint: &Endpoint) -> Result<Self> {
        let community = endpoint.secret(&COMMUNITY)?;
        let version = endpoint.get(&VERSION)?.map(|version| version.trim().to_ascii_lowercase());
        match (version.as_deref().map(|version| version.trim_start_matches('v')), community) {
            (None | Some("2" | "2c"), Some(community)) => Ok(Self::Community(community)),
            (None, None) if endpoint.username()?.is_some() => User::read(endpoint).map(Self::User),
            (Some("3"), _) => User::read(endpoint).map(Self::User),
            (None | Some("2" | "2c"), None) => {
                Err(Error::invocation("set community, or username for version 3"))
            }
            _ => Err(Error::invocation("version must be 2c or 3")),
        }
    }

    pub fn auth(&self) -> Result<Auth> {
        let user = match self {
            Self::Community(community) => return Ok(Auth::v2c(community.as_str())),
            Self::User(user) => user,
        };
        let config = UsmConfig::new(user.name.clone()).context_name(user.context.clone());
        let config = match (&user.auth, &user.privacy) {
            (None, _) => Ok(config),
            (Some((hash, password)), None) => config.auth(*hash, password),
            (Some((hash, password)), Some((cipher, phrase))) => {
                config.auth_priv(*hash, password, *cipher, phrase)
            }
        };
        config.map(Auth::from).map_err(Error::invocation)
    }
}

impl User {
    fn read(endpoint: &Endpoint) -> Result<Self> {
        let auth = protection(endpoint, &AUTH_PROTOCOL, &AUTH_PASSWORD, hash_named)?;
        let privacy = protection(endpoint, &PRIV_PROTOCOL, &PRIV_PASSWORD, cipher_named)?;
        if privacy.is_some() && auth.is_none() {
            return Err(Error::invocation("priv_password needs auth_password too"));
        }
        let name = endpoint.username()?.ok_or_else(|| Error::invocation("SNMP version 3 needs username"))?;
        Ok(Self { name, context: endpoint.get(&CONTEXT)?.unwrap_or_default(), auth, privacy })
    }
}

/// A protocol with its password. One without it is refused, since it would silently send in the clear.
fn protection<P>(
    endpoint: &Endpoint,
    protocol: &Key<String>,
    password: &Key<Option<Secret>>,
    named: fn(&str) -> Result<P>,
) -> Result<Option<(P, String)>> {
    match endpoint.secret(password)? {
        None if !endpoint.has(protocol) => Ok(None),
        Some(text) if text.len() >= 8 => {
            let name = endpoint.get(protocol)?.trim().to_ascii_uppercase().replace(['-', '_'], "");
            Ok(Some((named(&name)?, text)))
        }
        _ => Err(Error::invocation(format!("{} must have at least 8 characters", password.name()))),
    }
}

fn hash_named(name: &str) -> Result<AuthProtocol> {
    name.parse()
        .map_err(|_| Error::invocation("auth_protocol must be MD5, SHA, or SHA-224, -256, -384 or -512"))
}

/// The names are net-snmp's. Cisco lengthens a short key in Reeder's way, and the others in Blumenthal's.
fn cipher_named(name: &str) -> Result<PrivProtocol> {
    match name {
        "AES" | "AESC" | "AES128" | "AES128C" => Ok(PrivProtocol::Aes128),
        "AES192" => Ok(PrivProtocol::Aes192Blumenthal),
        "AES256" => Ok(PrivProtocol::Aes256Blumenthal),
        "AES192C" => Ok(PrivProtocol::Aes192Reeder),
        "AES256C" => Ok(PrivProtocol::Aes256Reeder),
        _ => Err(Error::invocation("priv_protocol must be AES, AES-192, AES-256, AES-192-C or AES-256-C")),
    }
}
