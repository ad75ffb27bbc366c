//! How the commands of all devices share the proxy's machine.

use std::sync::LazyLock;
use std::time::Duration;

use proxyhost_fair::Pool;
use proxyhost_types::{Error, Result};
use tokio::time::{sleep, timeout};

/// The most commands of one device.
const SHARE: usize = 64;
/// A command that has run for this long no longer counts as fresh.
const FRESH_TIME: Duration = Duration::from_secs(2);
const TURN_TIME: Duration = Duration::from_secs(6 * 3600);

/// One job may ask for a command on each of thousands of devices. The rest wait their turn.
static FRESH: LazyLock<Pool> = LazyLock::new(|| Pool::new(256, SHARE));
/// Larger, so that the commands which hang leave room. Each holds up to four descriptors.
static RUNNING: LazyLock<Pool> =
    LazyLock::new(|| Pool::new((proxyhost_os::descriptors::limit() / 8).clamp(16, 1024), SHARE));

/// Runs `command` once the device has its turn.
pub async fn run<T>(device: &str, command: impl Future<Output = T>) -> Result<T> {
    let places = async { (RUNNING.take(device).await, FRESH.take(device).await) };
    let Ok((_running, fresh)) = timeout(TURN_TIME, places).await else {
        return Err(Error::timeout("the command was not run, since it waited 6 hours for others to end"));
    };
    let mut command = std::pin::pin!(command);
    tokio::select! {
        outcome = &mut command => return Ok(outcome),
        () = sleep(FRESH_TIME) => drop(fresh),
    }
    Ok(command.await)
}
