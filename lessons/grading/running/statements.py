"""Cut a learner's file into its top-level statements, so that each can run and fail alone."""

import codeop
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

# A statement starts at the left margin, unless the line only continues the one above it.
START = re.compile(r"(?m)^(?<!\\\n)(?![\s#)\]}]|(?:else|elif|except|finally)\b|\Z)")


@dataclass(frozen=True)
class Statement:
    line: int  # the number of its first line
    text: str

    @property
    def function_name(self) -> str:
        """Return the name of the function that it defines, or "". The text need not be valid."""
        found = re.match(r"(?:@.*\n)*def +(\w+)\b(?!\.)", self.text)
        return found[1] if found else ""


def statements(source: str) -> Iterator[Statement]:
    """Yield the statements of `source`. One with a syntax error ends where the next one starts."""
    pieces = START.split(source)
    start, line = 0, 1
    while start < len(pieces):
        end = _end_of_statement(pieces, start)
        text = "".join(pieces[start:end])
        yield Statement(line, text)
        line += text.count("\n")
        start = end


def _end_of_statement(pieces: list[str], start: int) -> int:
    """Return where a statement ends. A long string, for example, can reach over several pieces."""
    for end in range(start + 1, len(pieces) + 1):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # they are shown when the statement is run
                is_complete = codeop.compile_command("".join(pieces[start:end]), symbol="exec")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            break
        if is_complete:
            return end
    return start + 1
