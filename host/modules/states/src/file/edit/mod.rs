//! Changes to part of a text file. `document` reads and writes the file, and `pattern`, `line`, `block` and `comment`
//! work on its text.

mod additions;
mod block;
mod comment;
pub mod document;
mod functions;
mod line;
mod pattern;
mod states;

pub use functions::functions;

pub fn states() -> Vec<proxyhost_core::Builtin> {
    states::functions().into_iter().chain(additions::functions()).collect()
}
