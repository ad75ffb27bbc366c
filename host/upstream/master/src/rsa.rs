//! The RSA operations of Salt's protocol. A private one takes milliseconds: see [`off_thread`].

use ::rsa::pkcs1::{DecodeRsaPrivateKey, DecodeRsaPublicKey, EncodeRsaPrivateKey, LineEnding};
use ::rsa::pkcs8::{DecodePrivateKey, DecodePublicKey, EncodePublicKey};
use ::rsa::traits::PublicKeyParts;
use ::rsa::{BoxedUint, hazmat};
use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha1::Sha1;
use sha2::{Digest as _, Sha224, Sha256, Sha384, Sha512};
use tokio::sync::Semaphore;

use crate::error::{Fault, Outcome};

/// The hashes that masters accept for OAEP and for signatures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Digest {
    Sha1,
    Sha224,
}

impl Digest {
    pub fn parse(scheme: &str, name: &str) -> Option<Self> {
        [Self::Sha1, Self::Sha224].into_iter().find(|digest| digest.name(scheme).eq_ignore_ascii_case(name))
    }

    pub fn name(self, scheme: &str) -> String {
        [scheme, if self == Self::Sha1 { "-SHA1" } else { "-SHA224" }].concat()
    }
}

/// Runs RSA or file work where it cannot hold up other devices.
pub(crate) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Outcome<T> + Send + 'static,
) -> Outcome<T> {
    // Unbounded, a fleet that starts would spawn hundreds of threads.
    static THREADS: Semaphore = Semaphore::const_new(3);
    let _turn = THREADS.acquire().await;
    tokio::task::spawn_blocking(work).await.map_err(|error| Fault::Away(error.to_string()))?
}

