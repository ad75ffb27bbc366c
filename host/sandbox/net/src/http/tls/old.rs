//! TLS through OpenSSL, for a device whose settings say `legacy_algorithms: true`.
//!
//! It allows TLS 1.0 and 1.1, CBC, RSA key exchange, 1,024-bit keys, SHA-1 and version 1 certificates, none of which
//! rustls has. A server that knows better still gets the best that both sides have.

use std::ffi::CStr;
use std::sync::{Arc, OnceLock};

use proxyhost_types::{Error, Result};
use rustls::pki_types::CertificateDer;
use tokio::net::TcpStream;

use super::libssl::{self, LibSsl, Peer};
use super::{Handshake, Settings, Verify, cannot_use, certificates, private_key, untrusted};
use crate::endpoint::printable;

/// Level 0 is the only one that allows TLS 1.0 and SHA-1.
const CIPHERS: &CStr = c"HIGH:!aNULL:!eNULL:!PSK:!SRP:@SECLEVEL=0";
/// That of RSA with 1,024 bits. Anyone can break a weaker key, so neither a CA nor a pin would mean anything.
const LEAST_SECURITY_BITS: i32 = 80;

/// The contexts of the clients that name no file.
#[derive(Default)]
pub(super) struct Shared {
    without_roots: OnceLock<Result<Arc<libssl::Client>>>,
    with_system_roots: OnceLock<Result<Arc<libssl::Client>>>,
}

pub(super) struct Client {
    context: Arc<libssl::Client>,
    /// `None` if no chain is checked. A server may show one of these very certificates in place of a good chain.
    trusted: Option<Vec<CertificateDer<'static>>>,
}

impl Shared {
    /// `None` if this machine has no OpenSSL. It reads files.
    pub fn client(&self, settings: &Settings) -> Result<Option<Client>> {
        let Some(lib) = LibSsl::get() else { return Ok(None) };
        let trusted = match &settings.verify {
            Verify::Nothing | Verify::FirstUse => None,
            Verify::SystemRoots => Some(Vec::new()),
            Verify::File(path) => Some(certificates(path)?),
        };
        let make = || context(lib, settings);
        let context = match (&settings.verify, &settings.identity) {
            (Verify::Nothing | Verify::FirstUse, None) => self.without_roots.get_or_init(make).clone(),
            (Verify::SystemRoots, None) => self.with_system_roots.get_or_init(make).clone(),
            _ => make(),
        };
        Ok(Some(Client { context: context?, trusted }))
    }
}

fn context(lib: &'static LibSsl, settings: &Settings) -> Result<Arc<libssl::Client>> {
    let unusable = |error| Error::execution(format!("this machine's OpenSSL allows no old TLS: {error}"));
    let mut context = libssl::Client::new(lib, CIPHERS).map_err(unusable)?;
    match &settings.verify {
        Verify::Nothing | Verify::FirstUse => {}
        Verify::SystemRoots => context.trust_system_roots().map_err(unusable)?,
        Verify::File(path) => context.trust_file(path).map_err(|error| cannot_use(path, error))?,
    }
    if let Some((chain, key)) = &settings.identity {
        // These name what is wrong with a file, and refuse an encrypted key.
        certificates(chain)?;
        private_key(key)?;
        context.identify_with(chain, key).map_err(|error| cannot_use(chain, error))?;
    }
    Ok(Arc::new(context))
}

impl Client {
    pub async fn shake_hands(&self, host: &str, socket: TcpStream) -> Result<Handshake> {
        let stream = self.context.connect(host.trim_end_matches('.'), socket).await.map_err(|error| {
            let cause = printable(&error.to_string());
            Error::disconnected(format!("cannot connect, even with legacy_algorithms: {cause}"))
        })?;
        let Peer { certificate, key, security_bits, fault } =
            stream.peer().ok_or_else(|| Error::auth("the server shows no certificate that can be read"))?;
        if security_bits < LEAST_SECURITY_BITS {
            return Err(Error::auth(
                "the key of the certificate or of the exchange is too short, even for legacy_algorithms",
            ));
        }
        if let (Some(trusted), Some(fault)) = (&self.trusted, fault)
            && !trusted.iter().any(|exact| **exact == *certificate)
        {
            return Err(untrusted(&format!("invalid peer certificate: {fault}")));
        }
        Ok(Handshake { stream: Box::new(stream), certificate, key })
    }
}
