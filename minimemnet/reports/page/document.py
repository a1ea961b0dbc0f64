"""One HTML file that needs no other: the summary, the style, the data and the script."""

import json
from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files

from minimemnet.corpus.files import NOT_TEXT
from minimemnet.reports.page.content import Content
from minimemnet.reports.page.question_types import QUESTION_TYPES

_PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Where the network looked: {name}</title>
<style>{style}</style>
</head>
<body>
<header>
<h1>Where the network looked</h1>
<p><bdi>{name}</bdi> · {counts}{generated}</p>
</header>
<div class="summary"><table style="--runs:{runs}">
<thead><tr><th>Exact match, %</th><th class="count">Questions</th>{run_heads}</tr></thead>
<tbody>{summary_rows}</tbody>
</table></div>
<noscript><p>The passages need JavaScript.</p></noscript>
<form id="controls" autocomplete="off">
<label>Outcome <select id="outcome"><option value="">all</option></select></label>
<label>Answer <select id="seen"><option value="">all</option>{seen_options}</select></label>
<label>Context <select id="kind"><option value="">all</option>{kind_options}</select></label>
<input id="search" type="search" placeholder="Search id, query, answer" aria-label="Search">
<span class="pager">
<button id="previous" type="button" aria-label="Previous question">←</button>
<input id="place" type="number" min="1" aria-label="Question number"> <output id="total"></output>
<button id="next" type="button" aria-label="Next question">→</button>
</span>
</form>
<main id="question"></main>
<script id="content" type="application/json">{content}</script>
<script>{script}</script>
</body>
</html>
"""


def to_html(content: Content) -> str:
    skipped = f", {content['skipped']:,} more skipped" if content["skipped"] else ""
    page = _PAGE.format(
        name=escape(content["name"]),
        counts=f"{len(content['questions']):,} questions{skipped}",
        generated=' <span class="badge">generated text</span>' if content["generated"] else "",
        runs=len(content["runs"]),
        run_heads="".join(map(_run_head, content["runs"])),
        summary_rows="\n".join(_summary_rows(content)),
        seen_options=_options(["seen", "unseen"]),
        kind_options=_options(list(QUESTION_TYPES)),
        # With no "<" left in it, no text can end the element or start another.
        content=json.dumps(content, separators=(",", ":")).replace("<", "\\u003c"),
        style=_packaged("page.css"),
        script=_packaged("page.js"),
    )
    return NOT_TEXT.sub("?", page)  # a file's name need not be UTF-8


def _packaged(name: str) -> str:
    return files("minimemnet.reports.page").joinpath(name).read_text(encoding="utf-8")


def _options(values: Sequence[str]) -> str:
    return "".join(f"<option>{value}</option>" for value in values)


def _run_head(run: Content) -> str:
    oracle = ' <span class="badge oracle">oracle</span>' if run["oracle"] else ""
    return f"<th>{escape(run['model'])} <small>{escape(run['name'])}</small>{oracle}</th>"


def _summary_rows(content: Content) -> Iterator[str]:
    questions = content["questions"]
    for kind, meaning in QUESTION_TYPES.items():
        yield _row(content, kind.capitalize(), meaning, [q["kind"] == kind for q in questions])
    yield _row(content, "Seen", "it was a training answer too", [q["seen"] for q in questions])
    yield _row(content, "Unseen", "", [not q["seen"] for q in questions])
    yield _row(content, "All", "", [True] * len(questions))


def _row(content: Content, label: str, meaning: str, picked: Sequence[bool]) -> str:
    count = sum(picked)
    cells = [f'<th scope="row">{label} <small>{meaning}</small></th>']
    cells.append(f'<td class="count">{count:,}</td>')
    for run in content["runs"]:
        right = sum(a["right"] and own for a, own in zip(run["answers"], picked, strict=True))
        share = 100 * right / max(1, count)
        bar = f'<span class="bar" style="--share:{share:.1f}%">{share:.1f}</span>'
        cells.append(f"<td>{bar if count else '–'}</td>")
    return f"<tr>{''.join(cells)}</tr>"
