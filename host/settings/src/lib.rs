//! The keys under `proxy` that the host reads, and the check that a device's settings pass before any login.
//!
//! Each is declared once, in `table/`. A driver declares its own in its manifest, with the same macro.

mod check;
mod secret;
mod table;

pub use check::{Cause, Fault, Rules, settle_flags};
pub use secret::{Secret, is_reference, refuse_reference, secret_at};
pub use table::*;
