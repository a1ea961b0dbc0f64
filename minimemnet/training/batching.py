"""Cut a split into batches, so that one very long question does not make all the others as long.

A batch is padded to its longest question, so a very long one gets a batch of its own.
"""

import numpy as np

from minimemnet.backend import Array
from minimemnet.data.encoding import Encoded

LONG_PASSAGE, LONG_QUERY = 2000, 300  # tokens
UNUSUAL = 8  # times the split's median length


def long_questions(text: Encoded, times_the_median: float = 0) -> Array:
    """Mark (N,) each question with a very long passage or query.

    It must exceed both the fixed limit and `times_the_median` times the split's median length.
    """
    passages = text.passages.words.lengths[text.passage_of]
    queries = text.queries.words.lengths
    long_passage = passages > max(LONG_PASSAGE, times_the_median * np.median(passages))
    long_query = queries > max(LONG_QUERY, times_the_median * np.median(queries))
    is_long: Array = long_passage | long_query
    return is_long


def cut_into_batches(order: Array, size: int, goes_alone: Array) -> list[Array]:
    """Cut `order` into batches of `size`, and take the marked questions out as batches of one."""
    batches = []
    for start in range(0, len(order), size):
        indices = order[start : start + size]
        alone = goes_alone[indices]
        if not alone.all():
            batches.append(indices[~alone])
        batches.extend(indices[alone, None])
    return batches
