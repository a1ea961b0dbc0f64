"""Write one HTML file that needs no other: it holds the summary, style, data and script."""

import json
from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files

from minimemnet.corpus.files import NOT_TEXT
from minimemnet.reports.page.content import Content
from minimemnet.reports.question_types import QUESTION_TYPES

TITLE = "<title>Where the network looked:"  # `explain` knows its own pages by this.
_SCRIPTS = ("draw.js", "search.js", "weights.js", "choose.js")

_OUTCOME = """<label>Runs <select id="outcome"><option value="">any</option>
<option value="mixed">disagree</option><option value="right">all right</option>
<option value="wrong">some wrong</option><option value="all-wrong">all wrong</option>
</select></label>"""

_PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
{title} {name}</title>
<style>{style}</style>
</head>
<body>
<header>
<h1>Where the network looked</h1>
<p><bdi>{name}</bdi> · {counts}{generated}</p>
<p><span class="key">Orange is attention</span>: a stronger colour means more weight.</p>
</header>
<div class="summary{crowded}"><table style="--runs:{runs}">
<thead><tr>
<th>Exact match, %</th><th class="count"><span>Questions</span></th>{run_heads}
</tr></thead>
<tbody>{summary_rows}</tbody>
</table></div>
<noscript><p>The passages need JavaScript.</p></noscript>
<form id="filters" autocomplete="off">
{run_filters}
<label>Answer <select id="seen"><option value="">any</option>{seen_options}</select></label>
<label>Kind <select id="kind"><option value="">any</option>{kind_options}</select></label>
<input id="search" type="search" placeholder="Search id, query, answers" aria-label="Search">
</form>
<p id="notice" role="alert"></p>
<main>
<div class="pager">
<button id="previous" type="button" aria-label="Previous question">←</button>
<button id="next" type="button" aria-label="Next question">→</button>
<input id="place" type="number" min="1" aria-label="Question number"> <output id="total"></output>
</div>
<div id="query"></div>
<div id="question"></div>
</main>
<output id="weight" hidden></output>
<script id="content" type="application/json">{content}</script>
<script>{script}</script>
</body>
</html>
"""


def to_html(content: Content) -> str:
    left_out = f", {content['left_out']:,} left out as used in training" * bool(content["left_out"])
    warning = f". {content['warning']}" if content["warning"] else ""
    page = _PAGE.format(
        title=TITLE,
        name=escape(content["name"]),
        counts=f"{len(content['questions']):,} questions{left_out}{warning}",
        generated=' <span class="badge">generated text</span>' if content["generated"] else "",
        crowded=" crowded" if len(content["runs"]) > 1 else "",
        runs=len(content["runs"]),
        run_heads="".join(map(_run_head, content["runs"])),
        summary_rows="\n".join(_summary_rows(content)),
        seen_options=_options(["seen", "unseen"]),
        kind_options=_options(_kinds(content)),
        run_filters="\n".join(_run_filters(content["runs"])),
        # With no "<" left in it, no text can end the element or start another.
        content=json.dumps(content, separators=(",", ":")).replace("<", "\\u003c"),
        style=_packaged("page.css"),
        script="".join(map(_packaged, _SCRIPTS)),
    )
    return NOT_TEXT.sub("?", page)  # a file's name need not be UTF-8


def _packaged(name: str) -> str:
    return files("minimemnet.reports.page").joinpath(name).read_text(encoding="utf-8")


def _options(values: Sequence[str]) -> str:
    return "".join(f"<option>{escape(value)}</option>" for value in values)


def _kinds(content: Content) -> list[str]:
    """Return the types of cloze question or, for questions without a gap, their tasks."""
    found = dict.fromkeys(question["kind"] for question in content["questions"])
    is_cloze = not found.keys().isdisjoint(QUESTION_TYPES)
    return list(QUESTION_TYPES | found if is_cloze else found)


def _run_filters(runs: Sequence[Content]) -> Iterator[str]:
    models = [run["model"] for run in runs]
    options = '<option value="">any</option>' + _options(["right", "wrong"])
    for number, run in enumerate(runs, 1):
        label = escape(run["name"] if models.count(run["model"]) > 1 else run["model"])
        yield f'<label><b>{label}</b> <select id="run{number}">{options}</select></label>'
    if len(runs) > 1:
        yield _OUTCOME


def _run_head(run: Content) -> str:
    oracle = ' <span class="badge oracle">oracle</span>' if run["oracle"] else ""
    name = f"{escape(run['model'])} <small>{escape(run['name'])}</small>{oracle}"
    return f'<th><div class="run-name">{name}</div></th>'


def _summary_rows(content: Content) -> Iterator[str]:
    questions = content["questions"]
    for kind in _kinds(content):
        picked = [question["kind"] == kind for question in questions]
        yield _row(content, escape(kind.capitalize()), QUESTION_TYPES.get(kind, ""), picked)
    yield _row(content, "Seen", "also an answer in training", [q["seen"] for q in questions])
    yield _row(content, "Unseen", "", [not q["seen"] for q in questions])
    unasked = content["unasked"]
    meaning = f"{unasked:,} cannot be asked, and count as wrong" if unasked else ""
    yield _row(content, "All", meaning, [True] * len(questions), unasked)


def _row(
    content: Content, label: str, meaning: str, picked: Sequence[bool], unasked: int = 0
) -> str:
    count = sum(picked) + unasked
    cells = [f'<th scope="row">{label} <small>{meaning}</small></th>']
    cells.append(f'<td class="count">{count:,}</td>')
    for run in content["runs"]:
        right = sum(a["right"] and own for a, own in zip(run["answers"], picked, strict=True))
        share = 100 * right / max(1, count)
        bar = f'<span class="bar" style="--share:{share:.1f}%">{share:.1f}</span>'
        cells.append(f"<td>{bar if count else '–'}</td>")
    return f"<tr>{''.join(cells)}</tr>"
