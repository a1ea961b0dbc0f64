"""The paper's models. Start with `memnet.py`, then `stages.py`."""
