"""Show results, tables and attention, as text in a terminal and as HTML in a notebook."""

import importlib
import inspect
import textwrap
from collections.abc import Mapping, Sequence
from html import escape
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from lessons.kit.cells import FOLDER
from lessons.kit.prose import show_source
from lessons.kit.terminal import CYAN, DIM, in_notebook, printable, styled, width, wrap
from minimemnet.corpus.question import GAP, Question, Text
from minimemnet.nn.checker import TOLERANCE
from minimemnet.support.console import table
from minimemnet.training.inference import Prediction

SHADES = ("30;48;5;230", "30;48;5;229", "30;48;5;221", "30;48;5;214")  # black on yellow to orange
HTML_SHADES = ("#ffffd7", "#ffffaf", "#ffd75f", "#ffaf00")
BAR, CONTEXT, MOST_SENTENCES = 10, 3, 12


def publish(formats: Mapping[str, Any]) -> None:
    """Give a notebook one output, in these MIME types."""
    importlib.import_module("IPython.display").display(dict(formats), raw=True)


def _show(text: str, html: str) -> None:
    if in_notebook():  # the classes keep a $ in the data from starting an equation
        html = f'<div class="lesson-output tex2jax_ignore mathjax_ignore">{html}</div>'
        publish({"text/plain": text, "text/html": html})
    else:
        print(text, end="\n\n")


def say(text: str) -> None:
    """Show a paragraph that this run computed. If it starts with >, it is shown as a conclusion."""
    is_conclusion, text = text.startswith(">"), printable(text)
    style = "border-left: 4px solid #0072b2; padding-left: 0.7em" if is_conclusion else ""
    html = f'<p style="{style}">{escape(text.removeprefix("> "))}</p>'
    _show(styled(wrap(text, rest="  " * is_conclusion), CYAN), html)


def show_code(*objects: Any) -> None:
    """Show the present source code of functions or classes."""
    for thing in objects:
        lines, first = inspect.getsourcelines(thing)
        path, source = Path(inspect.getfile(inspect.unwrap(thing))), textwrap.dedent("".join(lines))
        package = str(thing.__module__).partition(".")[0].replace("__main__", FOLDER.name)
        parts = path.parts[::-1]
        parts = parts[: parts.index(package) + 1 if package in parts else 1]
        show_listing(source, f"{'/'.join(parts[::-1])}, line {first}")


def show_listing(source: str, where: str, language: str = "python") -> None:
    """Show some source code, under a line that says where it is from."""
    if in_notebook():
        comment = "#" if language == "python" else "//"
        markdown = f"```{language}\n{comment} {where}\n{source}```"
        publish({"text/plain": source, "text/markdown": markdown})
    else:
        print(styled(wrap(where, "  ", "  "), DIM))
        show_source(source)


def show_table(rows: Sequence[Sequence[str]]) -> None:
    """Show rows under a heading, which is the first row. A wide table is cut into several."""
    cells = [list(map(printable, row)) for row in rows]
    parts, first = list[str](), 1
    while not parts or first < len(cells[0]):
        for end in range(len(cells[0]), min(first, len(cells[0]) - 1), -1):
            text = textwrap.indent(table([[row[0], *row[first:end]] for row in cells]), "    ")
            if max(map(len, text.splitlines()), default=0) <= width():
                break
        parts.append(text)
        first = end
    html = [
        _row([escape(cell) for cell in row], "td" if i else "th") for i, row in enumerate(cells)
    ]
    _show("\n\n".join(parts), f"<table>{''.join(html)}</table>")


def show_lines(rows: Sequence[Sequence[str]]) -> None:
    """Show rows that have short figures and then a long text. The first row is the heading."""
    cells = [list(map(printable, row)) for row in rows]
    leads = ["    " + "".join(f"{figure:>5}  " for figure in row[:-1]) for row in cells]
    lines = [wrap(row[-1], lead, " " * len(lead)) for row, lead in zip(cells, leads, strict=True)]
    html = [_row([*map(escape, row)], "td" if i else "th", "left") for i, row in enumerate(cells)]
    _show("\n".join(lines), f"<table>{''.join(html)}</table>")


def show_arrays(arrays: Mapping[str, Any], heading: Sequence[str], digits: int = 3) -> None:
    """Show a table with a row for each named array of numbers."""
    rows = [[name, *(f"{x + 0.0:.{digits}f}" for x in np.ravel(a))] for name, a in arrays.items()]
    show_table([list(heading), *rows])


def show_values(values: Mapping[Any, Any]) -> None:
    """Show named Python values, one on each line. An array is shown with its shape."""
    lines = [
        f"{name} {x.shape}: {x.tolist()}" if isinstance(x, np.ndarray) else f"{name}: {x}"
        for name, x in values.items()
    ]
    html = "<br>".join(f"<code>{escape(line)}</code>" for line in lines)
    _show("\n".join(wrap(printable(line), "    ", "        ") for line in lines), html)


