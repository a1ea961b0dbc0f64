"""Marks the exercises. `python -m lessons.check` is its command."""

# The grader marks only work that has this course version. Every exercise file names it in line 1.
# Increase it when an existing exercise changes.
VERSION = "0.2.0"
