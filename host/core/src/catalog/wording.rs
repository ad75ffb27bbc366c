//! The words in a plugin's own files.

use std::sync::Arc;

use crate::runtime::{Python, PythonFile, Source};

/// A plugin's own files, which show what use it has for a name that it does not declare.
#[derive(Clone)]
pub(crate) enum Wording {
    /// It declares whatever it reads.
    Bundled,
    Compiled(Arc<[u8]>),
    Python(Arc<Python>),
}

impl Wording {
    pub fn of(source: &Source) -> Self {
        match &source.python {
            Some(python) => Self::Python(python.clone()),
            None if source.bundled => Self::Bundled,
            None => Self::Compiled(source.bytes.clone()),
        }
    }

    /// Its source code, if it came as such.
    pub fn sources(&self) -> &[PythonFile] {
        match self {
            Self::Python(python) => &python.files,
            Self::Bundled | Self::Compiled(_) => &[],
        }
    }

    pub fn has(&self, name: &str) -> bool {
        match self {
            Self::Bundled => false,
            // Compiled texts have nothing between them, so a name cannot be told from a part of one.
            Self::Compiled(bytes) => memchr::memmem::find(bytes, name.as_bytes()).is_some(),
            Self::Python(python) => python.files.iter().any(|file| has_word(&file.bytes, name)),
        }
    }
}

fn has_word(code: &[u8], name: &str) -> bool {
    let is_in_name =
        |at: usize| code.get(at).is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    let mut places = memchr::memmem::find_iter(code, name.as_bytes());
    places.any(|at| !at.checked_sub(1).is_some_and(is_in_name) && !is_in_name(at + name.len()))
}
