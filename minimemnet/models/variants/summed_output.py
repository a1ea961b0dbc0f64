"""The classifier's input in the original memory network."""

from minimemnet.backend import Array
from minimemnet.nn.ops import Backward2


def summed_output(o: Array, q: Array) -> tuple[Array, Backward2]:
    """h = o + q, so both get h's gradient as it is."""
    return o + q, lambda d_h: (d_h, d_h)
