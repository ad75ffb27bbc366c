//! Indented device configs as data. Nothing here names a vendor or talks to a device: what a platform does is in
//! its [`Rules`], and [`converge`] works through the trait [`Running`].
//!
//! A gap in the rules costs precision in a forecast, or one more round of an undo. What a change did is always
//! read back.

mod blame;
pub mod bytes;
mod commands;
mod converge;
mod diff;
mod finder;
mod forecast;
mod lifelines;
mod numbers;
mod pattern;
mod plan;
mod replacement;
mod revert;
mod rules;
mod script;
mod tree;
mod words;

pub use blame::{Blame, Evidence, Timing, blame};
pub use commands::{Command, as_stored, block_length, commands, filled_lines, typable};
pub use converge::{Goal, Reached, Refusal, Running, converge};
pub use forecast::Forecast;
pub use lifelines::Login;
pub use replacement::replacement;
pub use revert::{Reverted, revert};
pub use rules::Rules;
pub use script::{Batch, Script};
pub use tree::Tree;
