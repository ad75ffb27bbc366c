//! Keeps a call from writing when its caller tried to hold it back: `test=True`, `commit=False`, `revert_in=5`.
//!
//! Every call passes through here. The binder refuses a keyword that a function does not take, so the danger is in
//! the functions that take any. A built-in of that sort refuses `test=True` unless a table below says otherwise.
//! A near miss of any other keyword is refused here too.

mod flags;
mod keywords;
mod positional;
mod screen;
mod words;

pub use self::flags::settle;
pub use self::keywords::misspelt;
pub(crate) use self::screen::{is_opaque, refuse_slips, screen, screen_job, slips, vet};
pub use self::words::{Slip, is_word};
