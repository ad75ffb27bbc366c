//! TLS 1.2 and 1.3 with sound algorithms, through rustls.

use std::io;
use std::sync::{Arc, OnceLock};

use proxyhost_types::{Error, Result};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{Resumption, WebPkiServerVerifier};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::{Handshake, Settings, Verify, cannot_use, certificates, private_key, untrusted};
use crate::endpoint::printable;

/// What the clients of a process share.
pub(super) struct Shared {
    provider: Arc<CryptoProvider>,
    system_roots: OnceLock<Option<Arc<WebPkiServerVerifier>>>,
}

impl Default for Shared {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but SSH links it already")]
    fn default() -> Self {
        Self { provider: Arc::new(crypto::ring::default_provider()), system_roots: OnceLock::new() }
    }
}

impl Shared {
    /// It reads files.
    pub fn client(&self, settings: &Settings) -> Result<Client> {
        let trust = match &settings.verify {
            // The key of a first use is judged after the handshake has proved that the server holds it.
            Verify::Nothing | Verify::FirstUse => Trust::Anyone,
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
            .with_custom_certificate_verifier(Arc::new(Verifier { provider: self.provider.clone(), trust }));
        let mut config = match &settings.identity {
            None => builder.with_no_client_auth(),
            Some((chain, key)) => builder
                .with_client_auth_cert(certificates(chain)?, private_key(key)?)
                .map_err(|error| cannot_use(chain, error))?,
        };
        // The default cache is sized for hundreds of servers, and each client has one.
        config.resumption = Resumption::in_memory_sessions(16);
        let remedy =
            if settings.legacy { "old TLS needs OpenSSL 3, on Unix" } else { "set legacy_algorithms: true" };
        Ok(Client { connector: Arc::new(config).into(), remedy })
    }

    fn roots(&self, certificates: &[CertificateDer<'static>]) -> Option<Arc<WebPkiServerVerifier>> {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(certificates.iter().cloned());
        WebPkiServerVerifier::builder_with_provider(Arc::new(store), self.provider.clone()).build().ok()
    }
}

pub(super) struct Client {
    connector: TlsConnector,
    /// For a device that has only old TLS.
    remedy: &'static str,
}

impl Client {
    pub async fn shake_hands(&self, host: &str, socket: TcpStream) -> Result<Handshake> {
        let name = ServerName::try_from(host.to_owned()).map_err(Error::invocation)?;
        let stream = self.connector.connect(name, socket).await.map_err(|error| self.failure(&error))?;
        let shown = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
        let shown = shown.ok_or_else(|| Error::auth("the server shows no certificate"))?;
        let key = ParsedCertificate::try_from(shown).map_err(Error::auth)?.subject_public_key_info().to_vec();
        Ok(Handshake { certificate: shown.to_vec(), key, stream: Box::new(stream) })
    }

    /// An old server may just hang up on what it does not know, so any failure may be that.
    fn failure(&self, error: &io::Error) -> Error {
        use CertificateError::{BadEncoding, BadSignature, Other};
        let cause = printable(&error.to_string());
        let hint = format!("; if the device has only old TLS, {}", self.remedy);
        match error.get_ref().and_then(|inner| inner.downcast_ref()) {
            // A key of 1,024 bits and a certificate of version 1 end up among these.
            Some(rustls::Error::InvalidCertificate(BadEncoding | BadSignature | Other(_))) => {
                Error::auth(untrusted(&cause).message + &hint)
            }
            Some(rustls::Error::InvalidCertificate(_)) => untrusted(&cause),
            _ => Error::disconnected(format!("cannot connect: {cause}{hint}")),
        }
    }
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
        match &self.trust {
            Trust::Anyone => Ok(ServerCertVerified::assertion()),
            Trust::Only { exact, .. } if exact.contains(certificate) => Ok(ServerCertVerified::assertion()),
            Trust::Only { roots: Some(roots), .. } => {
                roots.verify_server_cert(certificate, chain, name, ocsp, now)
            }
            Trust::Only { roots: None, .. } => Err(CertificateError::UnknownIssuer.into()),
        }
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
