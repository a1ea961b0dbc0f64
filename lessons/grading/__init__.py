"""Marks the exercises. `python -m lessons.check` is its command."""

# This is the last release that changed the exercises. Every exercise file names it in line 1.
VERSION = "0.2.0"
