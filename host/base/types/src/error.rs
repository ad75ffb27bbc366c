//! The error that can reach a job's return.

use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. The code chooses Salt's wording around the message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub code: Code,
    pub message: String,
}

macro_rules! codes {
    ($($(#[$doc:meta])* $case:ident $name:ident,)*) => {
        /// The kinds of [`Error`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Code {
            $($(#[$doc])* $case,)*
        }

        impl Code {
            /// The name that crosses the WIT boundary.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$case => stringify!($name),)*
                }
            }

            /// The set is open: a name from a later release counts as `execution`.
            pub fn from_name(name: &str) -> Self {
                match name {
                    $(stringify!($name) => Self::$case,)*
                    _ => Self::Execution,
                }
            }
        }

        impl Error {
            $($(#[$doc])* pub fn $name(message: impl fmt::Display) -> Self {
                Self { code: Code::$case, message: message.to_string() }
            })*
        }
    };
}

codes! {
    /// The work itself failed: Salt's `CommandExecutionError`.
    Execution execution,
    /// An argument or a setting is wrong: Salt's `SaltInvocationError`.
    Invocation invocation,
    /// Too few or too many arguments: Python's `TypeError`.
    Arguments arguments,
    /// There is no such function.
    Unavailable unavailable,
    /// A fault in the function, such as a panic: any other Python exception.
    Exception exception,
    /// The sandbox refused. The message names the setting that would allow it.
    Denied denied,
    /// A value that is withheld was used. The message names it, and the setting that would give it.
    Withheld withheld,
    /// A deadline passed.
    Timeout timeout,
    /// The device cannot be reached, or the connection broke.
    Disconnected disconnected,
    /// The device refused the login, or its identity could not be confirmed.
    Auth auth,
    /// A driver was called from inside one of its own calls.
    Reentrant reentrant,
    /// The job was killed.
    Cancelled cancelled,
}

impl Error {
    /// Puts `what: ` before the message.
    pub fn context(self, what: impl fmt::Display) -> Self {
        Self { code: self.code, message: format!("{what}: {}", self.message) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
