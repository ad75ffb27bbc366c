//! Remembers what was withheld from common data, so that the devices have one view of it between them.

use std::collections::VecDeque;

use parking_lot::Mutex;
use proxyhost_types::Map;
use proxyhost_types::sharing::share;

use super::reader::Standing;
use super::secret::Secret;

const MAX_OUTLOOKS: usize = 16;

/// Who reads some data, and which credentials it could give away.
#[derive(PartialEq, Eq)]
pub(super) struct Outlook {
    pub reader: Standing,
    /// The number of the device's common set.
    pub common: Option<u64>,
    /// Those of the device's own that are anywhere in the data. Most are not, and so make no difference.
    pub own: Vec<Secret>,
}

/// The entries that change for each outlook, the newest first.
#[derive(Default)]
pub(super) struct Shown(Mutex<VecDeque<(Outlook, Map)>>);

impl Shown {
    /// `make` also tells whether its result holds for all who have this outlook. They wait for it meanwhile.
    pub fn get_or_make(&self, outlook: Outlook, make: impl FnOnce() -> (Map, bool)) -> Map {
        let mut shown = self.0.lock();
        if let Some((_, changes)) = shown.iter().find(|(known, _)| *known == outlook) {
            return changes.clone();
        }
        let (changes, is_for_all) = make();
        let changes = share(changes);
        if is_for_all {
            shown.truncate(MAX_OUTLOOKS - 1);
            shown.push_front((outlook, changes.clone()));
        }
        changes
    }
}
