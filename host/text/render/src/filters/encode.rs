//! Escapes, encodings and digests.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use proxyhost_types::Value;
use sha2::Digest;

use super::{Table, on_text};
use crate::fault::{Fault, Outcome, bail};
use crate::jinja::Vm;
use crate::mark;
use crate::python::budget::{Out, descend, reserve_text};
use crate::python::{Call, Counted, Dict, Key, Val, containers, gather};
use crate::reuse::trace::note_difference;

pub const FILTERS: Table = &[
    ("base64_decode", |_, val, call| {
        call.none()?;
        // Python skips what is not of the alphabet, such as line breaks.
        let text: Vec<_> = val
            .bytes()?
            .iter()
            .copied()
            .filter(|b| b.is_ascii_alphanumeric() || b"+/=".contains(b))
            .collect();
        Ok(Val::from(&Value::from_utf8_or_bytes(
            STANDARD.decode(text).map_err(|_| Fault::other("Incorrect padding"))?,
        )))
    }),
    ("base64_encode", |_, val, call| on_text(&STANDARD.encode(input(&val)?).into(), call, str::to_owned)),
    ("e", escape),
    ("escape", escape),
    ("forceescape", escape),
    ("hmac", |_, val, call| {
        let [secret, challenge] = call.bind(["shared_secret", "challenge_hmac"])?;
        Ok((STANDARD.encode(sign(&val, secret.need()?)?).as_bytes() == challenge.need()?.bytes()?).into())
    }),
    ("hmac_compute", |_, val, call| Ok(hex::encode(sign(&val, &call.one("shared_secret")?)?).into())),
    ("json_decode_dict", encode_all),
    ("json_decode_list", encode_all),
    ("json_encode_dict", encode_all),
    ("json_encode_list", encode_all),
    ("md5", digest::<md5::Md5>),
    ("quote", |_, val, call| {
        let is_plain = |text: &str| {
            !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_@%+=:,./-".contains(c))
        };
        on_text(&val, call, |text| {
            if is_plain(text) { text.into() } else { format!("'{}'", text.replace('\'', "'\"'\"'")) }
        })
    }),
    ("rand_str", random_hash),
    ("random_hash", random_hash),
    ("random_str", |_, val, call| {
        let size = usize::try_from(val.int()?).unwrap_or(0);
        call.none().and(reserve_text(size))?;
        note_difference();
        Ok(STANDARD.encode(rand::random_iter().take(size).collect::<Vec<u8>>())[..size].into())
    }),
    ("sha1", digest::<sha1::Sha1>),
    ("sha256", digest::<sha2::Sha256>),
    ("sha512", digest::<sha2::Sha512>),
    ("to_bytes", |_, val, call| call.none().and_then(|()| Ok(Val::Bytes(Counted::new(&*input(&val)?))))),
    ("urlencode", url_encode),
    ("uuid", |_, val, call| call.none().and_then(|()| Ok(uuid(&input(&val)?).into()))),
];

/// The bytes to encode. The mark of a slot could not be taken out afterwards.
fn input(val: &Val) -> Outcome<Cow<'_, [u8]>> {
    match val.as_str().map(mark::plain) {
        Some(Cow::Owned(text)) => Ok(text.into_bytes().into()),
        _ => Ok(val.bytes()?.into()),
    }
}

fn escape(_: &Vm, val: Val, call: Call) -> Outcome {
    on_text(&val, call, super::html::escape)
}

/// Salt's `encode_list` and `encode_dict`, which turn each text in the data into bytes.
fn encode_all(_: &Vm, val: Val, call: Call) -> Outcome {
    let [encoding, _errors, _keep] = call.bind(["encoding", "errors", "keep"])?;
    if !matches!(&*encoding.text_or("utf-8")?.to_lowercase(), "utf-8" | "utf8") {
        bail!("the only encoding is utf-8");
    }
    encoded(&val, 0)
}

fn encoded(val: &Val, depth: usize) -> Outcome {
    let depth = descend(depth)?;
    match val.defined()? {
        Val::Str(_) => Ok(Val::Bytes(Counted::new(&*input(val)?))),
        Val::Dict(dict) => {
            let copy = Dict::blank();
            for (key, item) in dict.entries() {
                copy.set(Key::new(encoded(&key.val(), depth)?)?, encoded(&item, depth)?);
            }
            Ok(Val::Dict(copy))
        }
        Val::Seq(_) => gather(val.items()?.iter().map(|item| encoded(item, depth))).map(Val::from),
        _ => Ok(val.clone()),
    }
}

fn digest<D: Digest>(_: &Vm, val: Val, call: Call) -> Outcome {
    call.none().and_then(|()| Ok(hex::encode(D::digest(input(&val)?)).into()))
}

fn sign(message: &Val, secret: &Val) -> Outcome<Vec<u8>> {
    let mac = Hmac::<sha2::Sha256>::new_from_slice(secret.bytes()?).map_err(Fault::other)?;
    Ok(mac.chain_update(input(message)?).finalize().into_bytes().to_vec())
}

fn random_hash(vm: &Vm, size: Val, call: Call) -> Outcome {
    let [hash_type] = call.bind(["hash_type"])?;
    note_difference();
    let number = rand::random_range(0..=size.int()?.max(0));
    match hash_type.text_or("md5")? {
        name @ ("md5" | "sha1" | "sha256" | "sha512") => {
            super::filter(name)?(vm, number.to_string().into(), Call::default())
        }
        _ => bail!("hash_type must be md5, sha1, sha256 or sha512"),
    }
}

/// Version 5, in Salt's namespace.
fn uuid(name: &[u8]) -> String {
    const NAMESPACE: u128 = 0x91633ebf_1c86_5e33_935a_28061f4b480e;
    let mut bytes = sha1::Sha1::new().chain_update(NAMESPACE.to_be_bytes()).chain_update(name).finalize();
    (bytes[6], bytes[8]) = (bytes[6] & 0x0f | 0x50, bytes[8] & 0x3f | 0x80);
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex::encode(&bytes[part])).join("-")
}

/// What Python's `quote` escapes when it is told that nothing more is safe.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'.').remove(b'-').remove(b'~');
const ESCAPED_IN_PATH: &AsciiSet = &ESCAPED.remove(b'/');

/// Writes a name or a value of a query, where a space is `+`.
fn quote_plus(out: &mut Out, val: &Val) -> Outcome<()> {
    for piece in utf8_percent_encode(&val.string()?, ESCAPED) {
        out.push(if piece == "%20" { "+" } else { piece })?;
    }
    Ok(())
}

fn url_encode(_: &Vm, val: Val, call: Call) -> Outcome {
    call.none()?;
    let mut out = Out::default();
    let pairs = match &val {
        Val::Dict(dict) => containers::pairs(dict)?,
        Val::Seq(_) => val.items()?,
        _ => {
            utf8_percent_encode(&val.string()?, ESCAPED_IN_PATH).try_for_each(|piece| out.push(piece))?;
            return Ok(out.into());
        }
    };
    for (index, pair) in pairs.iter().enumerate() {
        let [key, val] = &pair.items()?[..] else { bail!("urlencode takes pairs of a name and a value") };
        out.push(if index == 0 { "" } else { "&" })?;
        quote_plus(&mut out, key)?;
        out.push("=")?;
        quote_plus(&mut out, val)?;
    }
    Ok(out.into())
}
