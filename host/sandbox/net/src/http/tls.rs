//! TLS settings for clients.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use proxyhost_settings::tls::{CA_BUNDLE, CLIENT_CERT, CLIENT_KEY, VERIFY};
use proxyhost_types::{Error, FromValue, Result};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{Resumption, WebPkiServerVerifier};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use sha2::{Digest, Sha256};

use crate::Witness;
use crate::endpoint::{Endpoint, expand_home};

#[derive(Clone, PartialEq)]
pub(super) struct Settings {
    verify: Verify,
    /// The files of a client certificate and of its key.
    identity: Option<(PathBuf, PathBuf)>,
}

#[derive(Clone, PartialEq)]
enum Verify {
    Nothing,
    SystemRoots,
    File(PathBuf),
}

impl Settings {
    /// For plain HTTP, which has no use for the system's roots.
    pub const UNUSED: Self = Self { verify: Verify::Nothing, identity: None };

    pub fn read(endpoint: &Endpoint) -> Result<Self> {
        let given = endpoint.get(&VERIFY)?;
        let verify = match (bool::from_value(given.clone()), given.as_str()) {
            // To `bool`, a text of spaces is false.
            (Ok(false), text) if text.is_none_or(|text| !text.trim().is_empty()) => Verify::Nothing,
            (Ok(_), _) => endpoint.path(&CA_BUNDLE)?.map_or(Verify::SystemRoots, Verify::File),
            (Err(_), Some(path)) => Verify::File(expand_home(path)),
            (Err(_), None) => return Err(Error::invocation("'verify' must be true, false or a PEM file")),
        };
        let identity = match (endpoint.path(&CLIENT_CERT)?, endpoint.path(&CLIENT_KEY)?) {
            (None, Some(_)) => return Err(Error::invocation("client_key needs client_cert")),
            (certificate, key) => {
                certificate.map(|certificate| (certificate.clone(), key.unwrap_or(certificate)))
            }
        };
        Ok(Self { verify, identity })
    }
}

/// What the TLS clients of a process share.
pub(crate) struct Tls {
    provider: Arc<CryptoProvider>,
    system_roots: OnceLock<Option<Arc<WebPkiServerVerifier>>>,
}

impl Default for Tls {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but SSH links it already")]
    fn default() -> Self {
        Self { provider: Arc::new(crypto::ring::default_provider()), system_roots: OnceLock::new() }
    }
}

impl Tls {
    /// It reads files.
    pub(super) fn config(&self, settings: &Settings, witness: Option<Witness>) -> Result<ClientConfig> {
        let trust = match &settings.verify {
            Verify::Nothing => Trust::Anyone,
            Verify::SystemRoots => {
                let load = || self.roots(&rustls_native_certs::load_native_certs().certs);
                Trust::Only { roots: self.system_roots.get_or_init(load).clone(), exact: Vec::new() }
            }
            Verify::File(path) => {
                let exact = certificates(path)?;
                Trust::Only { roots: self.roots(&exact), exact }
            }
        };
        let builder = ClientConfig::builder_with_provider(self.provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(Error::exception)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Verifier {
                provider: self.provider.clone(),
                trust,
                witness,
            }));
        let mut config = match &settings.identity {
            None => builder.with_no_client_auth(),
            Some((certificate, key_file)) => {
                let key =
                    PrivateKeyDer::from_pem_file(key_file).map_err(|error| unusable(key_file, error))?;
                builder.with_client_auth_cert(certificates(certificate)?, key).map_err(|error| {
                    Error::invocation(format!("cannot use {}: {error}", certificate.display()))
                })?
            }
        };
        // The default cache is sized for hundreds of servers, and each client has one.
        config.resumption = Resumption::in_memory_sessions(16);
        Ok(config)
    }

    fn roots(&self, certificates: &[CertificateDer<'static>]) -> Option<Arc<WebPkiServerVerifier>> {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(certificates.iter().cloned());
        WebPkiServerVerifier::builder_with_provider(Arc::new(store), self.provider.clone()).build().ok()
    }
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

/// A parser's own message may quote a line of a key.
fn unusable(path: &Path, error: rustls::pki_types::pem::Error) -> Error {
    let why = match error {
        rustls::pki_types::pem::Error::Io(error) => error.to_string(),
        _ => "it is not an unencrypted PEM file of the right kind".into(),
    };
    Error::invocation(format!("cannot use {}: {why}", path.display()))
}

#[derive(Debug)]
enum Trust {
    Anyone,
    /// `exact` lets a device's own self-signed certificate stand as its CA file, which path building refuses.
    Only {
        roots: Option<Arc<WebPkiServerVerifier>>,
        exact: Vec<CertificateDer<'static>>,
    },
}

#[derive(Debug)]
struct Verifier {
    provider: Arc<CryptoProvider>,
    trust: Trust,
    witness: Option<Witness>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let verified = match &self.trust {
            Trust::Anyone => Ok(ServerCertVerified::assertion()),
            Trust::Only { exact, .. } if exact.contains(certificate) => Ok(ServerCertVerified::assertion()),
            Trust::Only { roots: Some(roots), .. } => {
                roots.verify_server_cert(certificate, chain, name, ocsp, now)
            }
            Trust::Only { roots: None, .. } => Err(CertificateError::UnknownIssuer.into()),
        }?;
        if let Some(witness) = &self.witness {
            let fingerprint = format!("SHA256:{}", STANDARD_NO_PAD.encode(Sha256::digest(certificate)));
            witness.tell("tls", &fingerprint).map_err(|error| rustls::Error::General(error.message))?;
        }
        Ok(verified)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(
            message,
            certificate,
            signed,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(
            message,
            certificate,
            signed,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
