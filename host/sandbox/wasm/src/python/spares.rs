//! The interpreters of one module that wait for their device's next call, which spares it the start of a new one.
//!
//! An interpreter never goes to another device, and it has unloaded the site's files.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep_until};

use crate::Guest;
use crate::room::{ROOM, Standing};

const KEPT_FOR: Duration = Duration::from_secs(4);
/// For all modules together. Each interpreter has some 2 MiB of its own.
static PLACES: Semaphore = Semaphore::const_new(256);

#[derive(Default)]
pub struct Spares(Mutex<Shelf>);

#[derive(Default)]
struct Shelf {
    by_device: HashMap<String, Spare>,
    is_swept: bool,
}

struct Spare {
    guest: Guest,
    until: Instant,
    _places: (SemaphorePermit<'static>, Standing),
}

impl Spares {
    pub fn take(&self, device: &str) -> Option<Guest> {
        self.0.lock().by_device.remove(device).map(|spare| spare.guest)
    }

    pub fn keep(self: &Arc<Self>, device: String, guest: Guest) {
        let (Ok(place), Ok(room)) = (PLACES.try_acquire(), ROOM.stand(guest.plugin().code.places)) else {
            return;
        };
        let mut shelf = self.0.lock();
        shelf
            .by_device
            .insert(device, Spare { guest, until: Instant::now() + KEPT_FOR, _places: (place, room) });
        if !std::mem::replace(&mut shelf.is_swept, true) {
            tokio::spawn(sweep(Arc::downgrade(self)));
        }
    }

    /// Drops those whose time is over, and gives when the next one's is.
    fn drop_old(&self) -> Option<Instant> {
        let (mut shelf, now) = (self.0.lock(), Instant::now());
        let old: Vec<_> = shelf.by_device.extract_if(|_, spare| spare.until <= now).collect();
        let next = shelf.by_device.values().map(|spare| spare.until).min();
        shelf.is_swept = next.is_some();
        // Unmapping them is slow, so it waits until the shelf is free again.
        drop(shelf);
        drop(old);
        next
    }
}

async fn sweep(spares: Weak<Spares>) {
    while let Some(next) = spares.upgrade().and_then(|spares| spares.drop_old()) {
        sleep_until(next).await;
    }
    tokio::task::spawn_blocking(proxyhost_os::memory::give_back);
}
