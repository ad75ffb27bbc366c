//! Private keys, decrypted once for all the devices that share them.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use proxyhost_types::{Error, Result};
use russh::keys::{self, Certificate, PrivateKey};

#[derive(Clone)]
pub(super) struct Identity {
    pub key: Arc<PrivateKey>,
    /// From `KEY-cert.pub`, where OpenSSH looks for it too.
    pub certificate: Option<Box<Certificate>>,
}

#[derive(Default)]
pub(super) struct Keys(Mutex<HashMap<(PathBuf, Option<String>), Decoded>>);

struct Decoded {
    text: String,
    /// A failure is kept too: finding out that a passphrase is wrong is slow by design.
    key: Result<Arc<PrivateKey>>,
}

impl Keys {
    /// The file is read each time, so a replaced key is used from the next login on.
    pub fn load(&self, path: &Path, passphrase: Option<&str>) -> Result<Identity> {
        let unusable = |why| Error::invocation(format!("cannot use the key file {}: {why}", path.display()));
        let bytes = fs::read(path).map_err(|error| unusable(error.to_string()))?;
        let text = proxyhost_encoding::decode(&bytes).map_err(|error| unusable(error.to_string()))?;
        let mut all = self.0.lock();
        let id = (path.to_owned(), passphrase.map(String::from));
        let key = match all.get(&id).filter(|decoded| decoded.text == text) {
            Some(decoded) => decoded.key.clone(),
            None => {
                let key = decode(&text, passphrase).map(Arc::new).map_err(unusable);
                all.insert(id, Decoded { text, key: key.clone() });
                key
            }
        }?;
        drop(all);
        let certificate = keys::load_openssh_certificate(format!("{}-cert.pub", path.display())).ok();
        Ok(Identity { key, certificate: certificate.map(Box::new) })
    }

    /// The usable keys among those that `ssh` tries when it is given none.
    pub fn defaults(&self, passphrase: Option<&str>) -> Vec<Identity> {
        let paths =
            ["~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"].map(crate::endpoint::expand_home);
        paths.iter().filter_map(|path| self.load(path, passphrase).ok()).collect()
    }
}

fn decode(text: &str, passphrase: Option<&str>) -> Result<PrivateKey, String> {
    let encrypted = match keys::decode_secret_key(text, None) {
        Ok(key) => return Ok(key),
        Err(error) => matches!(error, keys::Error::KeyIsEncrypted) || text.contains("ENCRYPTED"),
    };
    match passphrase {
        _ if !encrypted => Err("it is not a private key of a supported type".into()),
        None => Err("it is encrypted; set priv_passwd".into()),
        Some(_) => keys::decode_secret_key(text, passphrase)
            .map_err(|_| "the passphrase is wrong, or its cipher is not supported".into()),
    }
}