/// The DER inside a PEM file, however its lines were wrapped, ended or indented.
fn der(pem: &str) -> Result<Vec<u8>> {
    ensure!(!pem.contains("ENCRYPTED"), "the key is protected by a passphrase");
    let body = pem.split("-----").nth(2).context("it is not a PEM file")?;
    STANDARD.decode(body.split_whitespace().collect::<String>()).context("it is not a PEM file")
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct PublicKey(::rsa::PublicKey);

impl PublicKey {
    pub fn parse(pem: &str) -> Result<Self> {
        let der = der(pem)?;
        let key =
            ::rsa::PublicKey::from_public_key_der(&der).or_else(|_| ::rsa::PublicKey::from_pkcs1_der(&der));
        key.ok().map(Self).context("it is not an RSA public key")
    }

    pub fn verifies(&self, digest: Digest, message: &[u8], signature: &[u8]) -> bool {
        match digest {
            Digest::Sha1 => self.0.pkcs1v15_verify::<Sha1>(message, signature).is_ok(),
            Digest::Sha224 => self.0.pkcs1v15_verify::<Sha224>(message, signature).is_ok(),
        }
    }

    pub fn verifies_x931(&self, message: &[u8], signature: &[u8]) -> bool {
        let key = &self.0;
        let check = || {
            let expected = x931_block(key, message)?;
            let signature = BoxedUint::from_be_slice(signature, key.n_bits_precision()).ok()?;
            if signature >= *key.n().as_ref() {
                return None;
            }
            let found = hazmat::rsa_encrypt(key, &signature).ok()?;
            Some(found == expected || key.n().wrapping_sub(&found) == expected)
        };
        check() == Some(true)
    }
}

fn x931_block(key: &::rsa::PublicKey, message: &[u8]) -> Option<BoxedUint> {
    let filler = vec![0xBB; key.size().checked_sub(message.len() + 3)?];
    let block = [&[0x6B], &filler[..], &[0xBA], message, &[0xCC]].concat();
    BoxedUint::from_be_slice(&block, key.n_bits_precision()).ok()
}

/// A proxy's own key.
pub(crate) struct KeyPair {
    key: ::rsa::PrivateKey,
    /// The only form of the public key that a master recognises.
    pub public_pem: String,
    /// Proves this key in every request and never expires, so it is a secret.
    pub token: Vec<u8>,
}

impl KeyPair {
    /// A new private key, as `minion.pem` holds it.
    pub fn generate(bits: usize) -> Result<String> {
        let key = ::rsa::PrivateKey::new(&mut rand::rng(), bits)?;
        Ok(key.to_pkcs1_pem(LineEnding::LF)?.to_string())
    }

    pub fn parse(pem: &str) -> Result<Self> {
        let der = der(pem)?;
        let key =
            ::rsa::PrivateKey::from_pkcs1_der(&der).or_else(|_| ::rsa::PrivateKey::from_pkcs8_der(&der));
        let key = key.ok().context("it is not an RSA private key")?;
        let public = key.as_public_key();
        let block = x931_block(public, b"salt").context("the key is too short")?;
        let signature = hazmat::rsa_decrypt_and_check(&key, Some(&mut rand::rng()), &block)?;
        let token = key.n().wrapping_sub(&signature).min(signature).to_be_bytes();
        Ok(Self {
            public_pem: public.to_public_key_pem(LineEnding::LF)?,
            token: token[token.len() - key.size()..].to_vec(),
            key,
        })
    }

    pub fn decrypt(&self, digest: Digest, ciphertext: &[u8]) -> Option<Vec<u8>> {
        let rng = &mut rand::rng();
        match digest {
            Digest::Sha1 => self.key.oaep_decrypt_with_rng::<Sha1, _>(rng, ciphertext).ok(),
            Digest::Sha224 => self.key.oaep_decrypt_with_rng::<Sha224, _>(rng, ciphertext).ok(),
        }
    }

    pub fn sign(&self, digest: Digest, message: &[u8]) -> Option<Vec<u8>> {
        let rng = &mut rand::rng();
        match digest {
            Digest::Sha1 => self.key.pkcs1v15_sign_with_rng::<Sha1, _>(rng, message).ok(),
            Digest::Sha224 => self.key.pkcs1v15_sign_with_rng::<Sha224, _>(rng, message).ok(),
        }
    }
}

/// Hashes with one of Salt's `hash_type` names.
pub(crate) fn hash(hash_type: &str, data: &[u8]) -> Option<Vec<u8>> {
    Some(match hash_type.to_ascii_lowercase().as_str() {
        "md5" => md5::Md5::digest(data).to_vec(),
        "sha1" => Sha1::digest(data).to_vec(),
        "sha224" => Sha224::digest(data).to_vec(),
        "sha256" => Sha256::digest(data).to_vec(),
        "sha384" => Sha384::digest(data).to_vec(),
        "sha512" => Sha512::digest(data).to_vec(),
        _ => return None,
    })
}

/// The value of `master_finger`.
#[derive(Clone, Debug)]
pub(crate) struct Fingerprint {
    hash_type: String,
    expected: Vec<u8>,
}

impl Fingerprint {
    pub fn parse(text: &str, hash_type: &str) -> Result<Self> {
        let size = hash(hash_type, b"").with_context(|| format!("'hash_type' {hash_type} is unknown"))?.len();
        match hex::decode(text.replace(':', "")) {
            Ok(expected) if expected.len() == size => Ok(Self { hash_type: hash_type.to_owned(), expected }),
            _ => bail!(
                "'master_finger' must be {size} pairs of hex digits ({hash_type}), as salt-key -F prints"
            ),
        }
    }

    /// On a mismatch, gives the key's own fingerprint.
    pub fn check(&self, pem: &str) -> Result<(), String> {
        let lines: Vec<_> = pem.trim().lines().map(|line| format!("{}\n", line.trim())).collect();
        let whole = lines.concat();
        let body = lines.get(1..lines.len().saturating_sub(1)).unwrap_or_default().concat();
        // Salt 3006 and 3007 print the hash of the base64 lines, 3008 that of the whole file.
        let prints = [&body, &whole, whole.trim_end()]
            .map(|text: &str| hash(&self.hash_type, text.as_bytes()).unwrap_or_default());
        if prints.contains(&self.expected) {
            return Ok(());
        }
        Err(prints[0].iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(":"))
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use std::sync::LazyLock;

    use super::*;

    pub static PEM: LazyLock<String> = LazyLock::new(|| KeyPair::generate(2048).unwrap());

    #[test]
    fn a_token_that_salt_accepts_verifies() {
        let n = "zcldo4s6k4Tb3dhgZ9XqDIqcZmn9YeOmxuvF2W+r+uFanICSU0g9b9Uq4iYCayvKxlYC/LjZvvDBQy6BXltN28TvuKrBc8bT\
                 RH/7BbkdY1BTq24toRuyw9OTbUZ4a5sHI9Wx9LyQEQ1UPYdU+m99x+ix8lkcaq3PCJ332hu5+Ok=";
        let token = "S/tlvF9A1JfX+K8riQvn+e0fhuAZ0AliaSpky1T9kZMMGqk51qI10Uto4wW9dDkf59eH3ZlNqu9I5uOC4P67G3G1tEEb\
                     fqWtiIP2CscjwyggkWFXd9QNVRLe9qfuGRrAzm6Pq07p46Ye2NQxbT2mSvg/n+5jSuvXUSSD7j9pDlY=";
        let n = BoxedUint::from_be_slice(&STANDARD.decode(n).unwrap(), 1024).unwrap();
        let key = PublicKey(::rsa::PublicKey::new_unchecked(n, 65_537u32.into()));
        let token = STANDARD.decode(token).unwrap();
        assert!(key.verifies_x931(b"salt", &token));
        assert!(!key.verifies_x931(b"malt", &token));
        assert!(!key.verifies_x931(b"salt", &[0xff; 300]));
    }

    #[test]
    fn a_key_file_saved_on_windows_is_the_same_key() {
        let pair = KeyPair::parse(&format!("\u{feff}{}\r\n", PEM.replace('\n', "\r\n"))).unwrap();
        let public = PublicKey::parse(&pair.public_pem).unwrap();
        assert_eq!(pair.token, KeyPair::parse(&PEM).unwrap().token);
        assert!(public.verifies_x931(b"salt", &pair.token));
        let signature = pair.sign(Digest::Sha224, b"job").unwrap();
        assert!(public.verifies(Digest::Sha224, b"job", &signature));
        assert!(!public.verifies(Digest::Sha1, b"job", &signature));
    }
}
