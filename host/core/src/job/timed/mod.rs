//! Runs what a device's agenda says is due.

mod beacon;
mod engine;
mod runner;
mod scheduled;

pub use self::beacon::check_beacon;
pub(crate) use self::scheduled::return_scheduled;
