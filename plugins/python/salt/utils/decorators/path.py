"""Functions that need a program, which the sandbox never has."""

import functools
from typing import Any

from salt.exceptions import CommandNotFoundError


def which(exe: Any) -> Any:
    def decorate(function: Any) -> Any:
        @functools.wraps(function)
        def missing(*args: Any, **kwargs: Any) -> Any:
            raise CommandNotFoundError(f"The '{exe}' binary was not found in $PATH.")

        return missing

    return decorate


which_bin = which
