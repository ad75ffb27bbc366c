//! What a plugin offers on one device, where it decides that for itself, as Salt's `__virtual__` does.
//!
//! A plugin is asked only when a job names it, so a device starts no runtime that it does not use.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use proxyhost_types::{Code, Result};

use crate::catalog::{Active, Loaded};
use crate::config::Facts;

#[derive(Default)]
pub(crate) struct Offers(Mutex<Vec<Offer>>);

/// A plugin's last answer.
struct Offer {
    asked: Arc<Loaded>,
    grounds: Grounds,
    answer: Result<Arc<Loaded>>,
}

/// What an answer depends on. It stands until the plugin is asked again.
pub(crate) struct Grounds {
    facts: Weak<Facts>,
    driver: Option<Weak<Loaded>>,
}

impl Grounds {
    pub fn new(facts: &Arc<Facts>, driver: Option<&Arc<Loaded>>) -> Self {
        Self { facts: Arc::downgrade(facts), driver: driver.map(Arc::downgrade) }
    }

    fn is_same(&self, other: &Self) -> bool {
        self.facts.ptr_eq(&other.facts)
            && self.driver.as_ref().map(Weak::as_ptr) == other.driver.as_ref().map(Weak::as_ptr)
    }

    fn expire(&mut self) {
        self.facts = Weak::new();
    }
}

impl Offers {
    /// The plugin with the functions that it has here, or why it has none.
    pub fn last_answer(&self, plugin: &Loaded) -> Option<Result<Arc<Loaded>>> {
        self.0.lock().iter().find(|offer| offer.asked.place == plugin.place).map(|offer| offer.answer.clone())
    }

    pub fn is_current(&self, plugin: &Arc<Loaded>, grounds: &Grounds) -> bool {
        self.0.lock().iter().any(|offer| Arc::ptr_eq(&offer.asked, plugin) && offer.grounds.is_same(grounds))
    }

    /// Also forgets the answers of plugins that are no longer `active`.
    pub fn note(
        &self,
        asked: Arc<Loaded>,
        mut grounds: Grounds,
        answer: Result<Arc<Loaded>>,
        active: &Active,
    ) {
        // Only a refusal is worth remembering. After any other failure it is asked again.
        if answer.as_ref().is_err_and(|error| error.code != Code::Unavailable) {
            grounds.expire();
        }
        let mut offers = self.0.lock();
        offers.retain(|offer| offer.asked.place != asked.place && active.has_place(&offer.asked.place));
        offers.push(Offer { asked, grounds, answer });
    }

    pub(super) fn expire(&self) {
        self.0.lock().iter_mut().for_each(|offer| offer.grounds.expire());
    }
}
