"""The course. `python -m lessons` lists it."""
