//! The keys of SNMPv3: RFC 3414, with AES from RFC 3826 and SHA-2 from RFC 7860.

use aes::cipher::KeyIvInit;
use hmac::{Hmac, KeyInit, Mac};
use proxyhost_types::{Error, Result};
use sha1::Digest;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Hash {
    Md5,
    Sha1,
    Sha224,
    Sha256,
    Sha384,
    Sha512,
}

macro_rules! with_hash {
    ($hash:expr, $alias:ident => $work:expr) => {
        with_hash!($hash, $alias, $work, Md5 md5, Sha1 sha1, Sha224 sha2, Sha256 sha2, Sha384 sha2, Sha512 sha2)
    };
    ($hash:expr, $alias:ident, $work:expr, $($case:ident $library:ident),*) => {
        match $hash {
            $(Hash::$case => {
                type $alias = $library::$case;
                $work
            })*
        }
    };
}

fn squeezed(name: &str) -> String {
    name.trim().to_ascii_uppercase().replace(['-', '_'], "")
}

impl Hash {
    pub fn named(name: &str) -> Result<Self> {
        Ok(match squeezed(name).as_str() {
            "MD5" => Self::Md5,
            "SHA" | "SHA1" => Self::Sha1,
            "SHA224" => Self::Sha224,
            "SHA256" => Self::Sha256,
            "SHA384" => Self::Sha384,
            "SHA512" => Self::Sha512,
            _ => {
                return Err(Error::invocation(
                    "auth_protocol must be MD5, SHA, or SHA-224, -256, -384 or -512",
                ));
            }
        })
    }

    fn digest(self, data: &[u8]) -> Vec<u8> {
        with_hash!(self, H => H::digest(data).to_vec())
    }

    pub fn tag_size(self) -> usize {
        match self {
            Self::Md5 | Self::Sha1 => 12,
            Self::Sha224 => 16,
            Self::Sha256 => 24,
            Self::Sha384 => 32,
            Self::Sha512 => 48,
        }
    }

    pub fn sign(self, key: &[u8], message: &[u8]) -> Result<Vec<u8>> {
        with_hash!(self, H => {
            let mac = Hmac::<H>::new_from_slice(key).map_err(Error::exception)?.chain_update(message);
            Ok(mac.finalize().into_bytes()[..self.tag_size()].to_vec())
        })
    }

    pub fn verify(self, key: &[u8], message: &[u8], tag: &[u8]) -> bool {
        tag.len() == self.tag_size()
            && with_hash!(self, H => Hmac::<H>::new_from_slice(key)
                .is_ok_and(|mac| mac.chain_update(message).verify_truncated_left(tag).is_ok()))
    }

    /// A password's key for one engine. It hashes a megabyte.
    pub fn localize(self, password: &[u8], engine: &[u8]) -> Vec<u8> {
        const STRETCH: usize = 1 << 20;
        let key = self.digest(&password.repeat(STRETCH / password.len() + 1)[..STRETCH]);
        self.digest(&[&key, engine, &key].concat())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Cipher {
    key_size: usize,
    /// Cisco lengthens a short key in a way of its own.
    cisco: bool,
}

impl Cipher {
    pub fn named(name: &str) -> Result<Self> {
        let name = squeezed(name);
        let key_size = match name.trim_end_matches('C') {
            "AES" | "AES128" => 16,
            "AES192" => 24,
            "AES256" => 32,
            _ => {
                return Err(Error::invocation(
                    "priv_protocol must be AES, AES-192, AES-256, AES-192-C or AES-256-C",
                ));
            }
        };
        Ok(Self { key_size, cisco: name.ends_with('C') })
    }

    pub fn localize(self, hash: Hash, password: &[u8], engine: &[u8]) -> Vec<u8> {
        let mut key = hash.localize(password, engine);
        if key.len() < self.key_size {
            key.extend(if self.cisco { hash.localize(&key, engine) } else { hash.digest(&key) });
        }
        key.truncate(self.key_size);
        key
    }
}

macro_rules! cfb {
    ($name:ident, $mode:ident) => {
        pub(super) fn $name(key: &[u8], iv: &[u8], data: &mut [u8]) -> Result<()> {
            match key.len() {
                16 => cfb_mode::$mode::<aes::Aes128>::new_from_slices(key, iv).map(|mode| mode.$name(data)),
                24 => cfb_mode::$mode::<aes::Aes192>::new_from_slices(key, iv).map(|mode| mode.$name(data)),
                _ => cfb_mode::$mode::<aes::Aes256>::new_from_slices(key, iv).map(|mode| mode.$name(data)),
            }
            .map_err(|_| super::ber::malformed())
        }
    };
}
cfb!(encrypt, Encryptor);
cfb!(decrypt, Decryptor);

#[cfg(test)]
mod tests {
    #[test]
    fn the_key_of_rfc_3414() {
        let key = super::Hash::Md5.localize(b"maplesyrup", &2_u128.to_be_bytes()[4..]);
        assert_eq!(key, 0x526f_5eed_9fcc_e26f_8964_c293_0787_d82b_u128.to_be_bytes());
    }
}
