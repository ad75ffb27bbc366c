//! `proxyhost plugin sign`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use proxyhost_wasm::trust;
use ssh_key::{HashAlg, PrivateKey};

use super::{read, replace, say, signature_path};

const PASSPHRASE: &str = "PROXYHOST_SIGN_PASSPHRASE";

pub fn run(key_file: &Path, files: &[PathBuf]) -> Result<()> {
    let key = read_key(key_file)?;
    for file in files {
        let signature = trust::sign(&read(file)?, &key).with_context(|| {
            format!("cannot sign with this {} key; `ssh-keygen -Y sign` may be able to", key.algorithm())
        })?;
        let path = signature_path(file);
        replace(&path, signature.as_bytes())?;
        say(format!("{}: signed by {}", path.display(), key.fingerprint(HashAlg::Sha256)));
    }
    Ok(())
}

fn read_key(path: &Path) -> Result<PrivateKey> {
    let name = path.display();
    let key = PrivateKey::from_openssh(read(path)?)
        .map_err(|_| anyhow!("{name} is not an OpenSSH private key; `ssh-keygen -t ed25519` makes one"))?;
    if !key.is_encrypted() {
        return Ok(key);
    }
    let passphrase = std::env::var(PASSPHRASE)
        .or_else(|_| rpassword::prompt_password(format!("Passphrase for {name}: ")))
        .map_err(|_| anyhow!("{name} has a passphrase: run this in a terminal, or set {PASSPHRASE}"))?;
    key.decrypt(passphrase).map_err(|_| anyhow!("{name}: wrong passphrase"))
}
