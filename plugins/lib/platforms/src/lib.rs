//! What is known about each network OS. A file in `data/` has its prompts and messages under `terminal`, which
//! docs/drivers/platforms.md describes, and the rules of its config lines under `config`, which docs/drivers/changes.md describes.

use proxyhost_types::{Map, msgpack};

/// By name, what writes a platform's fields as MessagePack. `build.rs` says why that is code.
type Table = &'static [(&'static str, fn(&mut Vec<u8>))];

const TERMINAL: Table = include!(concat!(env!("OUT_DIR"), "/terminal.rs"));
const CONFIG: Table = include!(concat!(env!("OUT_DIR"), "/config.rs"));

#[inline(never)]
fn put(out: &mut Vec<u8>, word: u64) {
    out.extend_from_slice(&word.to_le_bytes());
}

fn find(table: Table, name: &str) -> Option<Map> {
    let (_, write) = table.iter().find(|(known, _)| *known == name)?;
    let mut packed = Vec::new();
    write(&mut packed);
    msgpack::decode(&packed).ok()?.into_map()
}

/// The device types. A file whose name starts with `base_` is only there for others to be `like`.
pub fn names() -> Vec<&'static str> {
    TERMINAL.iter().map(|(name, _)| *name).filter(|name| !name.starts_with("base_")).collect()
}

/// A platform's own prompts and messages, without those of the one that it is `like`.
pub fn terminal(name: &str) -> Option<Map> {
    find(TERMINAL, name)
}

/// A platform's own line rules, without those of the one that it is `like`.
pub fn config(name: &str) -> Option<Map> {
    find(CONFIG, name)
}
