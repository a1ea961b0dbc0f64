"""Parse a command's flags, report a user's mistake, show progress, and print tables."""

import argparse
import io
import multiprocessing
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields
from typing import Any, NoReturn, TypeVar

from tqdm import tqdm

from minimemnet import __version__
from minimemnet.settings import PARTS, Settings, flag
from minimemnet.support.errors import UserError

Item = TypeVar("Item")


class Once(argparse.Action):
    """Refuse a second, different value of a flag, where argparse would drop the first."""

    def __call__(self, parser: Any, args: Any, value: Any, flag: str | None = None) -> None:
        if getattr(args, self.dest) not in (None, value):
            parser.error(f"{flag} is given twice; for several files, repeat --train")
        setattr(args, self.dest, value)


class Parser(argparse.ArgumentParser):
    """This parser ends its help with one example, and reports an error in one line."""

    def __init__(self, prog: str, description: str | None = None, example: str = "") -> None:
        super().__init__(
            prog=prog,
            description=description,
            epilog=f"example:\n  {example}" if example else None,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,  # an abbreviation would break when a later flag shares its start
        )
        self.add_argument("--version", action="version", version=f"minimemnet {__version__}")

    def add_settings(self) -> None:
        """Add a flag for each setting. Those that are not given are absent from the result."""
        general = self.add_argument_group("settings (a model may have defaults of its own)")
        parts = self.add_argument_group("variants: each exchanges one part of a model")
        for setting in fields(Settings):
            about, group = setting.metadata, parts if setting.name in PARTS else general
            name, unset = flag(setting.name), argparse.SUPPRESS
            if about["kind"] is bool:
                group.add_argument(name, action="store_true", default=unset, help=about["help"])
                continue
            has_default = setting.default not in (None, "")
            group.add_argument(
                name,
                type=about["kind"],
                choices=about.get("choices"),
                default=unset,
                help=about["help"] + (f" (default: {setting.default})" if has_default else ""),
            )

    def add_data(self) -> None:
        """Add the flags that name a data set, or the files of its splits."""
        group = self.add_argument_group("data")
        group.add_argument(
            "--data",
            metavar="SOURCE",
            action=Once,
            help="toy-clinic (the default) or toy-stories, both generated; the name of a download; "
            "a folder of splits; or one file",
        )
        for name, about in (
            ("--train", "training questions, in place of --data"),
            ("--dev", "default: about a fifth of --train"),
            ("--test", "questions for the final score"),
        ):
            group.add_argument(name, metavar="FILE", nargs="+", action="extend", help=about)

    def add_backend(self) -> None:
        about = "numpy (the default), cupy for a GPU, or FILE.py:NAME for a backend in a file"
        self.add_argument("--backend", metavar="NAME", default="numpy", help=about)

    def add_model(self) -> None:
        about = "your own model, for a run that was trained with it; give it once for each"
        self.add_argument("--model", metavar="FILE.py:NAME", action="append", help=about)

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message} (see `{self.prog} --help`)")


def given_settings(args: argparse.Namespace) -> dict[str, Any]:
    return {s.name: getattr(args, s.name) for s in fields(Settings) if hasattr(args, s.name)}


def run_command(command: Callable[[Sequence[str]], int], argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. A user's mistake is one message and status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The terminal may not be UTF-8.
    try:
        try:
            return command(sys.argv[1:] if argv is None else argv)
        finally:
            _flush_output()
    except UserError as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except MemoryError:
        message = "out of memory; use a smaller file, or a machine with more memory"
    except KeyboardInterrupt as interrupt:
        warn(str(interrupt) or "interrupted")
        return 130
    warn(f"error: {message}")
    return 2


def _flush_output() -> None:
    """Report an output that is closed or full, which Python would only mention as it exits."""
    try:
        print(end="", flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Drop what is buffered.
        raise UserError(f"the output could not be written: {error.strerror}") from None


def warn(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def progress(questions: Iterable[Item], task: str) -> Iterable[Item]:
    """Count the questions of a task that takes over a second, if standard error is a terminal."""
    hidden = True if multiprocessing.parent_process() else None  # Workers share one terminal.
    return tqdm(questions, task, unit=" questions", leave=False, disable=hidden, delay=1)


def table(rows: Sequence[Sequence[str]]) -> str:
    """Align rows of cells: the first column to the left, the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in rows
    )
