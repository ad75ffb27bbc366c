//! What ends the process against its will.

use tokio::sync::SetOnce;

/// Why the process cannot go on.
#[derive(Clone, Debug)]
pub enum Fatal {
    /// The master rejected the key.
    Rejected(String),
    /// The settings, the keys or the driver are wrong, and a retry would not mend them.
    Broken(String),
}

/// The first fault counts.
#[derive(Default)]
pub(super) struct Alarm(SetOnce<Fatal>);

impl Alarm {
    pub fn raise(&self, fatal: Fatal) {
        _ = self.0.set(fatal);
    }

    /// Reports the end, and waits for it.
    pub async fn abort(&self, fatal: Fatal) {
        self.raise(fatal);
        std::future::pending().await
    }

    pub async fn raised(&self) -> Fatal {
        self.0.wait().await.clone()
    }
}
