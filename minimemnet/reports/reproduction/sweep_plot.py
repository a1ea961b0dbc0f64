"""Draw a study with --vary: test exact match against the first setting, with intervals."""

import math
from itertools import product
from typing import Any

from minimemnet.corpus.files import NOT_TEXT
from minimemnet.reports.figures import add_legend, new_figure
from minimemnet.reports.reproduction.options import format_settings
from minimemnet.reports.reproduction.sweep import Line, Sweep

MOST_PANELS = 12
MARKERS = "osD^vPX"
_RING = {"s": 200, "facecolors": "none", "edgecolors": "black", "zorder": 3}


def plot_sweep(sweep: Sweep) -> Any:
    """Return a figure with a line for each model, and a panel for each value of the other settings.

    If that would be too many panels there is one, whose points have the best other settings on dev.
    """
    others = list(sweep["grid"])[1:]
    combinations = list(product(*(sweep["grid"][name] for name in others)))
    panels = [dict(zip(others, values, strict=True)) for values in combinations]
    if len(panels) > MOST_PANELS:
        panels = [{}]
    columns = min(len(panels), 3)
    rows = math.ceil(len(panels) / columns)
    models = list(dict.fromkeys(_name(line) for line in sweep["lines"]))
    legend_columns = 2 if columns > 1 else 1
    legend_height = 0.25 * math.ceil((len(models) + 1) / legend_columns)
    figure = new_figure(2.5 + 2.5 * columns, 0.8 + 2.8 * rows + legend_height)
    title = f"Test exact match on {sweep['data']}\nwith {sweep['level']}% intervals"
    title += f", {format_settings(sweep['shared'])}" if sweep["shared"] else ""
    figure.suptitle(NOT_TEXT.sub("?", title), parse_math=False)

    all_axes = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for axes in all_axes[len(panels) :]:
        axes.remove()
    for axes in all_axes[::columns]:
        axes.set_ylabel("exact match (%)")
    for axes, fixed in zip(all_axes, panels, strict=False):
        title = ", ".join(f"{name} = {value}" for name, value in fixed.items())
        if others and not fixed:
            title = f"{', '.join(others)} chosen on dev"
        axes.set_title(title, fontsize="medium", parse_math=False)
        handles = _draw_panel(axes, sweep, fixed, models)
    ring = all_axes[0].scatter([], [], **_RING)
    add_legend(figure, [*handles, ring], [*models, "chosen on dev"], legend_columns)
    return figure


def _draw_panel(axes: Any, sweep: Sweep, fixed: dict[str, str], models: list[str]) -> list[Any]:
    """Draw every model with the other settings as in `fixed`, and return the legend's handles."""
    x_name, x_values = next(iter(sweep["grid"].items()))
    axes.set_xticks(range(len(x_values)), x_values, parse_math=False)
    axes.set(xlabel=x_name.replace("_", "-"), xlim=(-0.5, len(x_values) - 0.5))
    axes.grid(axis="y", alpha=0.3)
    handles = []
    for number, model in enumerate(models):
        shift = 0.3 * ((number + 0.5) / len(models) - 0.5)  # The intervals stand side by side.
        colour = f"C{number}"
        xs, ys = [], []
        for place, value in enumerate(x_values):
            if line := _line_at(sweep, model, fixed | {x_name: value}):
                xs.append(place + shift)
                ys.append(line["test_em"])
                if line["test_low"] is not None:
                    axes.vlines(xs[-1], line["test_low"], line["test_high"], color=colour)
                if line["chosen"] and line["settings"]:
                    axes.scatter(xs[-1], ys[-1], **_RING)
        handles += axes.plot(xs, ys, color=colour, marker=MARKERS[number % len(MARKERS)])
    return handles


def _line_at(sweep: Sweep, model: str, wanted: dict[str, str]) -> Line | None:
    """Return the model's best line on dev with these settings, as far as it has them."""
    fitting = [
        line
        for line in sweep["lines"]
        if _name(line) == model
        and all(line["settings"].get(name, value) == value for name, value in wanted.items())
    ]
    return max(fitting, key=lambda line: line["dev_em"], default=None)


def _name(line: Line) -> str:
    return str(line["model"]) + (" (oracle)" if line["oracle"] else "")
