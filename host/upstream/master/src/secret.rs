//! Salt's symmetric box, the "Crypticle": AES-192-CBC, then HMAC-SHA256.

use aes::Aes192;
use aes::cipher::block_padding::Pkcs7;
use aes::cipher::{BlockModeDecrypt, BlockModeEncrypt, KeyIvInit};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

const PREFIX: &[u8] = b"pickle::";
const BLOCK: usize = 16;
const TAG: usize = 32;

#[derive(Clone)]
pub(crate) struct Secret {
    cipher: [u8; 24],
    mac: Hmac<Sha256>,
}

impl Secret {
    /// Reads a key string: 56 bytes in base64.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let bytes = STANDARD.decode(text.trim_ascii()).ok().filter(|bytes| bytes.len() == 24 + TAG)?;
        let (cipher, mac) = bytes.split_first_chunk()?;
        Some(Self { cipher: *cipher, mac: Hmac::new_from_slice(mac).ok()? })
    }

    /// Boxes the parts, joined.
    pub fn seal(&self, parts: &[&[u8]]) -> Vec<u8> {
        self.seal_with(rand::random(), parts)
    }

    fn seal_with(&self, iv: [u8; BLOCK], parts: &[&[u8]]) -> Vec<u8> {
        let length = PREFIX.len() + parts.iter().map(|part| part.len()).sum::<usize>();
        let padded = (length / BLOCK + 1) * BLOCK;
        let mut out = Vec::with_capacity(BLOCK + padded + TAG);
        out.extend_from_slice(&iv);
        out.extend_from_slice(PREFIX);
        for part in parts {
            out.extend_from_slice(part);
        }
        out.resize(BLOCK + padded, 0);
        cbc::Encryptor::<Aes192>::new(&self.cipher.into(), &iv.into())
            .encrypt_padded::<Pkcs7>(&mut out[BLOCK..], length)
            .expect("the buffer has room for the padding");
        let tag = self.mac.clone().chain_update(&out).finalize().into_bytes();
        out.extend_from_slice(&tag);
        out
    }

    /// The contents, if this key made the box and it starts with `nonce`, which is empty outside replies.
    pub fn open(&self, sealed: &[u8], nonce: &[u8]) -> Option<Vec<u8>> {
        let (signed, tag) = sealed.split_last_chunk::<TAG>()?;
        self.mac.clone().chain_update(signed).verify_slice(tag).ok()?;
        let (iv, ciphertext) = signed.split_first_chunk::<BLOCK>()?;
        let mut plain = cbc::Decryptor::<Aes192>::new(&self.cipher.into(), iv.into())
            .decrypt_padded_vec::<Pkcs7>(ciphertext)
            .ok()?;
        plain.strip_prefix(PREFIX)?.strip_prefix(nonce)?;
        plain.drain(..PREFIX.len() + nonce.len());
        Some(plain)
    }
}

/// 32 hex characters that tie a reply to its request.
pub(crate) fn nonce() -> String {
    format!("{:032x}", rand::random::<u128>())
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub const KEY: &[u8] = b"AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8gISIjJCUmJygpKissLS4vMDEyMzQ1Njc=";

    #[test]
    fn a_box_is_the_one_salt_accepts() {
        let sealed = Secret::parse(KEY).unwrap().seal_with([0; BLOCK], &[b"\x81\xa1a", b"\x01"]);
        assert_eq!(
            hex::encode(sealed),
            "000000000000000000000000000000003022078b3f845122a2dc322ce723eb99\
             6f924acbbfa669a898ac3a80591e006f96fd6df811c5aca4bb7c04507c4f217e"
        );
    }

    #[test]
    fn a_reply_opens_only_whole_and_with_its_nonce() {
        let secret = Secret::parse(KEY).unwrap();
        let sealed = hex::decode(
            "00000000000000000000000000000000b487eac3ff798770c61dcb05ecf5f93392f2c2d61c1c3ce7c95e59320682e682\
             0e83940e6bbbd330b3b405170af153f63e3a04c6f4b54f17467ee2d1ac3e27368bff0e7214039c1c66284ed228b4c04c",
        )
        .unwrap();
        assert_eq!(secret.open(&sealed, &[b'0'; 32]).unwrap(), b"\xc0");
        assert!(secret.open(&sealed, &[b'1'; 32]).is_none());
        for index in 0..sealed.len() {
            let mut changed = sealed.clone();
            changed[index] ^= 1;
            assert!(secret.open(&changed, b"").is_none());
            assert!(secret.open(&sealed[..index], b"").is_none());
        }
    }

    #[test]
    fn every_length_survives_a_round_trip() {
        let secret = Secret::parse(KEY).unwrap();
        for length in 0..50 {
            let plain = vec![7; length];
            assert_eq!(secret.open(&secret.seal(&[&plain]), b"").unwrap(), plain);
        }
    }
}
