//! What is wrong with a template, as far as that shows without rendering it.

use proxyhost_types::Error;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flaw {
    pub cause: Cause,
    /// What is wrong, without the place and without the lines around it.
    pub problem: String,
    /// From 1. A flaw in the choice of renderers or of Jinja's settings has none.
    pub line: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// There is no filter of this name.
    Filter(String),
    /// There is no test of this name.
    Test(String),
    /// The renderer of this name does not exist or is not allowed.
    Renderer(String),
    /// The text, its first line or an option that says how to read it does not parse.
    Syntax,
}

impl Flaw {
    pub(crate) fn syntax(problem: String, line: Option<usize>) -> Self {
        Self { cause: Cause::Syntax, problem, line }
    }
}

impl From<Error> for Flaw {
    fn from(error: Error) -> Self {
        Self::syntax(error.message, None)
    }
}
