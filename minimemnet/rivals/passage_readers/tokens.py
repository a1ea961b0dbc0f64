"""Make batches of whole passages and queries, token by token. `gru.py` explains the shapes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from minimemnet.backend import Array, Backend, Bags
from minimemnet.data.batches import Batch, Examples
from minimemnet.data.encoding import Encoded
from minimemnet.data.ragged import Ragged
from minimemnet.nn import layers
from minimemnet.rivals.operations.packing import Packing
from minimemnet.settings import Settings


@dataclass
class TokenBatch(Batch):
    passage_ids: Array  # (B, M)
    query_ids: Array  # (B, L)
    owner_ids: Array  # (B, M) the candidate that each token mentions, or -1
    gaps: Array  # (B,) the gap's position in the query
    dropout_mask: Array | None  # (N, d) for the vectors of `words`, on the device

    @cached_property
    def passages(self) -> Packing:
        return Packing(self.backend, np.count_nonzero(self.passage_ids, axis=1))

    @cached_property
    def queries(self) -> Packing:
        return Packing(self.backend, np.count_nonzero(self.query_ids, axis=1))

    @cached_property
    def words(self) -> Bags:
        """Return a bag for each token (1, N, 1): first the packed passages, then the queries."""
        ids = self.passages.pack_ids(self.passage_ids), self.queries.pack_ids(self.query_ids)
        return self.backend.bags(np.concatenate(ids)[None, :, None])

    @cached_property
    def is_mention(self) -> Array:
        """Mark the tokens that are mentions of a candidate. → (B, M)."""
        return self.backend.to_device(self.owner_ids >= 0)

    @cached_property
    def owners(self) -> Array:
        """Return the candidate that each token mentions, or 0 if it mentions none. → (B, M)."""
        return self.backend.to_device(np.maximum(self.owner_ids, 0))

    @cached_property
    def in_query(self) -> Array:
        """Mark each packed passage token whose word is also in the query. → (N, 1)."""
        found = (self.passage_ids[:, :, None] == self.query_ids[:, None, :]).any(axis=2)
        return self.backend.to_device(self.passages.pack_ids(found)[:, None].astype(np.float32))


class TokenExamples(Examples):
    def __init__(self, text: Encoded, settings: Settings) -> None:
        super().__init__(text)
        self.dropout, self.d = settings.dropout, settings.dim
        passages = text.passages
        owners = np.full(len(passages.words.values), -1, np.int32)
        owners[passages.flat(passages.mentions)] = text.owners.values
        self.token_owners = Ragged(owners, passages.words.starts)

    def batch(
        self, indices: Array, backend: Backend, rng: np.random.Generator | None = None
    ) -> TokenBatch:
        text, passages = self.text, self.text.passage_of[indices]
        passage_ids, query_ids = text.passages.words[passages], text.queries.words[indices]
        mask = None
        if rng is not None and self.dropout:
            N = np.count_nonzero(passage_ids) + np.count_nonzero(query_ids)
            mask = backend.to_device(layers.dropout_mask(rng, (int(N), self.d), self.dropout))
        return TokenBatch(
            backend=backend,
            label_ids=self.label_ids(indices),
            passage_ids=passage_ids,
            query_ids=query_ids,
            owner_ids=np.where(passage_ids != 0, self.token_owners[passages], -1),
            gaps=text.gaps[indices],
            dropout_mask=mask,
        )

    def spans(self, i: int) -> Array:
        spans: Array = np.arange(len(self.owners(i)))[:, None] + np.arange(2)
        return spans

    def owners(self, i: int) -> Array:
        return self.token_owners.row(self.text.passage_of[i])
