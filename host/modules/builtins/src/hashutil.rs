//! Salt's `hashutil` module: digests, signatures and base64.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use proxyhost_core::location::read_local;
use proxyhost_core::{Context, aside};
use proxyhost_types::{Error, FromValue, Result, Value, withheld};

use crate::cp::disk;

pub use module::functions;

/// More than this is worked on off the runtime's threads.
const SHORT_BYTES: usize = 16 << 10;

/// Text or bytes.
pub struct Data(Vec<u8>);

impl FromValue for Data {
    fn from_value(value: Value) -> Result<Self> {
        // A digest would hide that its text was withheld.
        withheld::refuse_within(&value)?;
        match value {
            Value::Bytes(bytes) => Ok(Self(bytes)),
            other => String::from_value(other).map(|text| Self(text.into_bytes())),
        }
    }
}

impl Data {
    async fn of_file(path: &str) -> Result<Self> {
        let bytes = read_local(path.into()).await?;
        bytes.map(Self).ok_or_else(|| Error::execution(format!("File path '{path}' not found.")))
    }

    async fn bytes(&self) -> &[u8] {
        aside::enter_if(self.0.len() > SHORT_BYTES).await;
        &self.0
    }

    /// Python passes over what is not of the alphabet, such as line breaks, and over spare padding.
    async fn decoded(&self) -> Result<Vec<u8>> {
        let mut letters = self.bytes().await.to_vec();
        letters.retain(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte));
        let unpadded = letters.iter().rposition(|byte| *byte != b'=').map_or(0, |last| last + 1);
        letters.truncate(unpadded.next_multiple_of(4));
        STANDARD.decode(letters).map_err(|_| Error::exception("binascii.Error: Incorrect padding"))
    }
}

async fn signer<M: Mac + KeyInit>(message: &Data, secret: &Data) -> Result<M> {
    let signer = M::new_from_slice(&secret.0).map_err(Error::exception)?;
    Ok(signer.chain_update(message.bytes().await))
}

async fn is_signed<M: Mac + KeyInit>(message: &Data, secret: &Data, signature: &[u8]) -> Result<bool> {
    Ok(signer::<M>(message, secret).await?.verify_slice(signature).is_ok())
}

#[proxyhost_macros::module(name = "hashutil")]
mod module {
    use super::*;

    /// Return the digest of a text, in hex. `checksum` is md5, sha256 or sha512.
    #[guest_safe]
    pub async fn digest(instr: Data, #[default("md5")] checksum: &str) -> Result<String> {
        if !matches!(checksum, "md5" | "sha256" | "sha512") {
            return Err(Error::execution(format!("Hash func '{checksum}' is not supported.")));
        }
        crate::digest::hex(checksum, instr.bytes().await)
    }

    /// Return the digest of a file on the proxy's machine.
    pub async fn digest_file(infile: &str, #[default("md5")] checksum: &str) -> Result<String> {
        digest(Data::of_file(infile).await?, checksum).await
    }

    /// Return the MD5 digest of a text.
    #[guest_safe]
    pub async fn md5_digest(instr: Data) -> Result<String> {
        digest(instr, "md5").await
    }

    /// Return the SHA-256 digest of a text.
    #[guest_safe]
    pub async fn sha256_digest(instr: Data) -> Result<String> {
        digest(instr, "sha256").await
    }

    /// Return the SHA-512 digest of a text.
    #[guest_safe]
    pub async fn sha512_digest(instr: Data) -> Result<String> {
        digest(instr, "sha512").await
    }

    /// Encode a text as base64, on one line.
    #[guest_safe]
    pub async fn base64_b64encode(instr: Data) -> String {
        STANDARD.encode(instr.bytes().await)
    }

    /// Encode a text as base64, in lines of 76 characters.
    #[guest_safe]
    pub async fn base64_encodestring(instr: Data) -> String {
        instr.bytes().await.chunks(57).map(|line| STANDARD.encode(line) + "\n").collect()
    }

    /// Encode a file on the proxy's machine as base64, in lines.
    pub async fn base64_encodefile(fname: &str) -> Result<String> {
        Ok(base64_encodestring(Data::of_file(fname).await?).await)
    }

    /// Decode base64. The result is text if it is UTF-8.
    #[guest_safe]
    #[alias("base64_decodestring")]
    pub async fn base64_b64decode(instr: Data) -> Result<Value> {
        instr.decoded().await.map(Value::from_utf8_or_bytes)
    }

    /// Decode base64 into a file on the proxy's machine.
    pub async fn base64_decodefile(
        cx: &Context,
        instr: Data,
        outfile: &str,
        on_proxy: Option<bool>,
    ) -> Result<bool> {
        disk::confirm_place(cx, on_proxy)?;
        let bytes = instr.decoded().await?;
        aside::leave().await;
        disk::on_file(outfile.into(), move |path| disk::write(path, &bytes, false)).await.map(|()| true)
    }

    /// Return the HMAC-SHA256 of a text, in hex.
    #[guest_safe]
    pub async fn hmac_compute(string: Data, shared_secret: Data) -> Result<String> {
        let signer = signer::<Hmac<sha2::Sha256>>(&string, &shared_secret).await?;
        Ok(hex::encode(signer.finalize().into_bytes()))
    }

    /// Tell whether `challenge_hmac` is the HMAC-SHA256 of a text, in base64.
    #[guest_safe]
    pub async fn hmac_signature(string: Data, shared_secret: Data, challenge_hmac: Data) -> Result<bool> {
        let signature = STANDARD.decode(challenge_hmac.0).unwrap_or_default();
        is_signed::<Hmac<sha2::Sha256>>(&string, &shared_secret, &signature).await
    }

    /// Tell whether a signature such as `sha256=HEX`, from a GitHub webhook, is that of a text.
    #[guest_safe]
    pub async fn github_signature(string: Data, shared_secret: Data, challenge_hmac: &str) -> Result<bool> {
        let (hash_type, digits) = challenge_hmac.split_once('=').unwrap_or_default();
        let signature = hex::decode(digits).unwrap_or_default();
        match hash_type {
            "sha1" => is_signed::<Hmac<sha1::Sha1>>(&string, &shared_secret, &signature).await,
            "sha256" => is_signed::<Hmac<sha2::Sha256>>(&string, &shared_secret, &signature).await,
            "sha512" => is_signed::<Hmac<sha2::Sha512>>(&string, &shared_secret, &signature).await,
            _ => Err(Error::invocation("'challenge_hmac' must start with sha1=, sha256= or sha512=")),
        }
    }
}
