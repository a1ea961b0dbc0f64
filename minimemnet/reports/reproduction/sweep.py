"""Make the table of a study with --vary, as figures, Markdown, CSV and LaTeX."""

import re
import statistics
from collections.abc import Iterator
from typing import Any

import numpy as np

from minimemnet.corpus.question import Dataset
from minimemnet.reports import formatting
from minimemnet.reports.bootstrap import LEVEL, Bootstrap, documents, interval
from minimemnet.reports.reproduction.evidence import runs_of
from minimemnet.reports.reproduction.options import format_settings, format_value
from minimemnet.reports.reproduction.study import Findings
from minimemnet.support.spreadsheet import to_csv
from minimemnet.training.registry import takes

Sweep = dict[str, Any]  # as under "sweep" in results.json
Line = dict[str, Any]  # one row at one point of the grid

FIGURES = ("dev_em", "test_em", "test_low", "test_high", "test_sd")
_LATEX = {character: "\\" + character for character in "&%$#_{}"}
_LATEX |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
_LATEX |= {formatting.NONE: "--"}


def make_sweep(data: Dataset, findings: Findings) -> Sweep | None:
    """Return a line for each row and each point of the grid, or None if nothing was varied."""
    if not findings.grid or not findings.trials:
        return None
    assert data.test is not None
    bootstrap, lines = Bootstrap(documents(data.test)), []
    for name, results in findings.trials.items():
        for result in results:
            marks = 100 * np.array([run.em for run in runs_of(result, data)], float)  # (seeds, N)
            test = interval(bootstrap.mean(marks.mean(axis=0)))
            assert test is not None
            lines.append(
                {
                    "model": result.row.label(),
                    "settings": {k: format_value(k, v) for k, v in result.point.items()},
                    "epochs": result.settings.epochs
                    if takes(result.row.source or result.row.model, "epochs")
                    else None,
                    "dev_em": result.dev_em,
                    "test_em": test.value,
                    "test_low": test.low,
                    "test_high": test.high,
                    "test_sd": statistics.stdev(marks.mean(axis=1)) if len(marks) > 1 else None,
                    "seeds": len(result.outcomes),
                    "chosen": result is findings.results[name],
                    "oracle": result.settings.candidates is not None,
                }
            )
    grid = {k: [format_value(k, value) for value in values] for k, values in findings.grid.items()}
    is_shared = findings.epochs is not None and "epochs" not in grid
    shared = {"epochs": findings.epochs} if is_shared else {}
    return {"data": data.name, "grid": grid, "shared": shared, "lines": lines, "level": LEVEL}


def markdown_blocks(sweep: Sweep) -> Iterator[str]:
    """Yield the table, and then its caption."""
    header, rows = _cells(sweep)
    names = 1 + len(sweep["grid"])
    marked = []
    for cells, line in zip(rows, sweep["lines"], strict=True):
        texts = [formatting.code(cell).replace("|", "\\|") for cell in cells[:names]]
        figures = [f"**{cell}**" if line["chosen"] else cell for cell in cells[names:]]
        marked.append([*texts, *figures])
    yield formatting.table(header, marked, text_columns=names)
    yield formatting.paragraph(_caption(sweep, formatting.code(sweep["data"])))


def sweep_csv(sweep: Sweep) -> bytes:
    rows: list[list[Any]] = [
        ["model", *sweep["grid"], *FIGURES, "seeds", "chosen", "oracle", *sweep["shared"]]
    ]
    for line in sweep["lines"]:
        values = [_number_or_text(line["settings"].get(name, "")) for name in sweep["grid"]]
        figures = [None if line[key] is None else round(line[key], 4) for key in FIGURES]
        flags = ["yes" if line[key] else "no" for key in ("chosen", "oracle")]
        rows.append(
            [
                line["model"],
                *values,
                *figures,
                line["seeds"],
                *flags,
                *(line[name] for name in sweep["shared"]),
            ]
        )
    return to_csv(rows)


def sweep_latex(sweep: Sweep) -> str:
    """Return a table that needs no LaTeX package."""
    header, rows = _cells(sweep)
    names = 1 + len(sweep["grid"])
    body = []
    for cells, line in zip(rows, sweep["lines"], strict=True):
        cells = [_latex(cell) for cell in cells]
        if line["chosen"]:
            cells[names:] = [rf"\textbf{{{cell}}}" for cell in cells[names:]]
        body.append(" & ".join(cells) + r" \\")
    return "\n".join(
        [
            r"\begin{table}",
            r"\centering",
            rf"\begin{{tabular}}{{{'l' * names}{'r' * (len(header) - names)}}}",
            r"\hline",
            " & ".join(map(_latex, header)) + r" \\",
            r"\hline",
            *body,
            r"\hline",
            r"\end{tabular}",
            rf"\caption{{{_latex(_caption(sweep, sweep['data']))}}}",
            r"\label{tab:sweep}",
            r"\end{table}",
            "",
        ]
    )


def _cells(sweep: Sweep) -> tuple[list[str], list[list[str]]]:
    """Return the header and the rows of the table as plain text."""
    names = [name.replace("_", "-") for name in sweep["grid"]]
    header = ["Model", *names, "Dev EM", "Test EM", f"{sweep['level']}% interval"]
    rows = []
    for line in sweep["lines"]:
        model = line["model"] + (" (oracle)" if line["oracle"] else "")
        values = [line["settings"].get(name, formatting.NONE) for name in sweep["grid"]]
        test = formatting.mean_and_spread({"mean": line["test_em"], "sd": line["test_sd"]})
        bounds = formatting.bounds(line["test_low"], line["test_high"])
        rows.append([model, *values, f"{line['dev_em']:.1f}", test, bounds])
    return header, rows


def _caption(sweep: Sweep, data: str) -> str:
    seeds = " or ".join(map(str, sorted({line["seeds"] for line in sweep["lines"]})))
    spread = "one seed" if seeds == "1" else f"the mean of {seeds} seeds ± their standard deviation"
    caption = (
        f"Exact match (EM) in percent on {data}, with {spread}. The interval is from a bootstrap "
        "over test documents. Each model's best settings on dev are in bold."
    )
    if shared := format_settings(sweep["shared"]):
        caption += f" Every row that learns has {shared}, unless its name says otherwise."
    if any(len(line["settings"]) < len(sweep["grid"]) for line in sweep["lines"]):
        caption += " A dash means that the setting is fixed, or has no effect on that model."
    return caption


def _latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in " ".join(text.split()))


def _number_or_text(text: str) -> str | float:
    if text.isdecimal():
        return int(text)
    return float(text) if re.fullmatch(r"\d+\.\d+|\d(\.\d+)?e-\d+", text) else text
