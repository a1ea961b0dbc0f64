"""Draw the lessons' plots, if matplotlib is installed."""

import base64
import io
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from lessons.kit.display import publish, say
from lessons.kit.terminal import in_notebook

Panel: TypeAlias = Callable[[Any], None]  # draws on one pair of axes

FOLDER = Path("plots")
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00")  # Okabe and Ito


def lines(
    curves: Mapping[str, Mapping[Any, float]], x_label: str, y_label: str, from_zero: bool = True
) -> Panel:
    """Return a panel with a line for each curve, which is a mapping from x to y."""

    def panel(axes: Any) -> None:
        for name, curve in curves.items():
            marker = "o" if len(curve) <= 20 else ""
            axes.plot(list(curve), list(curve.values()), marker=marker, label=name)
        if all(isinstance(x, int) for curve in curves.values() for x in curve):
            axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
        axes.set(xlabel=x_label, ylabel=y_label)
        if from_zero:
            axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
        axes.legend(frameon=False)

    return panel


def bars(names: Sequence[str], series: Mapping[str, Sequence[float]], label: str) -> Panel:
    """Return a panel with a group of bars for each name. A group has one bar of each series."""

    def panel(axes: Any) -> None:
        places, height = np.arange(len(names)), 0.8 / len(series)
        for i, (name, values) in enumerate(series.items()):
            drawn = axes.barh(places + (i + 0.5) * height - 0.4, values, height, label=name)
            axes.bar_label(drawn, fmt="%.1f", padding=2, fontsize=8)
        axes.set_yticks(places, names)
        axes.invert_yaxis()
        axes.set(xlabel=label)
        axes.margins(x=0.08)
        if len(series) > 1:
            axes.legend(frameon=False, ncols=4, loc="lower center", bbox_to_anchor=(0.5, 1))

    return panel


def heat_map(values: Any, names: Sequence[str], title: str, limit: float, **labels: str) -> Panel:
    """Return a panel that colours a square matrix, from blue at -limit to red at +limit.

    `labels` may give the `xlabel` and the `ylabel`.
    """

    def panel(axes: Any) -> None:
        image = axes.imshow(values, cmap="RdBu_r", vmin=-limit, vmax=limit)
        axes.set_xticks(range(len(names)), names, rotation=90, fontsize=8, parse_math=False)
        axes.set_yticks(range(len(names)), names, fontsize=8, parse_math=False)
        axes.set(title=title, **labels)
        axes.figure.colorbar(image, ax=axes, shrink=0.8)

    return panel


def cosine_gradient(q: Sequence[float], p: Sequence[float]) -> Panel:
    """Return a panel that draws the two terms of ∂s/∂q, and their sum, from the tip of q."""
    tip, window = np.array(q, float), np.array(p, float)
    pull = window / (np.linalg.norm(tip) * np.linalg.norm(window))
    norm_term = -(tip @ pull) * tip / (tip @ tip)
    arrows = [  # each has a name, a start, a step, and the shift of its name from its middle
        ("q", 0 * tip, tip, (0, -12)),
        ("p", 0 * tip, window, (-10, 8)),
        ("pull towards p", tip, pull, (48, -8)),
        ("norm term", tip + pull, norm_term, (0, 12)),
        ("∂s/∂q", tip, pull + norm_term, (-24, 0)),
    ]
    colours = ["black", "black", COLOURS[0], COLOURS[2], COLOURS[5]]

    def panel(axes: Any) -> None:
        for (name, start, step, shift), colour in zip(arrows, colours, strict=True):
            axes.arrow(*start, *step, width=0.008, color=colour, length_includes_head=True)
            place = {"xytext": shift, "textcoords": "offset points", "ha": "center", "va": "center"}
            axes.annotate(name, start + step / 2, color=colour, **place)
        axes.set(
            aspect="equal", title="The gradient is at a right angle to q, and turns q towards p"
        )
        axes.margins(0.1)
        axes.set_axis_off()

    return panel


def thread_map(grid: Mapping[str, Sequence[Sequence[int]]], title: str) -> Panel:
    """Return a panel of named rows of cells. A cell has a stripe for each of its threads."""
    colours = (*COLOURS, "#F0E442", "#999999")

    def panel(axes: Any) -> None:
        for y, (name, cells) in enumerate(grid.items()):
            axes.text(-0.15, y, name, ha="right", va="center", fontsize=8)
            for x, threads in enumerate(cells):
                for place, thread in enumerate(threads):
                    width = 1 / len(threads)
                    left = x + place * width
                    axes.barh(y, width, 1, left, color=colours[thread % 8], alpha=0.6)
                    if len(threads) <= 3:
                        axes.text(left + width / 2, y, thread, ha="center", va="center")
                if len(threads) > 3:
                    axes.text(x + 0.5, y, "many", ha="center", va="center", fontsize=8)
                axes.barh(y, 1, 1, x, fill=False, edgecolor="black")
                if y == 0:
                    axes.text(x + 0.5, -0.6, f"[{x}]", ha="center", va="bottom", fontsize=8)
        axes.set(aspect="equal", title=title, ylim=(len(grid) - 0.4, -1.1))
        axes.set_xlim(-0.05, axes.get_xlim()[1])
        axes.set_axis_off()

    return panel


def draw(file_name: str, title: str, panels: Sequence[Panel]) -> None:
    """Save the panels side by side. A notebook shows them too."""
    try:
        from matplotlib.figure import Figure
    except ImportError:
        say('(A plot goes here, after `pip install -e ".[plot]"`.)')
        return
    figure = Figure(figsize=(3.4 + 3 * len(panels), 4.2), dpi=160, layout="constrained")
    figure.suptitle(title, parse_math=False)
    for axes, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        axes.set_prop_cycle(color=COLOURS)
        axes.spines[["top", "right"]].set_visible(False)
        panel(axes)
    figure.savefig(png := io.BytesIO(), format="png")
    if in_notebook():
        description = " ".join([f"{title}.", *map(_describe, figure.axes[: len(panels)])])
        publish({"image/png": base64.b64encode(png.getvalue()).decode(), "text/plain": description})
    try:
        FOLDER.mkdir(exist_ok=True)
        (FOLDER / file_name).write_bytes(png.getvalue())
    except OSError as error:
        say(f"(The plot cannot be saved in {FOLDER}: {error.strerror}.)")
        return
    if not in_notebook():
        say(f"(Plot: {FOLDER / file_name})")


def _describe(axes: Any) -> str:
    """Say in a sentence what a panel shows, for a reader who cannot see it."""
    x, y = axes.get_xlabel(), axes.get_ylabel()
    if axes.images:
        return f"A heat map: {axes.get_title()}."
    if not axes.axison:
        return f"A drawing: {axes.get_title()}."
    if axes.lines:
        return f"Lines of {y} against {x}, for {', '.join(axes.get_legend_handles_labels()[1])}."
    return f"Bars of {x}, for {', '.join(label.get_text() for label in axes.get_yticklabels())}."
