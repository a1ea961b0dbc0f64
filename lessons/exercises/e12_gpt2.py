"""Exercises for lesson 12 (course version 0.2.0). Mark them with `python -m lessons.check 12`.

Replace each `raise` with your own NumPy. Loops are welcome. Leave the arguments unchanged.
"""

import numpy as np

# These are only names for types.
from lessons.memnet import Array, Weights


def causal_mask(N: int) -> Array:
    """Return a mask whose entry [i, j] is true if token i may attend to token j.

    A token may attend to itself and to the tokens before it.

    N → mask (N, N)
    """
    raise NotImplementedError


def split_heads(x: Array, H: int) -> Array:
    """Cut each token's D numbers into H slices of d = D / H. Head 0 gets the first slice.

    x (N, D) → heads (H, N, d)
    """
    raise NotImplementedError


def join_heads(heads: Array) -> Array:
    """Undo `split_heads`.

    heads (H, N, d) → x (N, D)
    """
    raise NotImplementedError


def gpt2_block(w: Weights, x: Array, H: int) -> Array:
    """Run one text through one of GPT-2's blocks, with H heads and the causal mask.

    Each layer has two weights, such as w["ln_1.weight"] and w["ln_1.bias"]. The layers "ln_1" and
    "ln_2" are lesson 11's layer normalisation, with its 1e-5 under the root, plus the bias. The
    others are x @ weight + bias.

        [q; k; v] = attn.c_attn(ln_1(x))
        o = the joined heads, of which each is softmax(q kᵀ / √d) v under the mask
        x' = x + attn.c_proj(o)
        y = x' + mlp.c_proj(gelu(mlp.c_fc(ln_2(x'))))
        gelu(z) = z (1 + tanh(√(2 / π) (z + 0.044715 z³))) / 2

    x (N, D) → y (N, D)
    """
    raise NotImplementedError


def log_probability(logits: Array, ids: Array) -> float:
    """Return a candidate's score, Σ_t log p_t, where p_t = softmax(logits[t])[ids[t]].

    logits (N, V), ids (N,) → a number
    """
    raise NotImplementedError
