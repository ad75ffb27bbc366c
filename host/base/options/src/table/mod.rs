//! Every option that the host reads, by topic.

mod automation;
mod devices;
mod limits;
mod master;
mod plugins;
mod process;
mod states;
mod trees;

pub use automation::*;
pub use devices::*;
pub use limits::*;
pub use master::*;
pub use plugins::*;
pub use process::*;
pub use states::*;
pub use trees::*;

use crate::{Declared, Group};

pub(crate) const LIMITS: Group = limits::GROUP;

/// In the order of the reference.
pub const GROUPS: [Group; 8] = [
    process::GROUP,
    master::GROUP,
    devices::GROUP,
    limits::GROUP,
    plugins::GROUP,
    trees::GROUP,
    states::GROUP,
    automation::GROUP,
];

pub fn all() -> impl Iterator<Item = &'static Declared> {
    GROUPS.iter().flat_map(|group| group.options)
}

pub fn find(name: &str) -> Option<&'static Declared> {
    all().find(|option| option.name == name)
}
