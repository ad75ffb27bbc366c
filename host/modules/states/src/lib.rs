//! Salt's state system: `state.*`, the compiler and runner behind it, and the built-in state modules.
//!
//! SLS files become high data and then ordered chunks in `compile`, and `run` calls a state function for each.
//! The runner does not know whether that function is built in or a plugin's.

mod api;
mod compile;
mod disabled;
// Owners and modes run all through it.
#[cfg(unix)]
mod file;
mod modules;
mod outcome;
mod place;
mod requests;
mod run;
mod session;
mod shared;
mod turn;

use proxyhost_core::Builtin;

pub use run::CHECK_OPTIONS;
pub use run::arguments::{RESERVED, argument_fault, is_unsupported, steering};

/// The execution functions `state.*` and `file.*`.
pub fn functions() -> Vec<Builtin> {
    let mut all = api::functions();
    all.extend(disabled::functions());
    all.extend(requests::functions());
    #[cfg(unix)]
    all.extend(file::functions());
    all
}

/// Every built-in state function.
pub fn states() -> Vec<Builtin> {
    #[cfg_attr(windows, expect(unused_mut))]
    let mut all = modules::all();
    #[cfg(unix)]
    all.extend(file::states());
    all
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_function_is_documented_and_closed_to_guests() {
        for builtin in super::functions().into_iter().chain(super::states()) {
            assert!(!builtin.signature.doc.is_empty(), "{}", builtin.signature.name);
            assert!(!builtin.guest_safe, "{}", builtin.signature.name);
        }
    }
}
