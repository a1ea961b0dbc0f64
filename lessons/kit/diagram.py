"""Draw the network with its shapes and backward arrows, as SVG or as a table for a terminal."""

import math
from dataclasses import dataclass, replace

from lessons.kit.display import publish, say, show_table
from lessons.kit.terminal import in_notebook

BOX_WIDTH, BOX_HEIGHT, COLUMN, ROW, MARGIN = 156, 46, 210, 88, 12
INK, BACKWARD, NEW = "#1f2933", "#b84a00", "#ffe9a8"


@dataclass(frozen=True)
class Step:
    formula: str
    shape: str
    column: int
    row: int
    inputs: str = ""  # the names of the steps that it reads
    weights: str = ""  # the gradients of its own weights


VANILLA = {
    "query": Step("query's ids", "(B, 1, T)", 0, 0),
    "windows": Step("windows' ids", "(B, M, T)", 1, 0),
    "q": Step("q = mean E[ids]", "(B, d)", 0, 1, "query", "d_E"),
    "p": Step("p = mean E[ids]", "(B, M, d)", 1, 1, "windows", "d_E"),
    "p'": Step("p' = mean E'[ids]", "(B, M, d)", 2, 1, "windows", "d_E'"),
    "s": Step("s = cos(q, p)", "(B, M)", 1, 2, "q p"),
    "α": Step("α = softmax(s)", "(B, M)", 1, 3, "s"),
    "o": Step("o = Σ α p'", "(B, d)", 2, 4, "α p'"),
    "h": Step("h = [o; q; o+q; o⊙q]", "(B, 4d)", 0, 4, "q o"),
    "z": Step("z = W h + b", "(B, K)", 0, 5, "h", "d_W, d_b"),
    "L": Step("L = -log y[answer]", "y = softmax(z)", 1, 5, "z"),
}
_ATTENTION = {name: VANILLA[name] for name in ("query", "windows", "q", "p", "s", "α")}
ANONYMIZED = VANILLA | {
    "query": replace(VANILLA["query"], formula="query, numbered"),
    "windows": replace(VANILLA["windows"], formula="windows, numbered"),
}
STAGES = {
    "vanilla": VANILLA,
    "pointer": _ATTENTION
    | {"z": Step("z = log Σ α", "(B, K)", 1, 4, "α"), "L": replace(VANILLA["L"], column=2, row=4)},
    "anonymized": ANONYMIZED,
    "attention-feat": {name: step for name, step in ANONYMIZED.items() if name not in "zL"}
    | {
        "φ": Step("φ = best label", "(B, C), one-hot", 1, 5, "α"),
        "z": Step("z = W h + b + W_φ φ", "(B, K)", 0, 5, "h φ", "d_W_φ, ..."),
        "L": replace(VANILLA["L"], column=0, row=6),
    },
    "scaled": ANONYMIZED | {"s": replace(VANILLA["s"], formula="s = g cos(q, p)")},
}
NO_GRADIENT = ("query", "windows", "φ")


def show_network(stage: str = "vanilla", highlight: str = "") -> None:
    """Show the diagram of a model. `highlight` names the steps that a lesson adds or changes."""
    if in_notebook():
        steps = "; ".join(step.formula for step in STAGES[stage].values())
        description = f"The steps of the {stage} network, from the ids to the loss: {steps}."
        publish({"image/svg+xml": to_svg(stage, highlight), "text/plain": description})
        return
    rows = [["↓ forward", "shape", "↑ backward gives"]]
    for name, step in STAGES[stage].items():
        given = [f"d_{x}" for x in step.inputs.split() if {x, name}.isdisjoint(NO_GRADIENT)]
        mark = "* " if name in highlight.split() else "  "
        rows.append(
            [mark + step.formula, step.shape, ", ".join(filter(None, [*given, step.weights]))]
        )
    show_table(rows)
    if highlight:
        say("A star marks what this lesson writes. The diagram is drawn in docs/network.svg.")