def show_errors(errors: Mapping[str, float]) -> None:
    """Show the relative error of each gradient, and whether it is small enough."""
    rows = [[name, f"{e:.0e}", "ok" if e <= TOLERANCE else "WRONG"] for name, e in errors.items()]
    show_table([["gradient of", "relative error", ""], *rows])


def show_question(question: Question, whole: bool = False, with_answer: bool = True) -> None:
    """Show a question. A long passage is shortened, but keeps the sentences of the answer."""
    passage = question.passage
    spans = list(pairwise((0, *passage.sentence_ends)))
    mentions = zip(passage.mentions, passage.mention_names(), strict=True)
    places = [place for place, name in mentions if name == question.target]
    by_need = sorted(spans, key=lambda span: not any(span[0] <= i < span[1] for i in places))
    kept = spans if whole else sorted(by_need[:MOST_SENTENCES])
    fields = [_field("" if i else "passage", marked(passage, *s)) for i, s in enumerate(kept)]
    if len(spans) > len(kept):
        fields.append(_field("", f"(these are {MOST_SENTENCES} of its {len(spans)} sentences)"))
    query, answer = _query_and_answer(question)
    _show_fields([*fields, query, answer] if with_answer else [*fields, query])


def show_reading(reading: Prediction, top: int = 4) -> None:
    """Show a model's answer, its `top` windows by attention, and the answer's best window."""
    question, attention = reading.question, reading.attention
    names, fields = list(question.candidates()), _query_and_answer(question)
    fields.append(_field("model", ", ".join(f"{x} ({p:.2f})" for x, p in reading.ranking[:3])))
    order = np.argsort(-attention, kind="stable").tolist()
    on_answer = [j for j in order if 0 <= reading.owners[j] == names.index(question.target or "")]
    if order:
        fields.append(_field("attention", f"the largest of {len(order)} weights; * is the answer"))
    for j in dict.fromkeys(order[:top] + on_answer[:1]):
        share = attention[j] / attention.max()
        shade = min(int(share * len(SHADES)), len(SHADES) - 1)
        weight = f"{'*' if j in on_answer else ' '} {attention[j]:.3f}"
        before, inside, after = _around(question.passage, *reading.spans[j])
        text = f"{before} {styled('{' + inside + '}', SHADES[shade])} {after}".strip()
        mark = (
            f'<mark style="color: #000; background: {HTML_SHADES[shade]}">{escape(inside)}</mark>'
        )
        lead = f"    {weight} {'#' * round(BAR * share):<{BAR}} "
        html = _row([weight, f"{escape(before)} {mark} {escape(after)}"], others="left")
        fields.append((wrap(text, lead, " " * len(lead)), html))
    _show_fields(fields)


def marked(text: Text, start: int = 0, end: int | None = None) -> str:
    """Return a span of the text, with its entities in brackets and its gap as ___."""
    tokens = enumerate(text.tokens[start:end], start)
    return " ".join(f"[{t}]" if i in text.mentions else t for i, t in tokens).replace(GAP, "___")


def _around(text: Text, first: int, end: int) -> list[str]:
    """Return three texts: a few tokens before a window, the window, and a few tokens after it."""
    start = max([0, first - CONTEXT, *(stop for stop in text.sentence_ends if stop <= first)])
    stop = min([end + CONTEXT, *(stop for stop in text.sentence_ends if stop >= end)])
    return [printable(" ".join(text.tokens[a:b])) for a, b in pairwise((start, first, end, stop))]


def _query_and_answer(question: Question) -> list[tuple[str, str]]:
    answer, target = question.answers[0], question.target
    answer = answer if answer.lower() == target else f"{answer}, or its synonym {target}"
    return [_field("query", marked(question.query)), _field("answer", answer)]


def _field(label: str, text: str) -> tuple[str, str]:
    """Return a labelled line, both as text and as a row of HTML."""
    text = printable(text)
    return wrap(text, f"    {label:<11}", " " * 15), _row([label, escape(text)], others="left")


def _show_fields(fields: Sequence[tuple[str, str]]) -> None:
    lines, rows = zip(*fields, strict=True)
    _show("\n".join(lines), f'<table class="fields">{"".join(rows)}</table>')


def _row(cells: Sequence[str], tag: str = "td", others: str = "right") -> str:
    sides = ["left", *[others] * (len(cells) - 1)]
    html = (
        f'<{tag} style="text-align: {s}">{c}</{tag}>' for s, c in zip(sides, cells, strict=True)
    )
    return f"<tr>{''.join(html)}</tr>"
