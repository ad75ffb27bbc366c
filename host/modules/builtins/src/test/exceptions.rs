//! What `test.raise_exception` makes of the name of a Python exception.

use proxyhost_types::{Error, Value};

const PYTHON: &str = "ArithmeticError AssertionError AttributeError BufferError ConnectionError \
    ConnectionRefusedError ConnectionResetError EOFError Exception FileExistsError FileNotFoundError ImportError \
    IndexError KeyError LookupError MemoryError NameError NotImplementedError OSError OverflowError PermissionError \
    RecursionError RuntimeError StopIteration SyntaxError SystemError TimeoutError ValueError ZeroDivisionError";

const SALT: &str = "AuthenticationError AuthorizationError LoaderError MinionError PublishError SaltCacheError \
    SaltClientError SaltConfigurationError SaltException SaltMasterError SaltRenderError SaltReqTimeoutError \
    SaltRunnerError SaltValidationError TemplateError TimeoutError";

const EXECUTION: &str =
    "ArgumentValueError CheckError CommandExecutionError InvalidConfigError InvalidEntityError";

/// The error that a job would report for it, if the name is known.
pub fn by_name(name: &str, args: &[Value]) -> Option<Error> {
    let among = |names: &str, name: &str| names.split_whitespace().any(|known| known == name);
    let message = match args {
        [] => String::new(),
        [key] if name == "KeyError" => key.repr(),
        [message] => message.to_string(),
        several => tuple(several),
    };
    match (name, name.strip_prefix("salt.exceptions.")) {
        ("TypeError", _) => Some(Error::arguments(message)),
        (_, Some("SaltInvocationError")) => Some(Error::invocation(message)),
        (_, Some(class)) if among(EXECUTION, class) => Some(Error::execution(message)),
        (_, Some(class)) if among(SALT, class) => Some(raised(name, &message)),
        _ => among(PYTHON, name).then(|| raised(name, &message)),
    }
}

/// Worded as the last line of a traceback.
pub fn raised(class: &str, message: &str) -> Error {
    Error::exception(if message.is_empty() { class.to_owned() } else { format!("{class}: {message}") })
}

/// Python's `repr` of a tuple.
pub fn tuple(items: &[Value]) -> String {
    let comma = if items.len() == 1 { "," } else { "" };
    format!("({}{comma})", items.iter().map(Value::repr).collect::<Vec<_>>().join(", "))
}
