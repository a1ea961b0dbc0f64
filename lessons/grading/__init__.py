"""How exercises are marked. The right values come from lessons/memnet.py and the library."""
