"""What to tell a user whose arithmetic ran out of memory, or out of range."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from minimemnet.errors import UserError


@contextmanager
def within_limits() -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):  # a loss that is not finite is reported once, by name
            yield
    except MemoryError as error:  # CuPy's OutOfMemoryError is one too
        raise UserError(
            f"out of memory ({error}); lower --batch-size, --memory or --dim, "
            "or use a model with fewer labels, such as pointer or anonymized"
        ) from None
