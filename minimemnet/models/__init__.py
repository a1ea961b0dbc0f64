"""This package has the paper's models. Start with `memnet.py`, and then read `stages.py`."""
