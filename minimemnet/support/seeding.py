"""Make random numbers that depend on what they are for, and on nothing else."""

import hashlib

import numpy as np


def rng_for(*purpose: object) -> np.random.Generator:
    """Return a generator seeded by a digest of `purpose`, which is the same in every process."""
    digest = hashlib.sha256("\0".join(map(str, purpose)).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest[:16], "little"))
