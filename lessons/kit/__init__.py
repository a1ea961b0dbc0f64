"""What the lessons stand on: running a cell script, comparing results, and showing things."""

from lessons.kit.diagram import show_network
from lessons.kit.display import (
    say,
    show_arrays,
    show_checks,
    show_code,
    show_errors,
    show_question,
    show_reading,
    show_table,
    show_values,
)
from lessons.kit.player import begin

__all__ = [
    "begin",
    "say",
    "show_arrays",
    "show_checks",
    "show_code",
    "show_errors",
    "show_network",
    "show_question",
    "show_reading",
    "show_table",
    "show_values",
]
