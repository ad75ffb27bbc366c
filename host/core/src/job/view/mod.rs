//! The parts of a context that only some functions need. Each borrows what it may touch, and no more.

mod driver;
mod entries;
mod files;
mod freshness;
mod functions;
mod sight;
mod transfers;

pub use self::driver::DriverLine;
pub use self::entries::Entries;
pub use self::files::Files;
pub use self::freshness::Freshness;
pub(crate) use self::freshness::load_plugin_grains;
pub use self::functions::Functions;
pub use self::sight::Sight;
pub(crate) use self::sight::tells_of_failure;
pub use self::transfers::Transfers;
