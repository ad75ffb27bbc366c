//! Fits the fleet to the machine's limits, so that a surplus device is refused and the rest work.

use std::time::Duration;

use proxyhost_os::{capacity, descriptors};
use proxyhost_types::{Error, Result};

/// What a device takes without a connection or an instance, with its part of a job on all.
const LISTED_BYTES: u64 = 16 << 10;
/// The same with both.
const AWAKE_BYTES: u64 = 256 << 10;
/// The rest of the memory is for jobs, and for the kernel's side of the connections.
const PERCENT_FOR_DEVICES: u64 = 80;

/// The instances of so few devices are not worth dropping.
const SMALL_FLEET: usize = 100;
/// Those of more than this take a gigabyte.
const LARGE_FLEET: usize = 14_000;
/// Jobs that follow each other, like the states of a run, find the instance still there.
const LINGER: Duration = Duration::from_secs(3);

/// How many devices the fleet can list at all.
pub(super) fn most_devices() -> usize {
    // Instances may take half of either of these.
    let mapped = [capacity::address_space(), capacity::data()].into_iter().flatten().map(|bytes| bytes / 4);
    let bytes = mapped.chain(capacity::memory()).min().unwrap_or(u64::MAX);
    (bytes / LISTED_BYTES).try_into().unwrap_or(usize::MAX)
}

/// Fails if there is too little memory left to open another device.
pub(super) fn check_memory() -> Result<()> {
    let (Some(limit), Some(used)) = (capacity::memory(), capacity::memory_in_use()) else { return Ok(()) };
    if used <= limit / 100 * PERCENT_FOR_DEVICES {
        return Ok(());
    }
    Err(Error::execution(format!(
        "the host is near its limit of {} MiB of memory; give it more, or move some devices to another host",
        limit >> 20
    )))
}

/// How long an idle device keeps the instance of a stateless driver. `None` is for good.
pub(super) fn linger(devices: usize, room_for_instances: usize) -> Option<Duration> {
    let fits_memory = capacity::memory().is_none_or(|limit| devices as u64 <= limit / AWAKE_BYTES);
    if devices > LARGE_FLEET.min(room_for_instances) || !fits_memory {
        return Some(Duration::ZERO);
    }
    // The other devices' instances may take twice the room, as Python's do.
    if devices > SMALL_FLEET.min(room_for_instances / 2) { Some(LINGER) } else { None }
}

/// Raises the limit on open files to what so many devices may need, as far as this process can.
pub(super) fn raise_descriptors(devices: usize) {
    // A connection to the device, one to a master that uses TCP, and one to spare.
    const DESCRIPTORS_PER_DEVICE: usize = 3;
    const OTHER_DESCRIPTORS: usize = 512;
    let needed = devices * DESCRIPTORS_PER_DEVICE + OTHER_DESCRIPTORS;
    descriptors::raise_ceiling(needed);
    descriptors::raise_limit(needed);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instances_linger_only_where_all_of_them_fit() {
        assert_eq!(linger(50, 14_334), None);
        assert_eq!(linger(200, 14_334), Some(LINGER));
        assert_eq!(linger(50, 60), Some(LINGER));
        assert_eq!(linger(50, 40), Some(Duration::ZERO));
        assert_eq!(linger(100_000, 1 << 20), Some(Duration::ZERO));
    }
}
