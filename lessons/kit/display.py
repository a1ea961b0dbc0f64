"""Prose, code, tables and attention, for a terminal or a notebook's output."""

import codecs
import inspect
import io
import os
import re
import sys
import textwrap
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from lessons.kit.cells import FOLDER
from minimemnet.console import table
from minimemnet.corpus.question import GAP, Question, Text
from minimemnet.nn.checker import Comparison
from minimemnet.training.inference import Prediction

WIDTH = 98
BOLD, DIM, CYAN = "1", "2", "36"
SHADES = ("30;48;5;230", "30;48;5;229", "30;48;5;221", "30;48;5;214")  # black on yellow to orange
BAR, CONTEXT, MOST_SENTENCES = 10, 3, 12

_SIGNS = """
    α=alpha β=beta δ=delta ε=eps λ=lambda ρ=rho σ=sigma τ=tau φ=phi Σ=sum_ Š=S
    ∂=d √=sqrt ‖=| ·=. ⊙=* ×=x →=-> ←=<- ≈=~ ±=+/- ≤=<= ≥=>=
    ²=^2 ³=^3 ₁=1 ₂=2 ᵗ=^t ᵀ=^T \u0302=_hat
"""
SPELLINGS = dict(pair.split("=", 1) for pair in _SIGNS.split())


def in_notebook() -> bool:
    """Whether a Jupyter kernel is running this code. That one was imported is not enough."""
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def spell_signs() -> None:
    """Have a terminal that lacks the signs of our equations print α as alpha, and so on."""

    def spell(error: UnicodeError) -> tuple[str, int]:
        assert isinstance(error, UnicodeEncodeError)
        sign = error.object[error.start]
        return SPELLINGS.get(sign, ascii(sign)[1:-1]), error.start + 1

    if isinstance(sys.stdout, io.TextIOWrapper):
        codecs.register_error("spell", spell)
        sys.stdout.reconfigure(errors="spell", line_buffering=True)


def styled(text: str, style: str) -> str:
    terminal = sys.stdout.isatty() and (os.name != "nt" or "WT_SESSION" in os.environ)
    in_colour = (terminal or in_notebook()) and not os.environ.get("NO_COLOR")
    return f"\x1b[{style}m{text}\x1b[0m" if in_colour else text


def say(text: str) -> None:
    """A paragraph that was computed in this run."""
    indent = "  " if text.startswith(">") else ""
    lines = textwrap.fill(_printable(text), WIDTH, subsequent_indent=indent, break_on_hyphens=False)
    print(styled(lines, CYAN), end="\n\n")


def show_prose(markdown: str) -> None:
    def heading(match: re.Match[str]) -> str:
        rule = ("=" if match[1] == "#" else "-") * len(match[2])
        return "\n" + styled(f"{match[2]}\n{rule}", BOLD)

    text = re.sub(r"\*\*([^*]+)\*\*", lambda match: styled(match[1], BOLD), markdown)
    print(re.sub(r"(?m)^(#+) (.*)", heading, text), end="\n\n")


def show_source(source: str) -> None:
    print(textwrap.indent(source.rstrip(), styled("  | ", DIM), lambda line: True), end="\n\n")


def show_code(*objects: Any) -> None:
    """The source of functions or classes, as it is now."""
    for thing in objects:
        lines, first = inspect.getsourcelines(thing)
        path = Path(inspect.getfile(thing))
        parts = path.parts[-1 - path.parts[::-1].index(_package(thing)) :]
        print(styled(f"  {'/'.join(parts)}, line {first}", DIM))
        show_source(textwrap.dedent("".join(lines)))


def _package(thing: Any) -> str:
    return str(thing.__module__).partition(".")[0].replace("__main__", FOLDER.name)


def show_table(rows: Sequence[Sequence[str]]) -> None:
    cells = [list(map(_printable, row)) for row in rows]
    print(textwrap.indent(table(cells), "    "), end="\n\n")


def show_checks(comparisons: Sequence[Comparison]) -> None:
    """The worst coordinate of each gradient."""
    rows = [["gradient of", "worst at", "by hand", "by differences", "rel. error", ""]]
    for c in comparisons:
        figures = f"{c.by_hand + 0.0:.6g}", f"{c.numeric:.6g}", f"{c.error:.0e}"
        rows.append([c.argument, str(list(c.index)), *figures, "ok" if c.ok else "WRONG"])
    show_table(rows)


def show_question(question: Question) -> None:
    """A question with its entities in brackets. A long passage keeps the answer's sentences."""
    passage = question.passage
    spans = list(pairwise((0, *passage.sentence_ends)))
    mentions = zip(passage.mentions, passage.mention_names(), strict=True)
    places = [place for place, name in mentions if name == question.target]
    by_need = sorted(spans, key=lambda span: not any(span[0] <= i < span[1] for i in places))
    for i, span in enumerate(sorted(by_need[:MOST_SENTENCES])):
        _field("" if i else "passage", marked(passage, *span))
    if len(spans) > MOST_SENTENCES:
        _field("", f"(these are {MOST_SENTENCES} of its {len(spans)} sentences)")
    _query_and_answer(question)
    print()


def show_reading(reading: Prediction, top: int = 4) -> None:
    """Where a model looked: its `top` windows and the answer's best, painted on the passage."""
    question, attention = reading.question, reading.attention
    names = list(question.passage.entities())
    _query_and_answer(question)
    _field("model", ", ".join(f"{name} ({p:.2f})" for name, p in reading.ranking[:3]))
    order = np.argsort(-attention, kind="stable").tolist()
    on_answer = [j for j in order if 0 <= reading.owners[j] == names.index(question.target or "")]
    if order:
        _field("attention", f"the most of {len(order)} weights; * marks the answer")
    for j in dict.fromkeys(order[:top] + on_answer[:1]):
        share = attention[j] / attention.max()
        shade = SHADES[min(int(share * len(SHADES)), len(SHADES) - 1)]
        bar, star = "#" * round(BAR * share), "*" if j in on_answer else " "
        first, end = reading.spans[j]
        text = _painted(question.passage, first, end, shade)
        print(f"    {star} {attention[j]:.3f} {bar:<{BAR}} {text}")
    print()


def _query_and_answer(question: Question) -> None:
    answer, target = question.answers[0], question.target
    _field("query", marked(question.query))
    _field("answer", answer if answer.lower() == target else f"{answer}, or its synonym {target}")


def marked(text: Text, start: int = 0, end: int | None = None) -> str:
    tokens = enumerate(text.tokens[start:end], start)
    return " ".join(f"[{t}]" if i in text.mentions else t for i, t in tokens).replace(GAP, "___")


def _painted(text: Text, first: int, end: int, shade: str) -> str:
    """Tokens `first` to `end` in braces, with a little of their sentence to each side."""
    start = max([0, first - CONTEXT, *(stop for stop in text.sentence_ends if stop <= first)])
    stop = min([end + CONTEXT, *(stop for stop in text.sentence_ends if stop >= end)])
    before, inside, after = (
        _printable(" ".join(text.tokens[a:b]))
        for a, b in ((start, first), (first, end), (end, stop))
    )
    return f"{before} {styled('{' + inside + '}', shade)} {after}".strip()


def _field(label: str, text: str) -> None:
    lead = f"    {label:<11}"
    print(textwrap.fill(_printable(text), WIDTH, initial_indent=lead, subsequent_indent=" " * 15))


def _printable(text: str) -> str:
    """A passage may hold anything, and none of it may steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
