//! Tells the master and the engines when a device goes down or comes back.
//!
//! Salt's `manage.down` cannot show that, since a proxy answers for its device whatever state that is in.

use std::time::Duration;

use proxyhost_types::{Map, Value, map};
use tracing::warn;

use super::Driver;
use crate::upstream::Event;

/// An event is queued at once. This only ends the wait for room in the queue after it.
const SEND_TIME: Duration = Duration::from_secs(10);

impl Driver<'_> {
    /// The device cannot be opened. Further attempts that fail are no news.
    pub(super) fn note_down(&mut self, cause: &str) {
        if !std::mem::replace(&mut self.is_down, true) {
            self.tell("down", map! { "cause" => cause });
        }
    }

    pub(super) fn note_up(&mut self) {
        if std::mem::take(&mut self.is_down) {
            self.tell("up", Map::new());
        }
    }

    fn tell(&self, change: &str, details: Map) {
        if !self.process().is_lasting() {
            return;
        }
        let mut data = map! { "id" => self.device.id(), "proxytype" => self.device.facts().proxytype() };
        data.extend(details);
        let (tag, data) = (format!("proxyhost/device/{}/{change}", self.device.id()), Value::Map(data));
        self.minion.fire_local(&tag, &data);
        let minion = self.minion.clone();
        // The device's jobs do not wait for the master.
        tokio::spawn(async move {
            let sending = minion.process().upstream().send_event(minion.id(), Event::new(&tag, data));
            if let Ok(Err(error)) = tokio::time::timeout(SEND_TIME, sending).await {
                warn!(device = minion.id(), "Cannot send the event {tag}: {error}");
            }
        });
    }
}
