"""Training loss and dev exact match after each epoch, as a picture."""

import importlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from minimemnet.atomic import atomic_file, reserved_file
from minimemnet.corpus.files import NOT_TEXT
from minimemnet.errors import UserError
from minimemnet.runs.folder import files_of_runs
from minimemnet.training.run import Run

FORMATS = ("png", "svg", "pdf")
PANELS = {"loss": "training loss", "dev_em": "dev exact match (%)"}


def plot_curves(
    runs: Sequence[Run], out: str | os.PathLike[str] | None = None, *, overwrite: bool = False
) -> Any:
    """A Matplotlib figure with a line for each run and a dot on its best epoch, saved in `out`."""
    if out is None:
        return _figure(runs)
    path = Path(out)
    if path.suffix.lower()[1:] not in FORMATS:
        raise UserError(f"{path} must end in .png, .svg or .pdf")
    with reserved_file(path, overwrite, files_of_runs(run.folder for run in runs if run.folder)):
        figure = _figure(runs)
        with atomic_file(path) as file:
            figure.savefig(file, format=path.suffix.lower()[1:], dpi=150)
    return figure


def _figure(runs: Sequence[Run]) -> Any:
    try:
        figure = importlib.import_module("matplotlib.figure").Figure(
            (10, 4.5), layout="constrained"
        )
    except ImportError:
        raise UserError(
            'plots need Matplotlib; in the project\'s folder run `pip install ".[plot]"`'
        ) from None

    panels = dict(zip(PANELS, figure.subplots(1, 2), strict=True))
    for key, panel in panels.items():
        panel.set(xlabel="epoch", ylabel=PANELS[key])
        panel.locator_params(axis="x", integer=True, min_n_ticks=1)
    lines = [_draw(run, number, panels) for number, run in enumerate(runs)]
    legend = figure.legend(lines, ["run"] * len(runs), loc="outside lower center", frameon=False)
    for text, run in zip(legend.get_texts(), runs, strict=True):
        label = f"{run.settings.model} on {run.origin.name}" + ", ORACLE" * bool(run.oracle)
        label = f"{run.folder}: {label}" if run.folder else label
        text.set(text=NOT_TEXT.sub("?", label), parse_math=False)  # a name may hold $ or _
    return figure


def _draw(run: Run, number: int, panels: dict[str, Any]) -> Any:
    history, colour = run.metrics["history"], f"C{number}"
    if not history:  # it learns nothing, so it has one score
        return panels["dev_em"].axhline(run.metrics["dev"]["all"]["em"], color=colour, ls="--")
    epochs = [entry["epoch"] for entry in history]
    best = [i for i, epoch in enumerate(epochs) if epoch == run.epoch]
    for key, panel in panels.items():
        values = [entry[key] for entry in history]
        (line,) = panel.plot(epochs, values, color=colour, marker="o", markevery=best)
    return line
