//! What the client offers, cheapest first among the sound choices.

use proxyhost_types::Error;
use russh::keys::{Algorithm, EcdsaCurve, HashAlg};
use russh::{AlgorithmKind, Preferred, cipher, kex, mac};

use crate::endpoint::printable;

const KEX: &[kex::Name] = &[
    kex::MLKEM768X25519_SHA256,
    kex::CURVE25519,
    kex::CURVE25519_PRE_RFC_8731,
    kex::ECDH_SHA2_NISTP256,
    kex::ECDH_SHA2_NISTP384,
    kex::ECDH_SHA2_NISTP521,
    kex::DH_G14_SHA256,
    kex::DH_G16_SHA512,
    kex::DH_GEX_SHA256,
    kex::DH_G18_SHA512,
    kex::EXTENSION_SUPPORT_AS_CLIENT,
    kex::EXTENSION_OPENSSH_STRICT_KEX_AS_CLIENT,
];
const LEGACY_KEX: &[kex::Name] = &[kex::DH_G14_SHA1, kex::DH_GEX_SHA1, kex::DH_G1_SHA1];

const KEYS: &[Algorithm] = &[
    Algorithm::Ed25519,
    Algorithm::Ecdsa { curve: EcdsaCurve::NistP256 },
    Algorithm::Ecdsa { curve: EcdsaCurve::NistP384 },
    Algorithm::Ecdsa { curve: EcdsaCurve::NistP521 },
    Algorithm::Rsa { hash: Some(HashAlg::Sha512) },
    Algorithm::Rsa { hash: Some(HashAlg::Sha256) },
];
const LEGACY_KEYS: &[Algorithm] = &[Algorithm::Rsa { hash: None }];

const CIPHERS: &[cipher::Name] = &[
    cipher::AES_256_GCM,
    cipher::AES_128_GCM,
    cipher::CHACHA20_POLY1305,
    cipher::AES_256_CTR,
    cipher::AES_192_CTR,
    cipher::AES_128_CTR,
];
const LEGACY_CIPHERS: &[cipher::Name] = &[cipher::AES_256_CBC, cipher::AES_192_CBC, cipher::AES_128_CBC];

const MACS: &[mac::Name] = &[mac::HMAC_SHA256_ETM, mac::HMAC_SHA512_ETM, mac::HMAC_SHA256, mac::HMAC_SHA512];
const LEGACY_MACS: &[mac::Name] = &[mac::HMAC_SHA1_ETM, mac::HMAC_SHA1];

pub(super) fn preferred(legacy: bool, known_key_types: &[String]) -> Preferred {
    fn offer<T: Clone>(sound: &'static [T], old: &[T], legacy: bool) -> std::borrow::Cow<'static, [T]> {
        if legacy { [sound, old].concat().into() } else { sound.into() }
    }
    let mut key = offer(KEYS, LEGACY_KEYS, legacy);
    // A server that has gained a key of a better type has not changed the one on record.
    key.to_mut().sort_by_key(|algorithm| {
        let key_type =
            if matches!(algorithm, Algorithm::Rsa { .. }) { "ssh-rsa" } else { algorithm.as_str() };
        !known_key_types.iter().any(|known| known == key_type)
    });
    Preferred {
        kex: offer(KEX, LEGACY_KEX, legacy),
        key,
        cipher: offer(CIPHERS, LEGACY_CIPHERS, legacy),
        mac: offer(MACS, LEGACY_MACS, legacy),
        ..Preferred::DEFAULT
    }
}

pub(super) fn without(mut offer: Preferred, disabled: &[String]) -> Preferred {
    if !disabled.is_empty() {
        let allowed = |name: &str| !disabled.iter().any(|other| other == name);
        offer.kex.to_mut().retain(|name| allowed(name.as_ref()));
        offer.key.to_mut().retain(|name| allowed(name.as_ref()));
        offer.cipher.to_mut().retain(|name| allowed(name.as_ref()));
        offer.mac.to_mut().retain(|name| allowed(name.as_ref()));
    }
    offer
}

/// Explains a failed negotiation, and names the setting only where it would help.
pub(super) fn mismatch(kind: &AlgorithmKind, offered: &[String]) -> Error {
    fn any_of<T: AsRef<str>>(names: &[T], offered: &[String]) -> bool {
        names.iter().any(|name| offered.iter().any(|theirs| theirs == name.as_ref()))
    }
    let (what, legacy_helps) = match kind {
        AlgorithmKind::Kex => ("key exchange", any_of(LEGACY_KEX, offered)),
        AlgorithmKind::Key => ("host key", any_of(LEGACY_KEYS, offered)),
        AlgorithmKind::Cipher => ("cipher", any_of(LEGACY_CIPHERS, offered)),
        AlgorithmKind::Mac => ("MAC", any_of(LEGACY_MACS, offered)),
        AlgorithmKind::Compression => ("compression", false),
    };
    let real = |name: &&str| !name.starts_with("kex-strict-") && !name.starts_with("ext-info-");
    let offered = printable(&offered.iter().map(String::as_str).filter(real).collect::<Vec<_>>().join(", "));
    let remedy = if legacy_helps {
        "set legacy_algorithms: true for this device to allow that, and keep it out of disabled_algorithms"
    } else {
        "none of that is supported, even with legacy_algorithms"
    };
    Error::disconnected(format!("no {what} algorithm in common: the server offers {offered}; {remedy}"))
}
