//! Compares the kernel's limits with the size of the fleet.

use std::sync::atomic::{AtomicU64, Ordering};

/// A connection to the device, one to a master that uses TCP, and one to spare.
const DESCRIPTORS_PER_DEVICE: u64 = 3;
/// An instance's memory and stack, each with a guard.
const MAPPINGS_PER_DEVICE: u64 = 4;
const RESERVE: u64 = 512;

/// Raises the limit on open files as far as this process may, and names any limit that is still too low.
pub(crate) fn check(devices: usize) {
    static CHECKED: AtomicU64 = AtomicU64::new(0);
    let devices = devices as u64;
    if CHECKED.fetch_max(devices, Ordering::Relaxed) >= devices {
        return;
    }
    let descriptors = raise_descriptors(devices * DESCRIPTORS_PER_DEVICE + RESERVE);
    let mappings =
        std::fs::read_to_string("/proc/sys/vm/max_map_count").ok().and_then(|text| text.trim().parse().ok());
    shortfalls(devices, descriptors, mappings).iter().for_each(|line| tracing::warn!("{line}"));
}

fn shortfalls(devices: u64, descriptors: Option<u64>, mappings: Option<u64>) -> Vec<String> {
    let short = |limit: Option<u64>, each| {
        let needed = devices * each + RESERVE;
        limit.filter(|limit| *limit < needed).map(|limit| (limit, needed))
    };
    let files = short(descriptors, DESCRIPTORS_PER_DEVICE).map(|(limit, needed)| {
        format!(
            "{devices} devices may need {needed} open files, but the hard limit is {limit}; \
             set LimitNOFILE={needed} in the service, or `ulimit -Hn {needed}`"
        )
    });
    let maps = short(mappings, MAPPINGS_PER_DEVICE).map(|(limit, needed)| {
        format!(
            "{devices} devices need {needed} memory mappings, but vm.max_map_count is {limit}; \
             run `sysctl -w vm.max_map_count={}`",
            needed * 2
        )
    });
    files.into_iter().chain(maps).collect()
}

#[cfg(unix)]
fn raise_descriptors(needed: u64) -> Option<u64> {
    use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};
    let (soft, hard) = getrlimit(RLIMIT_NOFILE).ok()?;
    // Only root can raise the hard limit; anyone can raise the soft one to meet it.
    if soft < needed && setrlimit(RLIMIT_NOFILE, needed, hard.max(needed)).is_err() {
        _ = setrlimit(RLIMIT_NOFILE, hard, hard);
    }
    getrlimit(RLIMIT_NOFILE).ok().map(|(soft, _)| soft)
}

#[cfg(not(unix))]
fn raise_descriptors(_needed: u64) -> Option<u64> {
    None
}

#[cfg(test)]
mod tests {
    use super::shortfalls;

    #[test]
    fn only_a_limit_that_is_too_low_is_named() {
        assert!(shortfalls(10_000, Some(524_288), Some(65_530)).is_empty());
        let lines = shortfalls(20_000, Some(1024), Some(65_530));
        assert!(lines[0].contains("LimitNOFILE=60512"));
        assert!(lines[1].contains("vm.max_map_count=161024"));
    }
}
