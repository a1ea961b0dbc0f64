"""Define the end-to-end memory network of Sukhbaatar, Szlam, Weston and Fergus (2015).

With H hops there are H + 1 word tables E and H + 1 age tables T. A sentence's age is its distance
from the story's end. Hop k attends with the tables k, and reads from the tables k + 1.

    m_ik = Σ_j l_j ⊙ E_k[w_ij] + T_k[age of i]   sentence i; l_j encodes the position of word j
    u = Σ_j l_j ⊙ E_0[q_j]                       the question
    α = softmax(u · m_ik)                        hop k attends,
    u ← u + Σ_i α_i m_i,k+1                      and adds what it reads to u
    z_w = E_H[w] · u                             the score of the answer w

`nn/ops.py` and `stories.py` explain the shapes.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from minimemnet.backend import Array, array_module
from minimemnet.corpus.question import Question
from minimemnet.data.encoding import Encoded
from minimemnet.models.base import WORDS, Model, ModelBackward, Output, Weight, normal
from minimemnet.nn import ops
from minimemnet.nn.gradients import Gradients, RowGradient, Weights
from minimemnet.nn.ops import Backward3
from minimemnet.rivals.operations.sparse import match_slots, read_slots
from minimemnet.rivals.sentence_reader.stories import StoryBatch, StoryExamples, linear_share
from minimemnet.settings import Settings, remaining

INGREDIENTS = ("position", "temporal", "empty-memories")
# In the first epochs, the linear start, the hops' softmax is at first absent and then fades in.
LINEAR_EPOCHS, FULL_EPOCHS = 30, 70  # a shorter run keeps this proportion


def stacked_table(
    E: Array, T: Array, words: Array
) -> tuple[Array, Callable[[Array], tuple[RowGradient, Array]]]:
    """Stack the rows that a batch's matrices add up. E (V, d), T (M, d), words (U,) → (2U + M, d).

    Position encoding weights column k of the word at place j by l_jk = 1 + 4 x_j y_k, where the
    place x and the column y both run from -1/2 to 1/2. So l_j ⊙ E[w] = E[w] + x_j (4y ⊙ E[w]).
    """
    xp, U, d = array_module(E), len(words), E.shape[1]
    tilt = 4 * ((xp.arange(d, dtype=E.dtype) + 0.5) / d - 0.5)  # 4y
    rows = E[words]

    def backward(d_table: Array) -> tuple[RowGradient, Array]:
        return RowGradient(words, d_table[:U] + tilt * d_table[U : 2 * U]), d_table[2 * U :]

    return xp.concatenate([rows, tilt * rows, T]), backward


def attend(s: Array, batch: StoryBatch) -> tuple[Array, ops.Backward1]:
    """Return α = softmax(s), mixed with the scaled scores during the linear start. s is (B, M)."""
    alpha, softmax_backward = ops.softmax(s, batch.slots)
    if not batch.linear_share:
        return alpha, softmax_backward
    soft, linear = 1 - batch.linear_share, batch.linear_share * batch.linear_scale
    return soft * alpha + linear * s, lambda d: soft * softmax_backward(d) + linear * d


def hop(A: Array, C: Array, u: Array, batch: StoryBatch) -> tuple[Array, Array, Backward3]:
    """Match u (B, d) by table A and read from table C (F, d). Return the next u, and α (B, M)."""
    s, match_backward = match_slots(A, u, batch.memory)  # s_j = u · m_j
    alpha, attention_backward = attend(s, batch)
    o, read_backward = read_slots(C, alpha, batch.memory)  # o = Σ_j α_j c_j

    def backward(d_next: Array) -> tuple[Array, Array, Array]:
        d_C, d_alpha = read_backward(d_next)
        d_A, d_u = match_backward(attention_backward(d_alpha))
        return d_A, d_C, d_u + d_next  # u reaches the next hop through o, and directly

    return u + o, alpha, backward


@dataclass(frozen=True, kw_only=True)
class MemN2N(Model[StoryBatch]):
    hops: int = 3
    linear_start: int = LINEAR_EPOCHS
    reads: tuple[str, ...] = ("dim", "memory")
    ingredients: tuple[str, ...] = INGREDIENTS
    needs_gap: bool = False
    needs_entities: bool = False
    lr_decay: float = 0.93
    weight_decay: float = 0.05

    def cuts(self, question: Question, settings: Settings) -> bool:
        return len(question.passage.sentence_ends) > settings.memory

    def parts(self) -> dict[str, Any]:
        without = ",".join(name for name in INGREDIENTS if name not in self.ingredients)
        return {"hops": self.hops, "linear_start": self.linear_start, "without": without}

    def with_parts(self, settings: Settings) -> "MemN2N":
        kept = remaining(INGREDIENTS, settings)
        return replace(
            self, hops=settings.hops, linear_start=settings.linear_start, ingredients=kept
        )

    def defaults_for(self, settings: Settings) -> dict[str, Any]:
        """Shorten the linear start of a short run, so that the run always gets past it."""
        return {
            "linear_start": min(self.linear_start, settings.epochs * LINEAR_EPOCHS // FULL_EPOCHS)
        }

    def learning_rate(self, lr: float, epoch: int) -> float:
        """Raise the rate from 0.3 lr as the softmax fades in. After the linear start it decays."""
        if epoch <= self.linear_start:
            return lr * (1 - 0.7 * linear_share(epoch, self.linear_start))
        return super().learning_rate(lr, epoch - self.linear_start)

    def weights(self, settings: Settings) -> dict[str, Weight]:
        words, ages = (
            Weight((rows, settings.dim), normal(0.2)) for rows in (WORDS, settings.memory)
        )
        tables = range(self.hops + 1)
        return {f"E{k}": words for k in tables} | {f"T{k}": ages for k in tables}

    def examples(self, text: Encoded, settings: Settings) -> StoryExamples:
        return StoryExamples(text, settings, self.ingredients)

    def forward(self, weights: Weights, batch: StoryBatch) -> tuple[Output, ModelBackward]:
        xp, H = batch.backend.xp, self.hops
        stacked = [
            stacked_table(weights[f"E{k}"], weights[f"T{k}"], batch.words) for k in range(H + 1)
        ]
        tables, table_backwards = zip(*stacked, strict=True)
        whole = xp.ones((len(batch.label_ids), 1), tables[0].dtype)
        u, query_backward = read_slots(tables[0], whole, batch.query)  # u = Σ_j l_j ⊙ E0[q_j]
        attentions, hop_backwards = [], []
        for k in range(H):
            u, alpha, hop_backward = hop(tables[k], tables[k + 1], u, batch)
            attentions.append(alpha)
            hop_backwards.append(hop_backward)
        scores, answer_backward = match_slots(tables[H], u, batch.candidates)  # z_w = E_H[w] · u

        def backward(d_scores: Array) -> Gradients:
            # Every table is used twice, so its gradient is a sum of two.
            d_tables = {}
            d_tables[H], d_u = answer_backward(d_scores)
            for k in reversed(range(H)):
                d_tables[k], d_C, d_u = hop_backwards[k](d_u)
                d_tables[k + 1] += d_C
            d_tables[0] += query_backward(d_u)[0]
            gradients: Gradients = {}
            for k, d_table in d_tables.items():
                gradients[f"E{k}"], gradients[f"T{k}"] = table_backwards[k](d_table)
            return gradients

        return Output(scores, attentions[-1], hops=attentions), backward


MODEL = MemN2N()
