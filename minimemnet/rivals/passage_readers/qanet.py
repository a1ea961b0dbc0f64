"""Define QANet (Yu et al. 2018), which is BiDAF with blocks in place of its GRUs.

It has no recurrence. A block's convolutions see the neighbours, and its self-attention the rest.
`operations/gru.py` explains the shapes.
"""

from dataclasses import dataclass

from minimemnet.backend import Array
from minimemnet.models.base import ModelBackward, Output, Weight, constant, embeddings, normal
from minimemnet.models.limits import TOKEN_PAIRS, Limit, length
from minimemnet.nn import ops
from minimemnet.nn.gradients import Gradients, Weights, add_gradients
from minimemnet.nn.layers import add_bias, layer_norm, linear, relu, transposed
from minimemnet.rivals.operations.attention import read_columns, self_attention
from minimemnet.rivals.operations.packing import Packing, convolve
from minimemnet.rivals.operations.stacking import Layer, chain, layer, residual
from minimemnet.rivals.passage_readers.bidaf import attend_both_ways, trilinear_weight
from minimemnet.rivals.passage_readers.parts import TokenReader, embed, matrix, point_by
from minimemnet.rivals.passage_readers.tokens import TokenBatch
from minimemnet.settings import Settings

CONVOLUTIONS = ("convolution1", "convolution2")
PLACES = 5  # the tokens that a convolution reads at once
# Self-attention has a weight for every pair of a text's tokens.
TOKENS = Limit(
    "tokens in its passage or its query",
    lambda question: max(length(question.passage), length(question.query)),
    8000,
)


def block(name: str, D: int, texts: Packing) -> Layer:
    """Make a block. It projects to width D and adds the positions; each part f adds f(norm(x))."""

    def part(title: str, *layers: Layer) -> Layer:
        return residual(layer(layer_norm, f"{name}.{title}.g"), *layers)

    def dense(title: str) -> Layer:
        W, b = f"{name}.{title}.W", f"{name}.{title}.b"
        return chain(layer(linear, W), layer(add_bias, b), layer(relu))

    return chain(
        layer(linear, f"{name}.input"),
        layer(lambda x: (x + texts.positions(D), lambda d_y: d_y)),
        *(part(c, layer(convolve, f"{name}.{c}.w", texts=texts), dense(c)) for c in CONVOLUTIONS),
        part("attention", layer(self_attention, f"{name}.attention.W", texts=texts)),
        part("feed-forward", dense("feed-forward"), layer(linear, f"{name}.feed-forward.V")),
    )


def block_weights(name: str, first: Weight, D: int) -> dict[str, Weight]:
    weights = {"input": first, "attention.W": matrix(D, 3 * D), "feed-forward.V": matrix(D, D)}
    for part in (*CONVOLUTIONS, "attention", "feed-forward"):
        weights[f"{part}.g"] = Weight((D,), constant(1))
    for part in (*CONVOLUTIONS, "feed-forward"):
        weights |= {f"{part}.W": matrix(D, D), f"{part}.b": Weight((D,), constant(0))}
    weights |= {f"{part}.w": matrix(PLACES, D) for part in CONVOLUTIONS}
    return {f"{name}.{key}": weight for key, weight in weights.items()}


def through_the_query(s: Array, p: Array, batch: TokenBatch) -> tuple[Array, ops.Backward2]:
    """Let each query token read the passage, and each passage token read what those have read."""
    c, c_backward = read_columns(transposed(s), p, batch.passages.mask)  # (B, L, D)
    b, b_backward = read_columns(s, c, batch.queries.mask)  # (B, M, D)

    def backward(d_b: Array) -> tuple[Array, Array]:
        d_s, d_c = b_backward(d_b)
        d_s_transposed, d_p = c_backward(d_c)
        return d_s + transposed(d_s_transposed), d_p

    return b, backward


@dataclass(frozen=True, kw_only=True)
class QANet(TokenReader):
    limits: tuple[Limit, ...] = (TOKENS, TOKEN_PAIRS)

    def weights(self, settings: Settings) -> dict[str, Weight]:
        d, D = settings.dim, 2 * settings.hidden
        # Word vectors are small. This makes them as large as the positions that are added to them.
        from_words = Weight((d, D), normal(10 * d**-0.5))
        return (
            {
                "E": embeddings(d),
                "S": trilinear_weight(D, D**-0.5),
                "w": Weight((D, 1), normal(0.01)),
            }
            | block_weights("text", from_words, D)
            | block_weights("modelling", Weight((4 * D, D), normal(0.1 * D**-0.5)), D)
        )

    def forward(self, weights: Weights, batch: TokenBatch) -> tuple[Output, ModelBackward]:
        (x, y, embed_backward), D = embed(weights["E"], batch), len(weights["w"])
        passage, passage_backward = block("text", D, batch.passages)(weights, x)
        query, query_backward = block("text", D, batch.queries)(weights, y)  # the same block
        g, attend_backward = attend_both_ways(
            passage, query, weights["S"], batch, through_the_query
        )
        m, modelling_backward = block("modelling", D, batch.passages)(weights, g)
        output, point_backward = point_by(weights, m, batch)

        def backward(d_scores: Array) -> Gradients:
            d_m, of_pointer = point_backward(d_scores)
            d_g, of_modelling = modelling_backward(d_m)
            d_passage, d_query, d_S = attend_backward(d_g)
            d_x, of_passage = passage_backward(d_passage)
            d_y, of_query = query_backward(d_query)
            gradients = of_pointer | of_modelling | add_gradients(of_passage, of_query)
            return gradients | {"S": d_S, "E": embed_backward(d_x, d_y)}

        return output, backward


MODEL = QANet()
