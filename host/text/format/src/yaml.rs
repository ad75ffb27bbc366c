//! YAML 1.1, as Salt reads and writes it.
//!
//! Salt uses libyaml, and so does this, in a Rust port. A YAML 1.2 parser refuses what templates
//! commonly produce, such as a quoted string or a `{...}` that continues at a lower indentation.

mod compose;
mod dump;
pub(crate) mod scalar;

use proxyhost_types::Value;

pub use crate::node::Error;
pub(crate) use compose::parse;
pub use compose::size;
pub use dump::{Style, dump, dump_flow, dump_with};

/// Reads one document. An empty one is nil.
pub fn load(text: &str) -> Result<Value, Error> {
    parse(text)?.value()
}
