//! Which devices there are, the task that each one lives in, and the way in for a published job.
//!
//! [`Fleet`] puts the other folders together. `roster.rs` admits and dismisses devices, `startup.rs` brings one up,
//! and `driver/` then runs it until it stops. What a job does once it has reached a device is not known here.

mod aim;
mod announce;
mod capacity;
mod clock;
mod dispatch;
mod driver;
mod fatal;
mod logins;
mod members;
mod order;
mod rollout;
mod roster;
mod select;
mod startup;
mod startup_states;
mod sync;
mod top;
mod whole;

pub use self::aim::Aim;
pub use self::dispatch::Dispatcher;
pub use self::fatal::Fatal;
pub use self::roster::Roster;
pub use self::select::Selection;
pub use self::whole::{Fleet, Setup};
