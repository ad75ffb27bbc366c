//! Clocks. Use these: in a guest, `Instant::now`, `SystemTime::now` and `thread::sleep` panic.

use std::time::Duration;

use proxyhost_types::Result;

use crate::bindings::{host, milliseconds};

/// The time since 1970, UTC.
pub fn now() -> Duration {
    Duration::from_micros(host::system::now())
}

/// The time since an arbitrary start. It never goes back.
pub fn monotonic() -> Duration {
    Duration::from_micros(host::system::monotonic())
}

/// Waits without using CPU. If the job is killed or its deadline passes, the instance ends here.
pub fn sleep(duration: Duration) -> Result<()> {
    Ok(host::system::sleep(milliseconds(duration))?)
}
