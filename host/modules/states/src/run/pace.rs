//! Keeps a run from holding a thread that other devices need.

use std::time::{Duration, Instant};

use proxyhost_core::aside;

/// How long a large run keeps one of the runtime's threads. States that wait for something give it up sooner.
const TURN: Duration = Duration::from_micros(200);
/// Giving up the thread costs about as much as a quick state, and a small run takes only a few turns.
const SMALL_RUNS_TURN: Duration = Duration::from_micros(800);
/// How long it keeps a thread for long work. Between two such turns it can be killed, and others get theirs.
const TURN_ASIDE: Duration = Duration::from_millis(250);

pub struct Pace {
    /// A small run is over before another thread would pay.
    is_large: bool,
    turn_began: Instant,
}

impl Pace {
    pub fn new(is_large: bool) -> Self {
        Self { is_large, turn_began: Instant::now() }
    }

    pub fn is_large(&self) -> bool {
        self.is_large
    }

    fn turn(&self) -> Duration {
        if aside::is_entered() {
            TURN_ASIDE
        } else if self.is_large {
            TURN
        } else {
            SMALL_RUNS_TURN
        }
    }

    /// Comes before work on all the chunks at once.
    pub async fn before_all(&mut self) {
        if self.is_large && !aside::is_entered() {
            aside::enter().await;
            self.turn_began = Instant::now();
        }
    }

    /// Comes before each step on one chunk. Only a step that does nothing but compute may be taken aside.
    pub async fn before_step(&mut self, only_computes: bool) {
        let may_be_aside = self.is_large && only_computes;
        if aside::is_entered() && !may_be_aside {
            aside::leave().await;
        } else if self.turn_began.elapsed() < self.turn() {
            return;
        } else if may_be_aside {
            aside::leave().await;
            aside::enter().await;
        } else {
            tokio::task::yield_now().await;
        }
        self.turn_began = Instant::now();
    }
}
