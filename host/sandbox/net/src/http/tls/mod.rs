//! TLS for clients: whom they trust, and which library speaks for them.

mod current;
#[cfg(unix)]
mod libssl;
#[cfg(unix)]
mod old;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use proxyhost_settings::tls::{CA_BUNDLE, CLIENT_CERT, CLIENT_KEY, LEGACY_ALGORITHMS, VERIFY, is_first_use};
use proxyhost_types::{Error, FromValue, Result};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use sha2::{Digest, Sha256};
use tokio::net::TcpStream;

use crate::endpoint::{Address, Endpoint, expand_home, printable};
use crate::ssh::KnownHosts;
use crate::{Network, Stream, Witness, blocking};

#[derive(Clone, PartialEq)]
pub(super) struct Settings {
    verify: Verify,
    /// The files of a client certificate and of its key.
    identity: Option<(PathBuf, PathBuf)>,
    legacy: bool,
}

#[derive(Clone, PartialEq)]
enum Verify {
    Nothing,
    FirstUse,
    SystemRoots,
    File(PathBuf),
}

impl Settings {
    pub fn read(endpoint: &Endpoint) -> Result<Self> {
        let given = endpoint.get(&VERIFY)?;
        let verify = match (bool::from_value(given.clone()), given.as_str()) {
            // To `bool`, a text of spaces is false.
            (Ok(false), text) if text.is_none_or(|text| !text.trim().is_empty()) => Verify::Nothing,
            (Ok(_), _) => endpoint.path(&CA_BUNDLE)?.map_or(Verify::SystemRoots, Verify::File),
            (Err(_), Some(text)) if is_first_use(text) => Verify::FirstUse,
            (Err(_), Some(path)) => Verify::File(expand_home(path)),
            (Err(_), None) => {
                return Err(Error::invocation("'verify' must be true, false, first-use or a PEM file"));
            }
        };
        let identity = match (endpoint.path(&CLIENT_CERT)?, endpoint.path(&CLIENT_KEY)?) {
            (None, Some(_)) => return Err(Error::invocation("client_key needs client_cert")),
            (certificate, key) => {
                certificate.map(|certificate| (certificate.clone(), key.unwrap_or(certificate)))
            }
        };
        Ok(Self { verify, identity, legacy: endpoint.get(&LEGACY_ALGORITHMS)? })
    }
}

/// What the TLS clients of a process share.
pub(crate) struct Tls {
    current: current::Shared,
    #[cfg(unix)]
    old: old::Shared,
    /// The keys that were taken on first use.
    pins: KnownHosts,
}

impl Tls {
    pub fn new(pins: Option<PathBuf>) -> Self {
        Self {
            current: current::Shared::default(),
            #[cfg(unix)]
            old: old::Shared::default(),
            pins: KnownHosts::new(pins),
        }
    }

    /// A site may have set `legacy_algorithms` for SSH alone, so without OpenSSL it still gets current TLS.
    fn library(&self, settings: &Settings) -> Result<Library> {
        #[cfg(unix)]
        if settings.legacy
            && let Some(client) = self.old.client(settings)?
        {
            return Ok(Library::Old(client));
        }
        self.current.client(settings).map(Library::Current)
    }
}

enum Library {
    Current(current::Client),
    #[cfg(unix)]
    Old(old::Client),
}

/// A finished handshake, with what the server has shown in it.
struct Handshake {
    stream: Box<dyn Stream>,
    certificate: Vec<u8>,
    /// The certificate's SubjectPublicKeyInfo.
    key: Vec<u8>,
}

/// Secures the connections to one server.
pub(super) struct Guard {
    network: Arc<Network>,
    address: Address,
    library: Library,
    pins_key: bool,
    witness: Option<Witness>,
}

impl Guard {
    /// It reads files.
    pub fn new(
        network: Arc<Network>,
        address: Address,
        settings: &Settings,
        witness: Option<Witness>,
    ) -> Result<Self> {
        let library = network.tls.library(settings)?;
        Ok(Self { network, address, library, pins_key: settings.verify == Verify::FirstUse, witness })
    }

    pub async fn secure(&self, stream: TcpStream) -> Result<Box<dyn Stream>> {
        let Handshake { stream, certificate, key } = match &self.library {
            Library::Current(client) => client.shake_hands(&self.address.host, stream).await?,
            #[cfg(unix)]
            Library::Old(client) => client.shake_hands(&self.address.host, stream).await?,
        };
        if self.pins_key {
            let (network, address) = (self.network.clone(), self.address.clone());
            let digest = STANDARD.encode(Sha256::digest(key));
            blocking(address.to_string(), move || network.tls.pins.verify_certificate(&address, &digest))
                .await?;
        }
        if let Some(witness) = &self.witness {
            witness
                .tell("tls", &format!("SHA256:{}", STANDARD_NO_PAD.encode(Sha256::digest(certificate))))?;
        }
        Ok(stream)
    }
}

fn untrusted(cause: &str) -> Error {
    Error::auth(format!(
        "{}; set verify to a file with the certificate of its CA, or its own, or set verify: first-use to trust the \
         key that it shows first",
        printable(cause)
    ))
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let all = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    match all.map_err(|error| unusable(path, error))? {
        all if all.is_empty() => {
            Err(Error::invocation(format!("{} holds no PEM certificate", path.display())))
        }
        all => Ok(all),
    }
}

fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>> {
    PrivateKeyDer::from_pem_file(path).map_err(|error| unusable(path, error))
}

/// A parser's own message may quote a line of a key.
fn unusable(path: &Path, error: rustls::pki_types::pem::Error) -> Error {
    match error {
        rustls::pki_types::pem::Error::Io(error) => cannot_use(path, error),
        _ => cannot_use(path, "it is not an unencrypted PEM file of the right kind"),
    }
}

fn cannot_use(path: &Path, why: impl std::fmt::Display) -> Error {
    Error::invocation(format!("cannot use {}: {why}", path.display()))
}
