//! State runs that wait for approval. A request is a dry run, kept with its arguments until someone runs it.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use proxyhost_core::Context;
use proxyhost_core::store::{on_file, private_dir, write_private};
use proxyhost_macros::module;
use proxyhost_types::{Args, Error, Kwargs, Map, Result, Value, map, msgpack};

use crate::session::is_dry;

pub use module::functions;

const MOST_BYTES: usize = 64 << 20;
const LOCK_TIME: Duration = Duration::from_secs(10);

/// The file has Salt's name and format: a MessagePack map of the requests by their names.
fn file(cx: &Context) -> PathBuf {
    cx.saved_dir().join("req_state.p")
}

fn load(path: &Path) -> io::Result<Map> {
    let bytes = match proxyhost_os::fs::read_saved(path, MOST_BYTES as u64) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Map::new()),
        bytes => bytes?,
    };
    let requests = msgpack::decode(&bytes).ok().and_then(Value::into_map);
    requests.ok_or_else(|| io::Error::other("it is damaged; state.clear_request removes it"))
}

/// Keeps other jobs and processes from changing the requests, until the result is dropped.
fn lock(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), private_dir)?;
    let (lock, deadline) = (File::create(path.with_extension("lock"))?, Instant::now() + LOCK_TIME);
    while let Err(error) = lock.try_lock() {
        if Instant::now() > deadline {
            return Err(error.into());
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(lock)
}

async fn change<T: Send + 'static>(
    cx: &Context,
    edit: impl FnOnce(&mut Map) -> T + Send + 'static,
) -> Result<T> {
    on_file(file(cx), |path| {
        let _lock = lock(path)?;
        let mut requests = load(path)?;
        let outcome = edit(&mut requests);
        let bytes = msgpack::encode_map(&requests);
        if bytes.len() > MOST_BYTES {
            return Err(io::Error::other(format!(
                "the requests would take more than {} MiB",
                MOST_BYTES >> 20
            )));
        }
        write_private(path, &bytes, true).map(|()| outcome)
    })
    .await
}

async fn apply(cx: &Context, mods: Value, mut keywords: Map) -> Result<Value> {
    // It names the request. Salt's own file also keeps the keys of the job that made one.
    keywords.retain(|key, _| key.as_str().is_none_or(|key| key != "name" && !key.starts_with("__")));
    cx.call("state.apply", Args { positional: vec![mods], keywords }).await
}

/// Whether the states were called in earnest. A run may fail to start, or find `test` in a pillar that it fetches.
fn was_applied(results: &Value) -> bool {
    let Some(results) = results.as_map() else { return false };
    let is_held_back = |state: &Value| state.get("result").is_some_and(Value::is_nil);
    let has_acted =
        |state: &Value| !is_held_back(state) && state.get("changes").is_some_and(Value::is_truthy);
    !results.values().any(is_held_back) || results.values().any(has_acted)
}

#[module(name = "state")]
mod module {
    use super::*;

    /// Do a dry run of `state.apply`, and keep it as a request for `state.run_request`. The keyword `name` names it.
    ///
    /// ```text
    /// salt '*' state.request ntp name=ntp-change
    /// ```
    #[outputter("highstate")]
    pub async fn request(cx: &Context, mods: Option<Value>, kwargs: Kwargs) -> Result<Value> {
        let (mods, mut keywords) = (mods.unwrap_or_default(), kwargs.clean());
        let name = keywords.read::<String>("name")?.unwrap_or_else(|| "default".into());
        keywords.insert("test", true);
        let test_run = apply(cx, mods.clone(), keywords.clone()).await?;
        let request = map! { "test_run" => test_run.clone(), "mods" => mods, "kwargs" => keywords };
        change(cx, move |requests| drop(requests.insert(name, request))).await?;
        Ok(test_run)
    }

    /// The requests by their names, or the one that is named.
    #[outputter("highstate")]
    pub async fn check_request(cx: &Context, name: Option<String>) -> Result<Value> {
        let mut requests = on_file(file(cx), load).await?;
        match name.filter(|name| !name.is_empty()) {
            Some(name) => requests
                .remove(&name)
                .ok_or_else(|| Error::execution(format!("There is no request '{name}'"))),
            None => Ok(requests.into()),
        }
    }

    /// Forget the named request, or all of them. False if there is none of that name.
    pub async fn clear_request(cx: &Context, name: Option<String>) -> Result<bool> {
        if let Some(name) = name.filter(|name| !name.is_empty()) {
            return change(cx, move |requests| requests.remove(&name).is_some()).await;
        }
        on_file(file(cx), |path| {
            let _lock = lock(path)?;
            write_private(path, &msgpack::encode_map(&Map::new()), true).map(|()| true)
        })
        .await
    }

    /// Apply a request, and forget it. Keywords replace those of the request. A dry run keeps the request.
    #[outputter("highstate")]
    pub async fn run_request(
        cx: &Context,
        #[default("default")] name: String,
        kwargs: Kwargs,
    ) -> Result<Value> {
        let Some(request) = on_file(file(cx), load).await?.remove(&name) else {
            return Ok(Map::new().into());
        };
        let mut keywords = request.get("kwargs").and_then(Value::as_map).cloned().unwrap_or_default();
        keywords.remove("test");
        keywords.extend(kwargs.clean());
        let inline_pillar = keywords.get("pillar").and_then(Value::as_map).cloned().unwrap_or_default();
        let is_dry = is_dry(cx, &inline_pillar, &cx.opts(), &keywords);
        let results = apply(cx, request.get("mods").cloned().unwrap_or_default(), keywords).await?;
        if !is_dry && was_applied(&results) {
            // A request that was made anew meanwhile has not been approved, nor run.
            let is_other = move |key: &Value, kept: &Value| key.as_str() != Some(&name) || *kept != request;
            change(cx, move |requests| requests.retain(|key, kept| is_other(key, kept))).await?;
        }
        Ok(results)
    }
}
