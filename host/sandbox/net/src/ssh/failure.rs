//! The wording of russh's errors.

use std::io;

use proxyhost_types::Error;

use super::algorithms;
use crate::endpoint::printable;

pub(super) fn failure(error: russh::Error) -> Error {
    use russh::Error::{Disconnect, HUP, IO, NoCommonAlgo, RecvError, SendError, Version};
    let closed = || Error::disconnected("the server closed the connection");
    match error {
        NoCommonAlgo { kind, theirs, .. } => algorithms::mismatch(&kind, &theirs),
        Version => Error::disconnected("what answers there is not an SSH 2 server"),
        Disconnect | HUP | SendError | RecvError => closed(),
        IO(error) if error.kind() == io::ErrorKind::UnexpectedEof => closed(),
        other => Error::disconnected(printable(&other.to_string())),
    }
}
