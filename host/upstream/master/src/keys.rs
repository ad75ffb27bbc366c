//! Salt's key files in `pki_dir`, and the decision to trust a master. Everything here blocks.

use std::collections::HashMap;
use std::fs::DirBuilder;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::{Arc, Weak};

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use proxyhost_os::fs::{DirBuilderExt, set_mode};
use tempfile::NamedTempFile;

use crate::options::Options;
use crate::rsa::{KeyPair, PublicKey};

const PIN: &str = "minion_master.pub";

/// Ids that start together take turns, and so wait for one new key.
pub(crate) type SharedKeys = Arc<tokio::sync::Mutex<KeyStore>>;

/// Loads each distinct key once, however many ids and folders hold it.
#[derive(Default)]
pub(crate) struct KeyStore(HashMap<Vec<u8>, Weak<KeyPair>>);

impl KeyStore {
    /// The key in `dir`, which is made if there is none.
    pub fn load(&mut self, dir: &Path, bits: usize) -> Result<Arc<KeyPair>> {
        let path = dir.join("minion.pem");
        let pem = match read(&path)? {
            Some(pem) => pem,
            None => {
                tracing::info!("Generating a key pair in {}", dir.display());
                write(&path, &KeyPair::generate(bits)?, 0o400, false)?;
                // Another proxy on this machine may have been first.
                read(&path)?.with_context(|| format!("{} has gone again", path.display()))?
            }
        };
        let digest = crate::rsa::hash("sha256", pem.as_bytes()).unwrap_or_default();
        let pair = match self.0.get(&digest).and_then(Weak::upgrade) {
            Some(pair) => pair,
            None => Arc::new(KeyPair::parse(&pem).with_context(|| format!("cannot use {}", path.display()))?),
        };
        self.0.insert(digest, Arc::downgrade(&pair));
        // Only salt-proxy reads this file, so a folder that cannot be written is no reason to stop.
        let public = dir.join("minion.pub");
        if !public.exists()
            && let Err(error) = write(&public, &pair.public_pem, 0o644, false)
        {
            tracing::warn!("{error:#}");
        }
        Ok(pair)
    }
}

