//! The room for instances. Each takes mappings and address space, and a process that has used those up aborts.

use std::sync::LazyLock;
use std::time::Duration;

use proxyhost_os::capacity;
use proxyhost_types::{Error, Result};
use tokio::sync::{Semaphore, SemaphorePermit};

/// An instance's memory and its stack, each with a guard.
const MAPPINGS_PER_PLACE: u64 = 4;
const ADDRESSES_PER_PLACE: u64 = 66 << 20;
const DATA_PER_PLACE: u64 = 2 << 20;
/// For threads and code.
const KEPT_MAPPINGS: u64 = 6144;
const KEPT_BYTES: u64 = 1 << 30;
/// For the host's own heap to grow into.
const HEAP_BYTES: u64 = 1 << 30;
/// The places that standing instances leave for those of a single call.
const MOST_PASSING: usize = 512;
const FEWEST_PLACES: u64 = 16;
/// Less than the default of `connect_seconds`, so that the error gives the true cause.
const PATIENCE: Duration = Duration::from_secs(100);

pub static ROOM: LazyLock<Room> =
    LazyLock::new(|| Room::within(capacity::mappings(), capacity::address_space(), capacity::data()));

pub type Place = SemaphorePermit<'static>;
pub type Standing = [Place; 2];

pub struct Room {
    all: Semaphore,
    /// An instance that no other guest has called takes one of these as well. The rest are for those that it calls
    /// and waits for, so that callers cannot fill the room and wait for each other.
    outer: Semaphore,
    /// And one that stays, one of these.
    standing: Semaphore,
    most_standing: usize,
    /// The tightest limit.
    limit: &'static str,
}

impl Room {
    fn within(mappings: Option<u64>, addresses: Option<u64>, data: Option<u64>) -> Self {
        let places = |amount: u64, kept: u64, each: u64| (amount - kept.min(amount / 2)) / each;
        let [addresses, data] = [addresses, data].map(|bytes| Some(bytes?.saturating_sub(HEAP_BYTES)));
        let limits = [
            (mappings.map(|it| places(it, KEPT_MAPPINGS, MAPPINGS_PER_PLACE)), "mappings (vm.max_map_count)"),
            (addresses.map(|it| places(it, KEPT_BYTES, ADDRESSES_PER_PLACE)), "address space (ulimit -v)"),
            (data.map(|it| places(it, KEPT_BYTES, DATA_PER_PLACE)), "data (ulimit -d)"),
        ];
        let limits = limits.into_iter().filter_map(|(places, name)| Some((places?, name)));
        let (places, limit) = limits.min().unwrap_or((u64::MAX, "instances"));
        let places = places.clamp(FEWEST_PLACES, 1 << 28) as usize;
        let passing = MOST_PASSING.min(places / 4);
        let most_standing = places - passing;
        let [all, outer, standing] = [places, places - passing / 2, most_standing].map(Semaphore::new);
        Self { all, outer, standing, most_standing, limit }
    }

    pub fn most_standing(&self) -> usize {
        self.most_standing
    }

    /// The right to keep an instance between calls. It is refused at once, since nobody is about to leave.
    pub fn stand(&self, places: u32) -> Result<[SemaphorePermit<'_>; 2]> {
        let standing = self.standing.try_acquire_many(places).map_err(|_| self.full())?;
        Ok([standing, self.outer.try_acquire_many(places).map_err(|_| self.full())?])
    }

    /// The right to an instance for one call, which no other guest has made.
    pub async fn admit(&self, places: u32) -> Result<SemaphorePermit<'_>> {
        self.wait_for(&self.outer, places).await
    }

    /// Room for an instance, once another has ended.
    pub async fn enter(&self, places: u32) -> Result<SemaphorePermit<'_>> {
        self.wait_for(&self.all, places).await
    }

    async fn wait_for<'a>(&self, free: &'a Semaphore, places: u32) -> Result<SemaphorePermit<'a>> {
        let entered = tokio::time::timeout(PATIENCE, free.acquire_many(places)).await;
        entered.ok().and_then(Result::ok).ok_or_else(|| self.full())
    }

    fn full(&self) -> Error {
        Error::execution(format!(
            "the host's limit of {} leaves no room for another instance of a plugin; raise that limit, or move \
             some devices to another host",
            self.limit
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_surplus_is_refused_and_calls_still_find_room() {
        let room = Room::within(Some(65_530), None, None);
        let standing: Vec<_> = std::iter::from_fn(|| room.stand(1).ok()).collect();
        assert_eq!(standing.len(), 14_334);
        assert!(room.stand(1).unwrap_err().message.contains("vm.max_map_count"));
        let _inside = room.enter(14_334).await.unwrap();
        assert_eq!((room.all.available_permits(), room.outer.available_permits()), (512, 256));
    }

    #[test]
    fn the_tightest_limit_is_named() {
        let room = Room::within(Some(65_530), Some(8 << 30), None);
        assert_eq!(room.most_standing(), 70);
        assert!(room.full().message.contains("ulimit -v"));
        assert!(Room::within(None, None, None).most_standing() > 100_000_000);
    }
}
