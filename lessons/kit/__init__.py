"""These tools run a lesson, compare its results and show them. A learner need not read them."""

from lessons.kit.diagram import show_network
from lessons.kit.display import (
    say,
    show_arrays,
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
    "show_code",
    "show_errors",
    "show_network",
    "show_question",
    "show_reading",
    "show_table",
    "show_values",
]
