//! How the renders of all devices share threads and processors.
//!
//! A render needs a thread from its start to its end. It needs one of the far fewer seats only while it computes.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::Duration;

use parking_lot::Mutex;
use proxyhost_fair::{Place, Pool};
use proxyhost_types::{Error, Result};

use crate::Lane;

/// Each thread costs the process four of its mappings. This is enough for three full lanes.
const MAX_THREADS: usize = 6144;
const TURN_TIME: Duration = Duration::from_secs(3600);

static THREADS: LazyLock<Pool> = LazyLock::new(|| Pool::new(MAX_THREADS, MAX_THREADS));
static LANES: LazyLock<Mutex<HashMap<Lane, Pool>>> = LazyLock::new(Mutex::default);
/// The total bounds the memory of the renders, when a job reaches every device at once.
static SEATS: LazyLock<Pool> = LazyLock::new(|| Pool::new(128, 2));

thread_local! {
    static IS_RENDERING: Cell<bool> = const { Cell::new(false) };
}

/// Each lane has threads of its own, so renders that wait for nested ones cannot take them all.
fn lane_pool(lane: Lane) -> Pool {
    let new = || if lane.depth <= 4 { Pool::new(2048, 64) } else { Pool::new(256, 4) };
    LANES.lock().entry(lane).or_insert_with(new).clone()
}

/// The right to a thread.
pub struct Ticket {
    _places: [Place; 2],
}

/// The right to compute.
pub struct Seat(Cell<Option<Place>>);

/// Waits until the device may start a render.
pub async fn admit(device: &str, lane: Lane) -> Result<(Ticket, Seat)> {
    let places = async {
        let in_lane = lane_pool(lane).take(device).await;
        // A nested render is part of one that has begun.
        let seat = if IS_RENDERING.get() { SEATS.take_back(device).await } else { SEATS.take(device).await };
        (in_lane, seat)
    };
    let Ok((in_lane, seat)) = tokio::time::timeout(TURN_TIME, places).await else {
        return Err(Error::timeout("the template has waited an hour for other templates to end"));
    };
    // Waiting here could be for ever, since the holders may be waiting for this very render.
    let Some(in_all) = THREADS.try_take(device) else {
        return Err(Error::execution(
            "the host has no thread left for this template, since thousands of others wait for their functions",
        ));
    };
    Ok((Ticket { _places: [in_lane, in_all] }, Seat(Cell::new(Some(seat)))))
}

/// Notes that this thread does nothing but render.
pub fn mark_thread() {
    IS_RENDERING.set(true);
}

impl Seat {
    /// Awaits `work`. If `grace` ends first, the seat is free for others until `work` has ended.
    pub async fn lend_during<T>(
        &self,
        device: &str,
        grace: impl Future<Output = ()>,
        work: impl Future<Output = T>,
    ) -> T {
        let mut work = std::pin::pin!(work);
        tokio::select! {
            biased;
            outcome = &mut work => return outcome,
            () = grace => self.0.set(None),
        }
        let outcome = work.await;
        // Were new renders to go first, each would take a thread and then wait here as well.
        self.0.set(Some(SEATS.take_back(device).await));
        outcome
    }
}
