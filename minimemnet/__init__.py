"""A window memory network with hand-derived gradients, on NumPy or CuPy."""
