//! Salt's `dig` and `dnsutil` modules. They need no program `dig`.

mod dig;
mod dnsutil;
mod resolver;
mod zone;

use proxyhost_core::Builtin;

pub fn functions() -> Vec<Builtin> {
    dig::functions().into_iter().chain(dnsutil::functions()).collect()
}
