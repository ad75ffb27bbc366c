//! An executor that delays a job by a share of `splaytime`, which is always the same for one id.

use proxyhost_sdk::prelude::*;

const SHARES: u32 = 8192;

/// Jenkins's one-at-a-time hash, with which Salt gives a device the same delay.
fn share(id: &str) -> u32 {
    let mixed = id.bytes().fold(0u32, |hash, byte| {
        let hash = hash.wrapping_add(byte.into()).wrapping_mul(1 + (1 << 10));
        hash ^ hash >> 6
    });
    let hash = mixed.wrapping_mul(1 + (1 << 3));
    (hash ^ hash >> 11).wrapping_mul(1 + (1 << 15)) % SHARES
}

/// Spreads jobs over time.
#[plugin]
mod splay {
    use super::*;

    /// Wait up to `splaytime` seconds, from the job's `executor_opts` or the config (300), then pass the job on.
    #[kind("executor")]
    pub fn execute(_function: &str, job: Map) -> Result<Map> {
        let asked = job.lookup("executor_opts:splaytime", ":").cloned().or_else(|| salt::opts("splaytime"));
        let most = asked.map_or(Ok(300.0), f64::from_value).ok().filter(|most| *most > 0.0);
        let most = most.ok_or_else(|| Error::invocation("splaytime must be a positive integer"))?;
        let id = salt::grains("id").unwrap_or_default().to_string();
        Ok(map! { "delay" => (most * f64::from(share(&id)) / f64::from(SHARES)).floor() })
    }
}