fn read(path: &Path) -> Result<Option<String>> {
    const MAX_BYTES: u64 = 1 << 20;
    match proxyhost_os::fs::read_saved(path, MAX_BYTES)
        .and_then(|bytes| Ok(proxyhost_encoding::decode(&bytes)?))
    {
        Ok(text) => Ok(Some(text)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

/// The file appears whole or not at all.
fn write(path: &Path, text: &str, mode: u32, replace: bool) -> Result<()> {
    let attempt = || -> io::Result<()> {
        let dir = path.parent().unwrap_or(path);
        DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
        let mut file = NamedTempFile::new_in(dir)?;
        file.write_all(text.as_bytes())?;
        set_mode(file.path(), mode)?;
        file.as_file().sync_all()?;
        let persisted = if replace { file.persist(path) } else { file.persist_noclobber(path) };
        match persisted {
            Err(failed) if failed.error.kind() != ErrorKind::AlreadyExists => Err(failed.error),
            _ => Ok(()),
        }
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

fn public_key(path: &Path) -> Result<Option<PublicKey>> {
    let parse =
        |pem: String| PublicKey::parse(&pem).with_context(|| format!("cannot use {}", path.display()));
    read(path)?.map(parse).transpose()
}

/// The master key that `dir` has pinned.
pub(crate) fn pinned(dir: &Path) -> Result<Option<PublicKey>> {
    public_key(&dir.join(PIN))
}

pub(crate) fn changed_key(dir: &Path) -> String {
    format!(
        "The master key has changed, the salt master could have been subverted; \
         if the change is expected, remove {}",
        dir.join(PIN).display()
    )
}

/// Decides whether `key`, which a master has proved that it holds, is the right one, and pins it.
///
/// The host's own `pki_dir` has a say beside the id's: one id's sign-in opens jobs for all, so a new id
/// with no pin must not let in a master that the others would refuse.
pub(crate) fn trust(
    options: &Options,
    dir: &Path,
    pem: &str,
    key: &PublicKey,
    voucher: Option<&[u8]>,
) -> Result<()> {
    if let Some(Err(found)) = options.finger.as_ref().map(|finger| finger.check(pem)) {
        bail!("the master's key has the fingerprint {found}, which does not match master_finger");
    }
    let dirs = if dir == options.pki_dir { &[dir][..] } else { &[dir, &options.pki_dir] };
    if let Some(name) = &options.sign_key_name {
        let paths: Vec<_> = dirs.iter().map(|dir| dir.join(format!("{name}.pub"))).collect();
        let path = paths.iter().find(|path| path.exists()).unwrap_or(&paths[0]);
        let signer = public_key(path)?.with_context(|| {
            format!("verify_master_pubkey_sign needs {}; copy it from the master", path.display())
        })?;
        let voucher = voucher
            .context("verify_master_pubkey_sign is on, but the master does not have master_sign_pubkey on")?;
        let voucher: Vec<_> = voucher.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
        let signature = STANDARD.decode(voucher).unwrap_or_default();
        ensure!(
            signer.verifies(options.signing, pem.as_bytes(), &signature),
            "the master's key is not signed by {}",
            path.display()
        );
    }
    let mut stale = Vec::new();
    for dir in dirs {
        match pinned(dir)? {
            Some(pin) if pin == *key => {}
            Some(_) if options.sign_key_name.is_none() => bail!(changed_key(dir)),
            _ => stale.push(dir),
        }
    }
    for dir in stale {
        write(&dir.join(PIN), pem, 0o644, options.sign_key_name.is_some())?;
        // Two masters can answer a first sign-in at once, and only one gets the pin.
        ensure!(options.sign_key_name.is_some() || pinned(dir)?.as_ref() == Some(key), changed_key(dir));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use proxyhost_types::map;

    use super::*;
    use crate::options::tests::options;
    use crate::rsa::tests::PEM;

    #[test]
    fn a_new_key_is_private_and_is_found_again() {
        let dir = tempfile::tempdir().unwrap();
        let pki = dir.path().join("pki/proxy");
        let first = KeyStore::default().load(&pki, 2048).unwrap();
        assert_eq!(KeyStore::default().load(&pki, 2048).unwrap().public_pem, first.public_pem);
        assert_eq!(fs::metadata(pki.join("minion.pem")).unwrap().permissions().mode() & 0o777, 0o400);
        assert_eq!(fs::read_to_string(pki.join("minion.pub")).unwrap(), first.public_pem);
        assert_eq!(fs::read_dir(&pki).unwrap().count(), 2);
    }

    #[test]
    fn a_damaged_key_is_named_and_left_alone() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("minion.pem");
        fs::write(&path, &PEM[..500]).unwrap();
        let error = KeyStore::default().load(dir.path(), 2048).err().unwrap();
        assert_eq!(error.to_string(), format!("cannot use {}", path.display()));
        assert_eq!(fs::read_to_string(path).unwrap(), PEM[..500]);
    }

    #[test]
    fn a_new_id_cannot_let_in_another_master() {
        let dir = tempfile::tempdir().unwrap();
        let options = options(dir.path(), map! {}).unwrap();
        let offer = |private: &str, id: &str| {
            let pem = KeyPair::parse(private).unwrap().public_pem;
            trust(&options, &dir.path().join(id), &pem, &PublicKey::parse(&pem).unwrap(), None)
        };
        offer(&PEM, "old").unwrap();
        let error = offer(&KeyPair::generate(2048).unwrap(), "new").unwrap_err();
        assert_eq!(error.to_string(), changed_key(dir.path()));
        assert!(!dir.path().join("new").exists());
    }
}
