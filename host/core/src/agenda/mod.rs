//! What a device does without being asked: its schedule, beacons and engines.
//!
//! Each device's [`Agenda`] keeps its own entries, and has one place in the process's timer: the time of its earliest.
//! It knows what is due, and not how that is run, which it leaves to a [`Runner`].

mod beacons;
mod clock;
mod engines;
mod entries;
mod plan;
mod runner;
mod saved;
mod schedule;
mod slot;
mod timer;

pub use self::beacons::beacon_settings;
pub(crate) use self::beacons::{BEACON_HOST_KEYS, check_beacon_keys};
pub(crate) use self::clock::Clock;
pub(crate) use self::engines::{Inbox, NewEngine};
pub(crate) use self::entries::{DEFERRED_PREFIX, section};
pub use self::entries::{MAX_ENTRIES, Timed, is_deferred};
pub(crate) use self::plan::Agenda;
pub(crate) use self::runner::Runner;
pub(crate) use self::schedule::call_of;
pub use self::schedule::{EntryStatus, SCHEDULE_SETTINGS};
pub(crate) use self::timer::Timer;
