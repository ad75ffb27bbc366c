//! A function, as far as a check needs to know it.

use proxyhost_types::{Export, Kind, Signature};

use crate::catalog::Loaded;

#[derive(Clone, Copy)]
pub(crate) enum Callee<'a> {
    Builtin { kind: &'a Kind, signature: &'a Signature, guest_safe: bool },
    Plugin(&'a Loaded, &'a Export),
}

impl<'a> Callee<'a> {
    pub fn kind(self) -> &'a Kind {
        match self {
            Self::Builtin { kind, .. } => kind,
            Self::Plugin(_, export) => &export.kind,
        }
    }

    pub fn signature(self) -> &'a Signature {
        match self {
            Self::Builtin { signature, .. } => signature,
            Self::Plugin(_, export) => &export.signature,
        }
    }
}
