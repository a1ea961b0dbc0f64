"""What the lessons stand on: running a cell script, comparing results, and showing things."""

from lessons.kit.display import say, show_checks, show_code, show_question, show_reading, show_table
from lessons.kit.player import begin

__all__ = [
    "begin",
    "say",
    "show_checks",
    "show_code",
    "show_question",
    "show_reading",
    "show_table",
]
