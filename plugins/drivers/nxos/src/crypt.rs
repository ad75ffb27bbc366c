//! The hashes of crypt(3) that NX-OS takes as `password 5`.

use md5::{Digest, Md5};
use proxyhost_sdk::prelude::*;
use sha_crypt::{Params, sha256_crypt, sha512_crypt};

const ALPHABET: &[u8; 64] = b"./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// `algorithm` is `md5`, `sha256` or `sha512`. The salt is random unless one is given.
pub fn hash(password: &str, algorithm: &str, salt: Option<&str>) -> Result<String> {
    let id = match algorithm {
        "md5" => 1,
        "sha256" => 5,
        "sha512" => 6,
        _ => return Err(Error::invocation("Hash algorithm requested isn't available on nxos")),
    };
    let random = || proxyhost_sdk::random(16).iter().map(|byte| letter(u32::from(*byte))).collect();
    let hashed = crypt(password, &format!("${id}${}", salt.map_or_else(random, str::to_owned)));
    hashed.ok_or_else(|| Error::invocation("crypt_salt may hold letters, digits, '.' and '/'"))
}

/// Hashes with the algorithm, rounds and salt that `setting` starts with. `None` if that is of no known form.
pub fn crypt(password: &str, setting: &str) -> Option<String> {
    let (id, rest) = setting.strip_prefix('$')?.split_once('$')?;
    let (rounds, rest) = match rest.strip_prefix("rounds=") {
        Some(rest) => {
            rest.split_once('$').and_then(|(rounds, rest)| Some((Some(rounds.parse().ok()?), rest)))?
        }
        None => (None, rest),
    };
    let salt = rest.split('$').next()?;
    if !salt.bytes().all(|byte| ALPHABET.contains(&byte) || byte == b'+') {
        return None;
    }
    let salt = &salt[..salt.len().min(if id == "1" { 8 } else { 16 })];
    let (key, params) =
        (password.as_bytes(), Params::new(rounds.unwrap_or(Params::RECOMMENDED_ROUNDS)).ok()?);
    let digest = match id {
        "1" => {
            let order = [0, 6, 12, 1, 7, 13, 2, 8, 14, 3, 9, 15, 4, 10, 5, 11];
            encode(&md5_crypt(key, salt.as_bytes()), &order)
        }
        "5" => encode(&sha256_crypt(key, salt.as_bytes(), params), &shuffled(10, 2, &[31, 30])),
        "6" => encode(&sha512_crypt(key, salt.as_bytes(), params), &shuffled(21, 1, &[63])),
        _ => return None,
    };
    let rounds = rounds.map(|rounds| format!("rounds={rounds}$")).unwrap_or_default();
    Some(format!("${id}${rounds}{salt}${digest}"))
}

/// SHA-crypt writes one byte from each third of the digest at a time, and turns each such triple further.
fn shuffled(third: usize, turn: usize, tail: &[usize]) -> Vec<usize> {
    let mut order = Vec::new();
    for place in 0..third {
        let mut triple = [place, place + third, place + 2 * third];
        triple.rotate_left(place * turn % 3);
        order.extend(triple);
    }
    [&order, tail].concat()
}

fn letter(bits: u32) -> char {
    char::from(ALPHABET[bits as usize % 64])
}

fn encode(digest: &[u8], order: &[usize]) -> String {
    let mut text = String::new();
    for group in order.chunks(3) {
        let bits = group.iter().fold(0, |bits, place| bits << 8 | u32::from(digest[*place]));
        text.extend((0..=group.len()).map(|place| letter(bits >> (6 * place))));
    }
    text
}

/// Poul-Henning Kamp's scheme, which older switches use. No maintained crate has it.
fn md5_crypt(key: &[u8], salt: &[u8]) -> Vec<u8> {
    let digest = |parts: &[&[u8]]| Md5::digest(parts.concat()).to_vec();
    let mut start = [key, b"$1$", salt].concat();
    start.extend(digest(&[key, salt, key]).iter().cycle().take(key.len()));
    let mut bits = key.len();
    while bits > 0 {
        start.push(if bits % 2 == 1 { 0 } else { key[0] });
        bits /= 2;
    }
    let mut last = digest(&[&start]);
    for round in 0..1000 {
        let (first, end) = if round % 2 == 1 { (key, &last[..]) } else { (&last[..], key) };
        last = digest(&[
            first,
            if round % 3 == 0 { &[] } else { salt },
            if round % 7 == 0 { &[] } else { key },
            end,
        ]);
    }
    last
}
