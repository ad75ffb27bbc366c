//! `file.*`, as states and as execution functions. All of it acts on the proxy's machine, never on the device.

mod diff;
mod directory;
mod disk;
mod functions;
mod managed;
mod source;

use proxyhost_core::Builtin;

pub use functions::functions;

pub fn states() -> Vec<Builtin> {
    managed::functions().into_iter().chain(directory::functions()).collect()
}
