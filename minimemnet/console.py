"""What every command shares: its parser, how it reports a mistake, and plain-text tables."""

import argparse
import io
import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

from minimemnet.errors import UserError


class Parser(argparse.ArgumentParser):
    """A parser whose help ends with one example, and whose errors are one line."""

    def __init__(self, prog: str, description: str | None = None, example: str = "") -> None:
        super().__init__(
            prog=prog,
            description=description,
            epilog=f"example:\n  {example}" if example else None,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,  # an abbreviation would break when a later flag shares its start
        )

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message} (see `{self.prog} --help`)")


def run_command(command: Callable[[Sequence[str]], int], argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. A user's mistake is one message and status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the terminal may not be UTF-8
    try:
        return command(sys.argv[1:] if argv is None else argv)
    except UserError as error:
        message = str(error)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        sys.stdout = io.StringIO()
        return 0
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except KeyboardInterrupt as interrupt:
        warn(str(interrupt) or "interrupted")
        return 130
    warn(f"error: {message}")
    return 2


def warn(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def table(rows: Sequence[Sequence[str]]) -> str:
    """Align rows of cells: the first column to the left, the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in rows
    )
