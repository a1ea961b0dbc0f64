"""Make and save Matplotlib figures. Matplotlib is optional, so it is imported only here."""

import importlib
import io
from typing import Any

from minimemnet.corpus.files import NOT_TEXT
from minimemnet.support.errors import UserError

FORMATS = ("png", "svg", "pdf")


def new_figure(width: float, height: float) -> Any:
    """Return an empty figure of this size in inches."""
    try:
        module = importlib.import_module("matplotlib.figure")
    except ImportError:
        raise UserError(
            'plots need Matplotlib; in the project\'s folder run `pip install ".[plot]"`'
        ) from None
    return module.Figure((width, height), layout="constrained")


def add_legend(figure: Any, lines: list[Any], labels: list[str], columns: int = 1) -> None:
    """Put a legend below the figure. A label stays plain text, even if it holds $ or _."""
    where = {"loc": "outside lower center", "ncols": columns, "frameon": False}
    legend = figure.legend(lines, ["label"] * len(lines), **where)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=NOT_TEXT.sub("?", label), parse_math=False)


def render(figure: Any, format: str) -> bytes:
    """Return the figure as a file. A PDF embeds TrueType fonts, since venues refuse Type 3."""
    buffer = io.BytesIO()
    with importlib.import_module("matplotlib").rc_context({"pdf.fonttype": 42}):
        figure.savefig(buffer, format=format, dpi=200)
    return buffer.getvalue()
