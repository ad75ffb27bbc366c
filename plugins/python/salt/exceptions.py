"""Salt's exceptions. The class decides how a failed job is worded."""

from typing import Any


def get_error_message(error: BaseException) -> Any:
    return error.args[0] if error.args else ""


def _outline(value: Any, indent: str = "") -> list[str]:
    if isinstance(value, dict):
        lines = [f"{indent}----------"] if indent else []
        for key in sorted(value, key=str):
            lines += [f"{indent}{key}:", *_outline(value[key], indent + "    ")]
        return lines
    if isinstance(value, list | tuple):
        return [f"{indent}- {item}" for item in value]
    return [indent + line for line in str(value).splitlines()]


class SaltException(Exception):
    def __init__(self, message: Any = "") -> None:
        self.message = self.strerror = str(message)
        super().__init__(self.message)


class CommandExecutionError(SaltException):
    def __init__(self, message: Any = "", info: Any = None) -> None:
        self.error, self.info = str(message), info
        self.strerror_without_changes = self._with(
            {key: it for key, it in info.items() if key != "changes"}
            if isinstance(info, dict)
            else info
        )
        super().__init__(self._with(info))

    def _with(self, info: Any) -> str:
        if not info:
            return self.error
        start = self.error and self.error + (" " if self.error[-1] in ".?!" else ". ")
        return "\n".join([f"{start}Additional info follows:\n", *_outline(info)])


class SaltInvocationError(SaltException, TypeError): ...


class ArgumentValueError(CommandExecutionError): ...


class CheckError(CommandExecutionError): ...


class InvalidConfigError(CommandExecutionError): ...


class InvalidEntityError(CommandExecutionError): ...


class AuthenticationError(SaltException): ...


class CommandNotFoundError(SaltException): ...


class LoaderError(SaltException): ...


class MinionError(SaltException): ...


class SaltClientError(SaltException): ...


class SaltConfigurationError(SaltException): ...


class SaltRenderError(SaltException): ...


class SaltReqTimeoutError(SaltException): ...


class TimeoutError(SaltException): ...


class SaltSystemExit(SystemExit):
    def __init__(self, code: int = 0, msg: str | None = None) -> None:
        super().__init__(msg or code)
        self.message = msg
