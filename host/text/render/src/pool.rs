//! The threads that render, and their way back to the async world.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use parking_lot::Mutex;
use proxyhost_format::logins::PillarReader;
use proxyhost_format::{json, yaml};
use proxyhost_types::{Error, Map, Result, Value};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::{Host, Lane};

/// Address space only: a thread's memory is the part that it has touched.
pub const STACK_BYTES: usize = 64 << 20;

/// Each lane has threads of its own, so renders that wait for nested ones cannot take them all.
fn width(lane: Lane) -> usize {
    if lane.depth <= 4 { 64 } else { 4 }
}

/// Used only for its blocking threads, which end when idle. The lanes bound their number.
static THREADS: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_current_thread()
        .thread_name("render")
        .thread_stack_size(STACK_BYTES)
        .max_blocking_threads(4096)
        .build()
});

static LANES: LazyLock<Mutex<HashMap<Lane, Arc<Semaphore>>>> = LazyLock::new(Mutex::default);

/// The host, as a rendering thread sees it.
#[derive(Clone)]
pub struct Link {
    pub host: Arc<dyn Host>,
    pub opts: Map,
    pub stop: CancellationToken,
    runtime: Handle,
    pillar: Option<Arc<PillarReader>>,
}

impl Link {
    pub fn load_yaml(&self, text: &str) -> Result<Value, yaml::Error> {
        self.pillar.as_ref().map_or_else(|| yaml::load(text), |reader| reader.yaml(text))
    }

    pub fn load_json(&self, text: &str) -> Result<Value, json::Error> {
        self.pillar.as_ref().map_or_else(|| json::load(text), |reader| reader.json(text))
    }

    /// Blocks this thread on `work`, which is dropped if the render is stopped or `patience` runs out.
    pub fn wait<T>(&self, patience: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.runtime.block_on(async {
            match self.stop.run_until_cancelled(tokio::time::timeout(patience, work)).await {
                Some(Ok(result)) => result,
                Some(Err(_)) => {
                    Err(Error::timeout("rendering has waited too long for the functions it calls"))
                }
                None => Err(Error::cancelled("rendering was stopped")),
            }
        })
    }
}

pub async fn run<T: Send + 'static>(
    host: Arc<dyn Host>,
    work: impl FnOnce(&Link) -> Result<T> + Send + 'static,
) -> Result<T> {
    let threads = THREADS.as_ref().map_err(Error::exception)?;
    host.ready().await?;
    let lane = host.lane();
    let seats = LANES.lock().entry(lane).or_insert_with(|| Arc::new(Semaphore::new(width(lane)))).clone();
    let seat = seats.acquire_owned().await.map_err(Error::exception)?;
    let pillar = host.is_pillar().then(Arc::default);
    let link =
        Link { opts: host.opts(), host, pillar, stop: CancellationToken::new(), runtime: Handle::current() };
    let _stop_when_dropped = link.stop.clone().drop_guard();
    let task = threads.spawn_blocking(move || {
        let _seat = seat;
        work(&link).inspect_err(|error| link.host.failed(error))
    });
    task.await.map_err(|error| Error::exception(format!("the renderer failed: {error}")))?
}
