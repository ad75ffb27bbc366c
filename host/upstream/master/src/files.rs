//! A whole file from the master's file server.

use proxyhost_core::MAX_FILE_BYTES;
use proxyhost_types::{Error, Result, Value, map};

use crate::answer::bytes;
use crate::masters::Masters;
use crate::member::Member;
use crate::rsa;

/// A file that changes between two chunks fails its hash, and is fetched again.
const ATTEMPTS: usize = 3;

/// A whole file, checked against its hash; `None` if there is no such file. `path` has no `salt://`.
pub(crate) async fn read(
    masters: &Masters,
    member: &Member,
    saltenv: &str,
    path: &str,
) -> Result<Option<Vec<u8>>> {
    let ask = |cmd: &str, offset: usize| {
        let fields = map! { "cmd" => cmd, "saltenv" => saltenv, "path" => path, "loc" => offset };
        masters.request(member, fields)
    };
    for _ in 0..ATTEMPTS {
        let described = ask("_file_hash", 0).await?;
        let text = |key| described.get(key).and_then(Value::as_str);
        let (Some(expected), Some(hash_type)) = (text("hsum"), text("hash_type")) else {
            return Ok(None);
        };
        let mut data = Vec::new();
        loop {
            let chunk = ask("_serve_file", data.len()).await?;
            let chunk = bytes(&chunk, "data").unwrap_or_default();
            if data.len() + chunk.len() > MAX_FILE_BYTES {
                return Err(Error::execution(format!("salt://{path} is larger than {MAX_FILE_BYTES} bytes")));
            }
            // Most files are one chunk, and their hash spares the request that would find the end.
            let (first, last) = (data.is_empty(), chunk.is_empty());
            data.extend_from_slice(chunk);
            if first || last {
                match rsa::hash(hash_type, &data) {
                    Some(found) if hex::encode(&found) == expected => return Ok(Some(data)),
                    Some(_) if last => break,
                    Some(_) => {}
                    None => return Err(Error::execution("the master's hash_type is not supported")),
                }
            }
        }
    }
    Err(Error::execution(format!("salt://{path} does not match its hash; it may be changing on the master")))
}
