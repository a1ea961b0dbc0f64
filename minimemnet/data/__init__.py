"""This package turns questions into batches of ids. `__main__.py` is the command `data`."""
