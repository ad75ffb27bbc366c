//! Hashes by the names that Salt's `hash_type` option uses.

use std::io::Read;

use proxyhost_core::Context;
use proxyhost_options as opt;
use proxyhost_types::{Error, Result};
use sha2::Digest;

/// The option `hash_type`.
pub fn configured(cx: &Context) -> String {
    opt::HASH_TYPE.get(&cx.opts())
}

/// The digest of all that `input` yields, in hex.
pub fn hex(hash_type: &str, input: impl Read) -> Result<String> {
    match hash_type {
        "md5" => of::<md5::Md5>(input),
        "sha1" => of::<sha1::Sha1>(input),
        "sha224" => of::<sha2::Sha224>(input),
        "sha256" => of::<sha2::Sha256>(input),
        "sha384" => of::<sha2::Sha384>(input),
        "sha512" => of::<sha2::Sha512>(input),
        _ => Err(Error::invocation("'hash_type' must be one of: md5, sha1, sha224, sha256, sha384, sha512")),
    }
}

fn of<D: Digest>(mut input: impl Read) -> Result<String> {
    let (mut digest, mut buffer) = (D::new(), [0; 16 * 1024]);
    loop {
        match input.read(&mut buffer).map_err(Error::execution)? {
            0 => return Ok(hex::encode(digest.finalize())),
            count => digest.update(&buffer[..count]),
        }
    }
}
