"""These functions are for you to write. `python -m lessons.check` marks them.

Replace each `raise NotImplementedError` with your code. Use NumPy and plain Python; loops are
welcome. Call your own earlier answers, but not the course's or the library's functions.

The answers to lessons 0 to 5 add up to a memory network of your own, which the last test trains.
"""
