//! A master's publish key, its rotation, and the serials that each key has seen.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::secret::Secret;

/// How many jobs are remembered. On TCP each id has its own connection, so jobs come out of order.
pub(crate) const WINDOW: usize = 4096;
/// How long jobs under a replaced key may still be on their way.
const OVERLAP: Duration = Duration::from_secs(60);

pub(crate) struct PublishKey {
    pub secret: Secret,
    /// The master's signature of the key.
    proof: Vec<u8>,
    serials: Mutex<BTreeSet<i64>>,
}

impl PublishKey {
    /// False for a replay, and for a serial too old to tell.
    pub fn admits(&self, serial: i64) -> bool {
        let mut seen = self.serials.lock();
        if !seen.insert(serial) {
            return false;
        }
        seen.len() <= WINDOW || seen.pop_first() != Some(serial)
    }
}

/// A master's publish key and the one before it. They outlive a contact, so that a replay cannot.
#[derive(Default)]
pub(crate) struct Keyring {
    newest: Option<Arc<PublishKey>>,
    replaced: Option<(Arc<PublishKey>, Instant)>,
}

impl Keyring {
    fn usable(&self) -> impl Iterator<Item = &Arc<PublishKey>> {
        let replaced = self.replaced.iter().filter(|(_, when)| when.elapsed() < OVERLAP);
        self.newest.iter().chain(replaced.map(|(key, _)| key))
    }

    pub fn find(&self, proof: &[u8]) -> Option<Arc<PublishKey>> {
        self.usable().find(|key| key.proof == proof).cloned()
    }

    pub fn is_newest(&self, key: &Arc<PublishKey>) -> bool {
        self.newest.as_ref().is_some_and(|newest| Arc::ptr_eq(newest, key))
    }

    pub fn add(&mut self, proof: &[u8], secret: Secret) -> Arc<PublishKey> {
        if let Some(known) = self.find(proof) {
            return known;
        }
        let key = Arc::new(PublishKey { secret, proof: proof.to_vec(), serials: Mutex::default() });
        self.replaced = self.newest.replace(key.clone()).map(|old| (old, Instant::now()));
        key
    }

    pub fn open(&self, sealed: &[u8]) -> Option<(Arc<PublishKey>, Vec<u8>)> {
        self.usable().find_map(|key| Some((key.clone(), key.secret.open(sealed, b"")?)))
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::sleep;

    use super::*;
    use crate::secret::tests::KEY;

    #[test]
    fn a_serial_is_admitted_once_in_any_order() {
        let key = Keyring::default().add(b"proof", Secret::parse(KEY).unwrap());
        assert_eq!([3, 1, 3, 1].map(|serial| key.admits(serial)), [true, true, false, false]);
        assert!((4..5000).all(|serial| key.admits(serial)));
        assert_eq!([1, 2, 4999, 5000].map(|serial| key.admits(serial)), [false, false, false, true]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_replaced_key_opens_jobs_for_a_minute() {
        let mut keyring = Keyring::default();
        let sealed = keyring.add(b"old", Secret::parse(KEY).unwrap()).secret.seal(&[b"job"]);
        keyring.add(b"new", Secret::parse(format!("{}=", "A".repeat(75)).as_bytes()).unwrap());
        assert!(keyring.open(&sealed).is_some());
        sleep(OVERLAP).await;
        assert!(keyring.open(&sealed).is_none());
    }
}
