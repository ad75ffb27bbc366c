//! What russh asks during a connection: whether to trust the server's key, and to accept its channels.

use std::sync::{Arc, OnceLock};

use proxyhost_types::{Error, Result};
use russh::client;
use russh::keys::{HashAlg, PublicKeyOrCertificate};

use super::failure::failure;
use super::settings::Settings;
use crate::endpoint::printable;
use crate::{Network, Witness, blocking};

pub(super) type Handle = client::Handle<Verifier>;

#[derive(Debug)]
pub(super) struct Failure(pub Error);

impl From<russh::Error> for Failure {
    fn from(error: russh::Error) -> Self {
        Self(failure(error))
    }
}

#[derive(Clone)]
pub(super) struct Verifier {
    pub network: Arc<Network>,
    pub settings: Arc<Settings>,
    pub witness: Option<Witness>,
    /// Gets the server's line of identification.
    pub software: Arc<OnceLock<String>>,
}

/// russh accepts the channels that a server opens, and each costs memory. Dropping the reply refuses one.
macro_rules! refuse_channels {
    ($($method:ident($($detail:ty),*);)*) => {$(
        async fn $method(
            &mut self,
            _: russh::Channel<client::Msg>,
            $(_: $detail,)*
            _: client::ChannelOpenHandle,
            _: &mut client::Session,
        ) -> Result<(), Failure> {
            Ok(())
        }
    )*};
}

impl client::Handler for Verifier {
    type Error = Failure;

    refuse_channels! {
        server_channel_open_session();
        server_channel_open_agent_forward();
        server_channel_open_x11(&str, u32);
        server_channel_open_direct_tcpip(&str, u32, &str, u32);
        server_channel_open_forwarded_tcpip(&str, u32, &str, u32);
        server_channel_open_direct_streamlocal(&str);
        server_channel_open_forwarded_streamlocal(&str);
    }

    async fn kex_done(
        &mut self,
        _: Option<&[u8]>,
        _: &russh::Names,
        session: &mut client::Session,
    ) -> Result<(), Failure> {
        self.software.get_or_init(|| printable(&String::from_utf8_lossy(session.remote_sshid())));
        Ok(())
    }

    async fn check_server_key(&mut self, offered: &PublicKeyOrCertificate) -> Result<bool, Failure> {
        let PublicKeyOrCertificate::PublicKey { key, .. } = offered else { return Ok(false) };
        let (Self { network, settings, .. }, key) = (self.clone(), key.clone());
        let fingerprint = key.fingerprint(HashAlg::Sha256).to_string();
        let verify = move || network.ssh.known_hosts.verify(&settings.address, &settings.trust, &key);
        blocking(self.settings.address.to_string(), verify).await.map_err(Failure)?;
        if let (Some(witness), Some(protocol)) = (&self.witness, self.settings.witnessed_as) {
            witness.tell(protocol, &fingerprint).map_err(Failure)?;
        }
        Ok(true)
    }
}
