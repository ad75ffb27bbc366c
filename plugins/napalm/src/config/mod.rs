//! Indented configs of the IOS family as data. Nothing here talks to a device.

mod editor;
mod script;
mod steps;
mod syntax;
#[cfg(test)]
mod tests;
mod tree;

pub use script::Script;
pub use steps::steps;
pub use syntax::{Dialect, says_absent};
pub use tree::Tree;
