//! Which device an id leads to: its endpoint, and the keys that the driver's connections have shown.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use proxyhost_types::{Error, Result};
use sha2::{Digest, Sha256};

use crate::runtime::KeyWatcher;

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
    pub fn new(id: &str, endpoint: Option<String>) -> Self {
        let name = match &endpoint {
            Some(endpoint) => format!("endpoint {endpoint}"),
            None => format!("id {id}"),
        };
        Self { folder: hex::encode(&Sha256::digest(name)[..16]), endpoint }
    }
}

/// What is known of the device at the other end. The transports tell it each key that they are shown.
#[derive(Default)]
pub(crate) struct Peer(Mutex<Known>);

#[derive(Default)]
struct Known {
    place: Option<Arc<Place>>,
    keys: Keys,
    /// While a call works from a record, the keys that every new connection must show.
    pinned: Keys,
}

impl KeyWatcher for Peer {
    fn shows(&self, protocol: &str, fingerprint: &str) -> Result<()> {
        let mut known = self.0.lock();
        known.keys.insert(protocol.to_owned(), fingerprint.to_owned());
        match known.pinned.get(protocol) {
            Some(pinned) if pinned != fingerprint => Err(Error::disconnected(format!(
                "it shows the key {fingerprint}, but the work in hand belongs to the device with {pinned}"
            ))),
            _ => Ok(()),
        }
    }
}

impl Peer {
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

    /// Starts afresh at a place. False if it was there before.
    pub(super) fn move_to(&self, place: Place) -> bool {
        let place = Some(Arc::new(place));
        let before =
            std::mem::replace(&mut *self.0.lock(), Known { place: place.clone(), ..Known::default() });
        before.place != place
    }

    pub(super) fn unpin(&self) {
        self.0.lock().pinned.clear();
    }
}
