//! Notices that the machine's clock has been set.

use std::time::Instant;

use jiff::{SignedDuration, Timestamp};

/// Two clocks cannot be read at the very same moment.
const TOLERANCE: SignedDuration = SignedDuration::from_secs(1);

/// The machine's clock beside one that cannot be set, as they were at the last look.
pub(crate) struct Clock {
    wall: Timestamp,
    steady: Instant,
}

impl Default for Clock {
    fn default() -> Self {
        Self { wall: Timestamp::now(), steady: Instant::now() }
    }
}

impl Clock {
    /// How far it has been set since the last look, if it has. A step back is negative.
    pub fn step(&mut self) -> Option<SignedDuration> {
        let before = std::mem::take(self);
        let elapsed = SignedDuration::try_from(self.steady - before.steady).ok()?;
        let step = self.wall.duration_since(before.wall) - elapsed;
        (step.abs() > TOLERANCE).then_some(step)
    }
}
