//! The generated bindings, and the conversions at their edge. Only the macros' output may name them.

use std::time::Duration;

use proxyhost_types::{Code, Error, Result, Value, msgpack};

pub mod module {
    wit_bindgen::generate!({
        path: "../../wit",
        world: "proxyhost:plugin/module",
        pub_export_macro: true,
        export_macro_name: "export_functions",
        default_bindings_module: "proxyhost_sdk::bindings::module",
    });
}

/// The part of the world `proxy` that the world `module` lacks.
pub mod driver {
    wit_bindgen::generate!({
        path: "../../wit",
        inline: "package proxyhost:sdk; world driver { export proxyhost:plugin/lifecycle@1.0.0; }",
        world: "proxyhost:sdk/driver",
        with: { "proxyhost:plugin/types@1.0.0": super::host::types },
        pub_export_macro: true,
        export_macro_name: "export_lifecycle",
        default_bindings_module: "proxyhost_sdk::bindings::driver",
    });
}

pub(crate) use module::proxyhost::plugin as host;

impl From<host::types::Error> for Error {
    fn from(error: host::types::Error) -> Self {
        Self { code: Code::from_name(&error.code), message: error.message }
    }
}

impl From<Error> for host::types::Error {
    fn from(error: Error) -> Self {
        Self { code: error.code.as_str().to_owned(), message: error.message }
    }
}

/// Takes the bytes, so that a large reply is not held twice.
pub(crate) fn unpack(bytes: Vec<u8>) -> Result<Value> {
    msgpack::decode(&bytes)
}

pub(crate) fn milliseconds(duration: Duration) -> u32 {
    u32::try_from(duration.as_millis()).unwrap_or(u32::MAX)
}
