"""Cut work into blocks that fit the processor's cache, and share them among threads."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import numpy as np

Part = TypeVar("Part")

BLOCK_SIZE = 128 * 1024  # numbers; a few float32 blocks fit a core's own cache
FEWEST_BLOCKS_TO_SHARE = 6  # below this, waking a thread costs more than it saves
MOST_THREADS = 4  # Python code between NumPy calls runs one thread at a time


def blocks(n_items: int, item_size: int) -> list[slice]:
    """Return slices that cover `n_items` items, with about BLOCK_SIZE numbers in each."""
    step = max(1, BLOCK_SIZE // max(1, item_size))
    return [slice(start, min(start + step, n_items)) for start in range(0, n_items, step)]


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """Return threads of this process. A forked process needs its own, as it inherits none."""
    return ThreadPoolExecutor(threads)


class Workers:
    """Workers share blocks that write to different places, so threads never change a result."""

    def __init__(self, threads: int | None = None) -> None:
        if threads is None:
            asked = os.environ.get("OMP_NUM_THREADS", "")
            threads = min(int(asked) if asked.isdecimal() else os.cpu_count() or 1, MOST_THREADS)
        self.helpers = max(0, threads - 1)  # the calling thread works too

    def each(self, work: Callable[[Part], None], parts: Sequence[Part]) -> None:
        """Call `work` on each part, and return when all are done."""
        remaining = iter(parts)
        policy = np.geterr()

        def drain() -> None:
            with np.errstate(**policy):  # each thread has its own policy for overflow
                for part in remaining:
                    work(part)  # other threads can run while NumPy computes

        helpers = self.helpers if len(parts) >= FEWEST_BLOCKS_TO_SHARE else 0
        futures = [_pool(os.getpid(), helpers).submit(drain) for _ in range(helpers)]
        drain()
        for future in futures:
            future.result()
