//! Parses a text once for all the devices whose renders come to it, even if those renders differ.

use std::sync::LazyLock;
use std::time::Duration;

use proxyhost_format::{json, yaml};
use proxyhost_types::sharing::{share_value, weight_of_value};
use proxyhost_types::{Error, Result, Value};
use sha2::{Digest, Sha256};
use tokio::sync::{Mutex, Semaphore};

use super::trace;
use crate::Cache;
use crate::pool::{Awaited, Link};
use crate::python::budget;

/// A shorter text is parsed sooner than it is looked up, unless it has aliases.
const SHORT_BYTES: usize = 2 << 10;
const LARGE_BYTES: usize = 32 << 10;
const LARGE_VALUES: usize = 10_000;
const PATIENCE: Duration = Duration::from_secs(3600);

static LOADS: Cache<[u8; 32], Mutex<Option<Loaded>>> = Cache::new();
/// Until it is shared, a document takes tens of times the memory of its text. So few large ones are parsed at once.
static LARGE_PARSES: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from)));

type Parsed = Result<Value, yaml::Error>;

struct Loaded {
    parsed: Parsed,
    /// What the reader of pillar knew afterwards.
    respelled: Vec<String>,
}

/// `format` is `yaml` or `json`. With `is_last`, the result is that of the whole render.
pub fn load(link: &Link, format: &str, text: &str, is_last: bool) -> Result<Parsed> {
    let may_have_aliases = format == "yaml" && text.contains('&') && text.contains('*');
    if !trace::is_on() || (text.len() < SHORT_BYTES && !may_have_aliases) {
        return Ok(parse(link, format, text));
    }
    let parse_in_turn = || {
        let is_large = text.len() >= LARGE_BYTES || (may_have_aliases && yaml::size(text) >= LARGE_VALUES);
        let turn = async { LARGE_PARSES.acquire().await.map_err(Error::exception) };
        let _turn = if is_large { Some(wait(link, turn)?) } else { None };
        Ok(parse(link, format, text).map(share_value))
    };
    // Such a result is kept under the file's name, where the next version replaces it.
    if is_last && trace::is_leading() {
        return parse_in_turn();
    }
    let respelled = || link.pillar.as_ref().map(|reader| reader.respelled());
    let digest = Sha256::new_with_prefix(format!("{format} {:?}", respelled())).chain_update(text);
    let cell = LOADS.cell(digest.finalize().into());
    let mut known = wait(link, async { Ok(cell.lock().await) })?;
    if let Some(Loaded { parsed, respelled }) = &*known {
        if let Some(reader) = &link.pillar {
            reader.note_respelled(respelled);
        }
        return Ok(parsed.clone());
    }
    let parsed = parse_in_turn()?;
    LOADS.charge(&cell, parsed.as_ref().map_or(0, weight_of_value));
    *known = Some(Loaded { parsed: parsed.clone(), respelled: respelled().unwrap_or_default() });
    Ok(parsed)
}

fn wait<T>(link: &Link, work: impl Future<Output = Result<T>>) -> Result<T> {
    budget::pause(|| link.wait(Awaited::Parser, PATIENCE, work))
}

fn parse(link: &Link, format: &str, text: &str) -> Parsed {
    match (&link.pillar, format) {
        (Some(reader), "yaml") => reader.yaml(text),
        (Some(reader), _) => reader.json(text),
        (None, "yaml") => yaml::load(text),
        (None, _) => json::load(text),
    }
}
