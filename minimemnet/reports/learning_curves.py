"""Draw the training loss and the dev exact match after each epoch."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from minimemnet.reports.figures import FORMATS, add_legend, new_figure, render
from minimemnet.runs.folder import files_of_runs
from minimemnet.support.atomic import atomic_file, reserved_file
from minimemnet.support.errors import UserError
from minimemnet.training.metrics import answerable_em
from minimemnet.training.run import Run, read_metrics

PANELS = {"loss": "training loss", "dev_em": "dev exact match (%)"}

RunOrFolder = Run | str | os.PathLike[str]


def plot_curves(
    runs: Sequence[RunOrFolder],
    out: str | os.PathLike[str] | None = None,
    *,
    overwrite: bool = False,
) -> Any:
    """Return a Matplotlib figure with a line for each run, and a dot on its best epoch.

    A run may be given as its folder, of which only `metrics.json` is read.
    """
    if out is None:
        return _figure(runs)
    path = Path(out)
    format = path.suffix.lower().removeprefix(".")
    if format not in FORMATS:
        raise UserError(f"{path} must end in .png, .svg or .pdf")
    with reserved_file(path, overwrite, files_of_runs(filter(None, map(_folder, runs)))):
        figure = _figure(runs)
        with atomic_file(path) as file:
            file.write(render(figure, format))
    return figure


def _folder(run: RunOrFolder) -> Path | None:
    if isinstance(run, Run):
        return run.folder
    return Path(run).parent if Path(run).is_file() else Path(run)


def _figure(runs: Sequence[RunOrFolder]) -> Any:
    figure = new_figure(10, 4.5)
    panels = dict(zip(PANELS, figure.subplots(1, 2), strict=True))
    for key, panel in panels.items():
        panel.set(xlabel="epoch", ylabel=PANELS[key])
        panel.locator_params(axis="x", integer=True, min_n_ticks=1)
    lines, labels = [], []
    for number, run in enumerate(runs):
        folder = _folder(run)
        metrics = run.metrics if isinstance(run, Run) else read_metrics(folder or Path())
        lines.append(_draw(metrics, f"C{number}", panels))
        labels.append(_label(metrics, folder))
    add_legend(figure, lines, labels)
    return figure


def _label(metrics: dict[str, Any], folder: Path | None) -> str:
    """Name a run. A picture is for sharing, so an absolute path shows only its last part."""
    label = f"{metrics['settings']['model']} on {metrics['data']}"
    if metrics["oracle"]:
        label += ", ORACLE"
    if folder is None:
        return label
    return f"{folder.name if folder.is_absolute() else folder}: {label}"


def _draw(metrics: dict[str, Any], colour: str, panels: dict[str, Any]) -> Any:
    history = metrics["history"]
    if not history:  # The model learns nothing, so it has one score.
        return panels["dev_em"].axhline(answerable_em(metrics["dev"]), color=colour, ls="--")
    epochs = [entry["epoch"] for entry in history]
    best = history.index(max(history, key=lambda entry: entry["dev_em"]))
    for key, panel in panels.items():
        values = [entry[key] for entry in history]
        (line,) = panel.plot(epochs, values, color=colour, marker="o", markevery=[best])
    return line
