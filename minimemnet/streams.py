"""Keep a command working when its output is closed or full, and remember that it was."""

import errno
import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TextIO

CLOSED = (errno.EPIPE, errno.EINVAL, errno.EBADF)  # on Windows a closed pipe is EINVAL


@contextmanager
def guarded_streams() -> Iterator[list[OSError]]:
    """Inside, printing never raises. The errors that it would have raised go into the list."""
    errors: list[OSError] = []
    with ExitStack() as undo:
        for name in ("stdout", "stderr"):
            if getattr(sys, name) is None:  # it was closed before Python started
                setattr(sys, name, _Missing())
                undo.callback(setattr, sys, name, None)
            stream = getattr(sys, name)
            for method in ("write", "flush"):
                undo.callback(setattr, stream, method, getattr(stream, method))
                setattr(stream, method, _guarded(getattr(stream, method), stream, errors))
            undo.callback(stream.flush)
        yield errors


def _guarded(method: Callable[..., Any], stream: TextIO, errors: list[OSError]) -> Any:
    def call(*arguments: Any) -> Any:
        try:
            return method(*arguments)
        except OSError as error:
            errors.append(error)
            # Python flushes the stream once more as it exits, and would print that error too.
            with suppress(OSError), open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), stream.fileno())
            return 0

    return call


class _Missing(io.StringIO):
    def write(self, text: str) -> int:
        raise OSError(errno.EBADF, "it is closed")
