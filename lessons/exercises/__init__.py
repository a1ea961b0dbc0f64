"""Functions for you to write. `python -m lessons.check` marks them.

Replace each `raise NotImplementedError` with your code. Use NumPy and plain Python; loops are
welcome. Return new arrays, and leave the arguments as they are. Calling minimemnet does not pass.
"""
