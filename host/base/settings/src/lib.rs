//! The keys under `proxy` that the host reads, and the check that a device's settings pass before any login.
//!
//! Each is declared once, in `table/`. A driver declares its own in its manifest, with the same macro.

mod check;
mod layers;
mod secret;
mod table;

pub use check::{Cause, Fault, Rules, has_host_option, is_declared, is_declared_flag, settle_flags};
pub use layers::overlay;
pub use secret::{Secret, is_reference, refuse_reference, secret_at};
pub use table::*;
