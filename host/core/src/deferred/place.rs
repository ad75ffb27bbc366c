//! Which device an id leads to: its endpoint, and the keys that the driver's connections have shown.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use proxyhost_types::{Error, Result};
use sha2::{Digest, Sha256};

use crate::{Device, Fleet};

/// Fingerprints by protocol, since one device may have a key for SSH and a certificate for HTTPS.
pub(super) type Keys = BTreeMap<String, String>;

/// Where a device is, by its settings.
#[derive(Debug, PartialEq)]
pub(super) struct Place {
    /// A device without one goes by its id.
    pub endpoint: Option<String>,
    /// The name of the folder of its records.
    pub folder: String,
}

impl Place {
    fn new(id: &str, endpoint: Option<String>) -> Self {
        let name = match &endpoint {
            Some(endpoint) => format!("endpoint {endpoint}"),
            None => format!("id {id}"),
        };
        Self { folder: hex::encode(&Sha256::digest(name)[..16]), endpoint }
    }
}

/// What is known of the device at the other end. The transports tell it each key that they are shown.
#[derive(Default)]
pub struct Peer(Mutex<Known>);

#[derive(Default)]
struct Known {
    place: Option<Arc<Place>>,
    keys: Keys,
    /// While a call works from a record, the keys that every new connection must show.
    pinned: Keys,
}

impl Peer {
    /// Notes a key. The error refuses the connection: a call that reconnects must not go on with another device.
    pub fn shows(&self, protocol: &str, fingerprint: &str) -> Result<()> {
        let mut known = self.0.lock();
        known.keys.insert(protocol.to_owned(), fingerprint.to_owned());
        match known.pinned.get(protocol) {
            Some(pinned) if pinned != fingerprint => Err(Error::disconnected(format!(
                "it shows the key {fingerprint}, but the work in hand belongs to the device with {pinned}"
            ))),
            _ => Ok(()),
        }
    }

    /// `None` until the device has settings.
    pub(super) fn place(&self) -> Option<Arc<Place>> {
        self.0.lock().place.clone()
    }

    pub(super) fn keys(&self) -> Keys {
        self.0.lock().keys.clone()
    }

    /// The keys to note in a new record. After a refused connection, these are still the first device's.
    pub(super) fn keys_at_work(&self) -> Keys {
        let known = self.0.lock();
        let mut keys = known.keys.clone();
        keys.extend(known.pinned.clone());
        keys
    }

    pub(super) fn pin(&self, keys: &Keys) {
        self.0.lock().pinned.extend(keys.clone());
    }

    pub(super) fn unpin(&self) {
        self.0.lock().pinned.clear();
    }
}

impl Device {
    async fn place_by_settings(&self, fleet: &Fleet) -> Place {
        Place::new(&self.id, fleet.runtime.endpoint(&self.facts().proxy).await)
    }

    /// Starts afresh, for a driver that is about to be opened with the present settings.
    pub(crate) async fn locate(self: &Arc<Self>, fleet: &Arc<Fleet>) {
        let place = Arc::new(self.place_by_settings(fleet).await);
        let before = std::mem::replace(
            &mut *self.peer.0.lock(),
            Known { place: Some(place.clone()), ..Known::default() },
        );
        if before.place != Some(place) {
            self.review_calls_soon(fleet);
        }
    }

    /// Whether the settings now lead elsewhere than the driver was opened for. Its next connection would follow them.
    pub(crate) async fn has_moved(&self, fleet: &Fleet) -> bool {
        let place = self.place_by_settings(fleet).await;
        self.peer.place().as_deref() != Some(&place)
    }
}
