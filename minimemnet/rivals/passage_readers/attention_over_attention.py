"""Define the Attention-over-Attention Reader (Cui et al. 2017). `gru.py` explains the shapes.

s_ij = q_i · p_j            every token of the query against every token of the passage
α_i = softmax over j of s   each query token points at the mentions
β = mean_j softmax over i   the passage says how much each query token matters
a_j = Σ_i β_i α_ij          and a candidate's probability is the sum of a over its mentions
"""

from dataclasses import dataclass

from minimemnet.backend import Array
from minimemnet.models.base import ModelBackward, Output, Weight
from minimemnet.models.limits import TOKEN_PAIRS, Limit
from minimemnet.nn import ops, selection
from minimemnet.nn.gradients import Gradients, Weights
from minimemnet.nn.layers import transposed
from minimemnet.rivals.operations.attention import all_pairs
from minimemnet.rivals.operations.packing import pad
from minimemnet.rivals.passage_readers.parts import TokenReader, encode_both, encoder_weights
from minimemnet.rivals.passage_readers.tokens import TokenBatch
from minimemnet.settings import Settings


@dataclass(frozen=True, kw_only=True)
class AttentionOverAttentionReader(TokenReader):
    limits: tuple[Limit, ...] = (TOKEN_PAIRS,)

    def weights(self, settings: Settings) -> dict[str, Weight]:
        return encoder_weights(settings)

    def forward(self, weights: Weights, batch: TokenBatch) -> tuple[Output, ModelBackward]:
        passage, query, encode_backward = encode_both(weights, batch)
        p, p_backward = pad(passage, batch.passages)  # (B, M, 2H)
        q, q_backward = pad(query, batch.queries)  # (B, L, 2H)
        s, pairs_backward = all_pairs(q, p)  # (B, L, M)
        mentions, real = batch.is_mention[:, :, None], batch.passages.mask.astype(s.dtype)
        alpha, alpha_backward = ops.softmax(transposed(s), mentions)  # (B, M, L)
        betas, betas_backward = ops.softmax(s, batch.queries.mask[:, :, None])  # (B, L, M)
        shares = real / real.sum(axis=1, keepdims=True)
        beta, mean_backward = ops.weighted_sum(shares, transposed(betas))  # (B, L)
        a, mix_backward = ops.weighted_sum(beta, transposed(alpha))  # (B, M)
        K = batch.mask.shape[1]
        scores, sum_backward = selection.log_sum_by_owner(a, batch.owners, K, batch.backend)

        def backward(d_scores: Array) -> Gradients:
            d_beta, d_alpha = mix_backward(sum_backward(d_scores))
            d_s = transposed(alpha_backward(transposed(d_alpha)))
            d_s += betas_backward(transposed(mean_backward(d_beta)[1]))  # s is used twice
            d_q, d_p = pairs_backward(d_s)
            return encode_backward(p_backward(d_p), q_backward(d_q))

        return Output(scores, a), backward


MODEL = AttentionOverAttentionReader()
