//! Detached SSH signatures of plugins: the format of `ssh-keygen -Y sign`.

use anyhow::{Context, Result, anyhow, bail, ensure};
use proxyhost_options as opt;
use proxyhost_types::Map;
use ssh_key::{HashAlg, LineEnding, PrivateKey, PublicKey, SshSig};

/// Keeps a signature that was made for another purpose from counting here.
pub const NAMESPACE: &str = "proxyhost-plugin";
const SETTING: &str = opt::PLUGIN_TRUSTED_KEYS.key();

/// The keys whose plugins may load. Without the setting, any plugin may; with an empty list, none.
pub struct Trust(Option<Vec<PublicKey>>);

impl Trust {
    pub fn from_config(opts: &Map) -> Result<Self> {
        let Some(entries) = opt::PLUGIN_TRUSTED_KEYS.read(opts)? else {
            return Ok(Self(None));
        };
        let mut keys = Vec::new();
        for (index, entry) in entries.iter().enumerate() {
            keys.extend(read_keys(entry.trim()).with_context(|| format!("{SETTING}, entry {}", index + 1))?);
        }
        Ok(Self(Some(keys)))
    }

    pub fn check(&self, plugin: &[u8], signature: Option<&[u8]>) -> Result<()> {
        let Some(keys) = &self.0 else { return Ok(()) };
        let Some(signature) = signature else {
            bail!(
                "it has no .sig file beside it, and {SETTING} is set; sign it with `proxyhost plugin sign`"
            );
        };
        let signer = signer(plugin, signature)?;
        ensure!(
            keys.iter().any(|key| key.key_data() == signer.key_data()),
            "it is signed by the key {}, which is not in {SETTING}",
            signer.fingerprint(HashAlg::Sha256)
        );
        Ok(())
    }
}

/// The text of a `.sig` file for these bytes.
pub fn sign(plugin: &[u8], key: &PrivateKey) -> Result<String> {
    Ok(key.sign(NAMESPACE, HashAlg::Sha512, plugin)?.to_pem(LineEnding::LF)?)
}

/// The key that signed exactly these bytes.
pub fn signer(plugin: &[u8], signature: &[u8]) -> Result<PublicKey> {
    let text = proxyhost_encoding::decode(signature).context("its .sig file is not an SSH signature")?;
    let signature = SshSig::from_pem(text.trim().replace('\r', ""))
        .map_err(|_| anyhow!("its .sig file is not an SSH signature"))?;
    let namespace = signature.namespace();
    ensure!(namespace == NAMESPACE, "its signature is for the namespace {namespace:?}, not {NAMESPACE:?}");
    let key = PublicKey::from(signature.public_key().clone());
    key.verify(NAMESPACE, plugin, &signature)
        .map_err(|_| anyhow!("its signature does not match: it has changed since it was signed"))?;
    Ok(key)
}

/// An entry is a public key, or the path of a file with one on each line. It is never quoted back if it may be
/// a private key that was pasted by mistake.
fn read_keys(entry: &str) -> Result<Vec<PublicKey>> {
    if ["ssh-", "ecdsa-", "sk-", "-----"].iter().any(|start| entry.starts_with(start)) && entry.contains(' ')
    {
        return parse_keys(entry);
    }
    let unreadable = || format!("cannot read the key file {entry}");
    let bytes = std::fs::read(entry).with_context(unreadable)?;
    let text = proxyhost_encoding::decode(&bytes).with_context(unreadable)?;
    parse_keys(&text).with_context(|| entry.to_owned())
}

fn parse_keys(text: &str) -> Result<Vec<PublicKey>> {
    let lines = text.lines().map(str::trim).enumerate();
    let parse = |(index, line)| {
        PublicKey::from_openssh(line).map_err(|_| anyhow!("line {} is not an OpenSSH public key", index + 1))
    };
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).map(parse).collect()
}
