"""Format figures and names as pieces of Markdown."""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

NONE = "–"


def table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    """Return a table whose first columns are text. The others are figures, aligned right."""
    rule = ["---" if column < text_columns else "--:" for column in range(len(header))]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, rule, *rows))


def paragraph(*sentences: str) -> str:
    text = " ".join(filter(None, sentences))
    return textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False)


def code(text: str) -> str:
    """Return a user's text on one line and with no meaning as Markdown or HTML."""
    text, ticks = " ".join(text.split()), fence(text, 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"{ticks}{text}{ticks}"


def fence(text: str, least: int) -> str:
    """Return more backticks than `text` has in a row."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def mean(figure: Mapping[str, Any] | None) -> str:
    return f"{figure['mean']:.1f}" if figure else NONE


def mean_and_spread(figure: Mapping[str, Any] | None) -> str:
    return mean(figure) + (f" ± {figure['sd']:.1f}" if figure and figure["sd"] is not None else "")


def signed(value: float) -> str:
    return f"{value:+.1f}".replace("-", "−") if value else "0.0"


def with_interval(found: Mapping[str, Any] | None) -> str:
    if found is None:
        return "no such question"
    if found["low"] is None:
        return f"{signed(found['value'])} (too few documents)"
    return f"{signed(found['value'])} [{signed(found['low'])}, {signed(found['high'])}]"


def bounds(low: float | None, high: float | None) -> str:
    return "(too few documents)" if low is None else f"[{low:.1f}, {high:.1f}]"


def seconds(value: float) -> str:
    return f"{value:.1f}" if value < 10 else f"{value:,.0f}"
