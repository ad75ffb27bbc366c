//! The code that Wasmtime generates from the WIT, and the conversions at its edge.

use proxyhost_types::{Code, Error};

wasmtime::component::bindgen!({
    path: "../../../wit",
    world: "proxy",
    imports: {
        "proxyhost:plugin/salt.call": async,
        "proxyhost:plugin/salt.pillar": async,
        "proxyhost:plugin/salt.opts": async,
        "proxyhost:plugin/system.sleep": async,
        "proxyhost:plugin/system.log": trappable,
        "proxyhost:plugin/files": async,
        "proxyhost:plugin/io": async,
        "proxyhost:plugin/ssh": async,
        "proxyhost:plugin/http": async,
        "proxyhost:plugin/tcp": async,
        "proxyhost:plugin/datagram": async,
        "proxyhost:plugin/terminal": async,
        "proxyhost:plugin/text": async,
        "proxyhost:plugin/netconf": async,
        "proxyhost:plugin/snmp": async,
    },
    exports: { default: async },
    with: {
        "proxyhost:plugin/io.channel": crate::handles::OpenChannel,
        "proxyhost:plugin/ssh.session": crate::handles::OpenSession,
        "proxyhost:plugin/terminal.console": crate::handles::OpenTerminal,
        "proxyhost:plugin/netconf.session": crate::handles::OpenNetconf,
    },
});

pub use self::exports::proxyhost::plugin::{functions, lifecycle};
pub use self::proxyhost::plugin as wit;

/// What a fallible import or export gives.
pub type Reply<T> = Result<T, wit::types::Error>;

const LONGEST_ERROR: usize = 64 << 10;

impl From<Error> for wit::types::Error {
    fn from(error: Error) -> Self {
        Self { code: error.code.as_str().to_owned(), message: error.message }
    }
}

impl From<wit::types::Error> for Error {
    fn from(error: wit::types::Error) -> Self {
        Self { code: Code::from_name(&error.code), message: shortened(&error.message, LONGEST_ERROR) }
    }
}

pub fn shortened(text: &str, most: usize) -> String {
    let kept = &text[..text.floor_char_boundary(most)];
    if kept.len() < text.len() { format!("{kept}...") } else { kept.to_owned() }
}
