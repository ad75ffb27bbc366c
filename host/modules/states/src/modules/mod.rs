//! The built-in state modules that work through execution functions, and so act wherever those do.

mod cmd;
mod event;
mod git;
mod grains;
mod http;
mod looping;
pub mod module;
mod netconfig;
mod pkg;
mod schedule;
mod service;
mod test;

use proxyhost_core::Builtin;

pub fn all() -> Vec<Builtin> {
    let modules = [
        cmd::functions,
        event::functions,
        git::functions,
        grains::functions,
        http::functions,
        looping::functions,
        module::functions,
        netconfig::functions,
        pkg::functions,
        schedule::functions,
        service::functions,
        test::functions,
    ];
    modules.into_iter().flat_map(|functions| functions()).collect()
}
