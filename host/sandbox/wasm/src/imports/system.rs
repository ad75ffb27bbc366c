//! The interface `system`.

use std::sync::LazyLock;
use std::time::{Duration, Instant, UNIX_EPOCH};

use super::State;
use crate::bindings::{Reply, shortened, wit};

pub const MOST_RANDOM_BYTES: u32 = 65_536;
const LONGEST_PANIC: usize = 4 << 10;

impl wit::system::Host for State {
    fn log(&mut self, level: String, message: String) -> wasmtime::Result<()> {
        Ok(self.log.lock().write(&*self.env, &level, &message)?)
    }

    fn panicking(&mut self, message: String) {
        self.panic = Some(shortened(&message, LONGEST_PANIC));
    }

    fn now(&mut self) -> u64 {
        UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64
    }

    fn monotonic(&mut self) -> u64 {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed().as_micros() as u64
    }

    async fn sleep(&mut self, milliseconds: u32) -> Reply<()> {
        tokio::time::sleep(Duration::from_millis(milliseconds.into())).await;
        Ok(())
    }

    fn random(&mut self, count: u32) -> Vec<u8> {
        let mut bytes = vec![0; count.min(MOST_RANDOM_BYTES) as usize];
        rand::fill(&mut bytes[..]);
        bytes
    }
}
