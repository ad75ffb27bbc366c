//! Adds a remedy to the parser's errors, for the mistakes that a first command tends to have.

use clap::error::{ContextKind, ContextValue, ErrorKind};

const NO_TARGET: &str = "\
call needs a target and then a function, as `salt` does. The target '*' means every device:

    proxyhost call '*' test.ping

For more information, try '--help'.
";
const NO_PASSWORD_FLAG: &str =
    "other users could read a password there; use --ask-pass, or --set password=secret:env:NAME";

/// `command` is the word after `proxyhost`.
pub fn explain(mut error: clap::Error, command: &str) -> clap::Error {
    if command == "call" && error.kind() == ErrorKind::MissingRequiredArgument {
        return clap::Error::raw(error.kind(), NO_TARGET);
    }
    let is_password_flag = matches!(
        error.get(ContextKind::InvalidArg),
        Some(ContextValue::String(flag)) if ["--password", "--passwd", "--pass"].contains(&flag.as_str())
    );
    if is_password_flag && matches!(command, "run" | "call") {
        error.remove(ContextKind::SuggestedArg);
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![NO_PASSWORD_FLAG.into()]));
    }
    error
}
