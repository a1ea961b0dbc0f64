"""Marks the exercises. `python -m lessons.check` is its command."""

# Work from this release on is marked alike. Raise it when an existing exercise changes.
# Every exercise file names it in line 1.
VERSION = "0.2.0"
