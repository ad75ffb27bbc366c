//! Why a template failed, in Salt's words.

use std::fmt::{Display, Write};

use proxyhost_types::{Code, Error};

pub type Outcome<T = crate::python::Val> = Result<T, Fault>;

/// Parts a message from the lines that it quotes.
pub const EXCERPT_START: &str = "\n\n---\n";

#[derive(Clone, Debug)]
pub struct Fault {
    code: Code,
    message: String,
    /// Only the innermost place is kept.
    placed: bool,
}

/// Returns the fault that any other Python exception would be.
macro_rules! bail {
    ($($message:tt)*) => { return Err($crate::fault::Fault::other(format_args!($($message)*))) };
}
pub(crate) use bail;

impl Fault {
    fn new(code: Code, message: String) -> Self {
        Self { code, message, placed: false }
    }

    pub fn undefined(message: impl Display) -> Self {
        Self::new(Code::Execution, format!("Jinja variable {message}"))
    }

    /// Salt also gives this name to Jinja's `TemplateRuntimeError`.
    pub fn syntax(message: impl Display) -> Self {
        Self::new(Code::Execution, format!("Jinja syntax error: {message}"))
    }

    pub fn other(message: impl Display) -> Self {
        Self::new(Code::Execution, format!("Jinja error: {message}"))
    }

    /// Adds the place, and the lines around it as Salt's `get_context` shows them.
    pub fn at(mut self, name: &str, text: &str, line: usize) -> Self {
        const AROUND: usize = 5;
        const MAX_CHARS: usize = 2000;
        if std::mem::replace(&mut self.placed, true) {
            return self;
        }
        // A message can quote a value of any size, or the error of a nested template.
        self.message.truncate(self.message.floor_char_boundary(4 * MAX_CHARS));
        let first = line.saturating_sub(AROUND + 1);
        let _ = write!(
            self.message,
            "; line {line} of {name}{EXCERPT_START}{}",
            if first > 0 { "[...]\n" } else { "" }
        );
        for (index, text) in text.lines().enumerate().skip(first) {
            if index >= line + AROUND {
                self.message += "[...]\n";
                break;
            }
            let marker = if index + 1 == line { "    <======================" } else { "" };
            let _ = writeln!(self.message, "{text:.MAX_CHARS$}{marker}");
        }
        self.message += "---";
        self
    }

    /// As an error, which names at least the template.
    pub fn into_error(self, name: &str) -> Error {
        let message = if self.placed { self.message } else { format!("{}; in {name}", self.message) };
        Error { code: self.code, message }
    }
}

/// A function that the template called has failed.
impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let problem = format!("Problem running salt function in Jinja template: {error}");
        match error.code {
            Code::Arguments | Code::Exception => Self::other(error),
            Code::Withheld => Self::new(error.code, error.message),
            Code::Denied | Code::Cancelled => Self::new(error.code, problem),
            // A device's own trouble, such as a lost connection, has been dealt with where it arose.
            _ => Self::new(Code::Execution, problem),
        }
    }
}
