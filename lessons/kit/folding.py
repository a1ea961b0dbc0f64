"""Run a notebook's `%%answer` cell, and keep its output folded until the reader opens it.

A notebook's own way to hide an output does not last: running the cell shows it again.
"""

import base64
import importlib
from collections.abc import Mapping
from html import escape
from typing import Any

from lessons.kit.display import publish

MAGIC = "%%answer"


def folded(title: str, content: str) -> str:
    """Return Markdown or HTML inside an element that a click opens."""
    return f"<details><summary>{title}</summary>\n\n{content}\n\n</details>"


def load_ipython_extension(ipython: Any) -> None:
    def answer(line: str, cell: str) -> None:
        with importlib.import_module("IPython.utils.capture").capture_output() as captured:
            result = ipython.run_cell(cell)
        result.raise_error()
        printed = captured.stdout + captured.stderr
        outputs = [{"text/plain": printed}] if printed else []
        outputs += [output.data for output in captured.outputs]
        if outputs:
            html = folded("The answer's output", "".join(map(_as_html, outputs)))
            publish({"text/html": html, "text/plain": "(The answer's output is folded.)"})

    ipython.register_magic_function(answer, "cell")


def _as_html(formats: Mapping[str, str]) -> str:
    text = escape(formats.get("text/plain", ""))
    if "text/html" in formats:
        return formats["text/html"]
    if "image/png" in formats:
        return f'<img src="data:image/png;base64,{formats["image/png"]}" alt="{text}" width="640">'
    if "image/svg+xml" in formats:
        svg = base64.b64encode(formats["image/svg+xml"].encode()).decode()
        return f'<img src="data:image/svg+xml;base64,{svg}" alt="{text}">'
    return f"<pre>{text}</pre>"
