"""This package is the course. `python -m lessons` lists its lessons."""