def to_svg(stage: str = "vanilla", highlight: str = "") -> str:
    steps = STAGES[stage]
    width = 2 * COLUMN + BOX_WIDTH + 2 * MARGIN
    height = max(step.row for step in steps.values()) * ROW + BOX_HEIGHT + 2 * MARGIN
    parts = [f'<rect width="{width}" height="{height}" rx="8" fill="#fff"/>']
    for name, step in steps.items():
        for source in step.inputs.split():
            has_gradient = {source, name}.isdisjoint(NO_GRADIENT)
            parts.append(_edge(steps[source], step, f"d_{source}" if has_gradient else ""))
    parts += [_box(step, name in highlight.split()) for name, step in steps.items()]
    left = width - BOX_WIDTH + 10
    for y, label, colour in (24, "forward", INK), (44, "backward", BACKWARD):
        parts += [
            _arrow(left, y, left + 36, y, colour),
            _text(left + 44, y + 4, label, colour, "start"),
        ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        f'font-family="Helvetica, Arial, sans-serif" font-size="14" role="img">\n'
        f"<title>The {stage} network: each step, its shape and its gradient</title>\n"
        + "\n".join(parts)
        + "\n</svg>\n"
    )


def _centre(step: Step) -> tuple[float, float]:
    return MARGIN + step.column * COLUMN + BOX_WIDTH / 2, MARGIN + step.row * ROW + BOX_HEIGHT / 2


def _box(step: Step, is_new: bool) -> str:
    x, y = _centre(step)
    weights = f' <tspan fill="{BACKWARD}">{step.weights}</tspan>' if step.weights else ""
    return (
        f'<rect x="{x - BOX_WIDTH / 2:.0f}" y="{y - BOX_HEIGHT / 2:.0f}" width="{BOX_WIDTH}" '
        f'height="{BOX_HEIGHT}" rx="7" fill="{NEW if is_new else "#f1f5f9"}" stroke="{INK}" '
        f'stroke-width="{2.5 if is_new else 1}"/>'
        + _text(x, y - 4, step.formula, INK)
        + _text(x, y + 15, step.shape + weights, "#52606d")
    )


def _edge(source: Step, target: Step, gradient: str) -> str:
    """Draw the forward arrow and, if a gradient flows, the backward arrow beside it."""
    (x1, y1), (x2, y2) = _centre(source), _centre(target)
    side = (x2 > x1) - (x2 < x1)
    if y1 == y2:
        x1, x2 = x1 + side * BOX_WIDTH / 2, x2 - side * BOX_WIDTH / 2
    else:
        x1, x2 = x1 + side * 50, x2 - side * 50
        y1, y2 = y1 + BOX_HEIGHT / 2, y2 - BOX_HEIGHT / 2
    if not gradient:
        return _arrow(x1, y1, x2, y2, INK)
    if y1 == y2:
        dx, dy, label = 0, -11, _text(x1 + side * 27, y1 - 20, gradient, BACKWARD)
    else:
        dx, dy = 22 if side else 11, 0
        x, y = (x1 + x2) / 2 + dx + 6, (y1 + y2) / 2 + (-4 if side else 4)
        label = _text(x, y, gradient, BACKWARD, "start")
    return (
        _arrow(x1, y1, x2, y2, INK) + _arrow(x2 + dx, y2 + dy, x1 + dx, y1 + dy, BACKWARD) + label
    )


def _arrow(x1: float, y1: float, x2: float, y2: float, colour: str) -> str:
    angle, length = math.degrees(math.atan2(y2 - y1, x2 - x1)), math.hypot(x2 - x1, y2 - y1)
    dashes = ' stroke-dasharray="5 3"' if colour == BACKWARD else ""
    return (
        f'<g transform="translate({x2:.0f} {y2:.0f}) rotate({angle:.1f})" fill="{colour}">'
        f'<path d="M-8 0H-{length:.0f}" stroke="{colour}" stroke-width="1.5"{dashes}/>'
        '<path d="M0 0L-9 4V-4Z"/></g>'
    )


def _text(x: float, y: float, text: str, colour: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" fill="{colour}" text-anchor="{anchor}">{text}</text>'
