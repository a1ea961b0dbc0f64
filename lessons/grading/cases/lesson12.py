"""Mark lesson 12's functions, the parts of GPT-2. This uses small random weights."""

from collections.abc import Iterator

import numpy as np

from lessons import gpt2
from lessons.grading.running.exercise import Case, Exercise, Rng, large_and_small
from minimemnet.backend import Array


def mask_cases(rng: Rng, N: int) -> Iterator[Case]:
    hint = "Row i belongs to the token that asks. It is true up to column i, which is included."
    yield Case("several tokens", (N,), hint)
    yield Case("one token", (1,), "A token may always attend to itself.")


def split_cases(rng: Rng, H: int, N: int, d: int) -> Iterator[Case]:
    hint = "Head h gets the d neighbouring numbers that start at column h * d."
    yield Case("one token", (rng.normal(size=(1, H * d)), H), hint)
    hint = "A reshape alone mixes the tokens. Reshape to (N, H, d), and then exchange two axes."
    yield Case("several tokens", (rng.normal(size=(N, H * d)), H), hint)


def join_cases(rng: Rng, H: int, N: int, d: int) -> Iterator[Case]:
    hint = "A token's row has all of head 0's numbers first, and then those of head 1."
    yield Case("one token", (rng.normal(size=(H, 1, d)),), hint)
    hint = "A reshape alone mixes the tokens. Exchange two axes first, to get (N, H, d)."
    yield Case("several tokens", (rng.normal(size=(H, N, d)),), hint)


def block_weights(D: int, rng: Rng) -> gpt2.Weights:
    """Draw the weights of one block of width D."""
    shapes = {
        "ln_1": (D,),
        "attn.c_attn": (D, 3 * D),
        "attn.c_proj": (D, D),
        "ln_2": (D,),
        "mlp.c_fc": (D, 4 * D),
        "mlp.c_proj": (4 * D, D),
    }
    w = {}
    for layer, shape in shapes.items():
        w[f"{layer}.weight"] = rng.normal(0, 0.5, shape)
        w[f"{layer}.bias"] = rng.normal(0, 0.5, shape[-1])
    return w


def block_cases(rng: Rng, H: int, N: int, d: int) -> Iterator[Case]:
    w, x = block_weights(H * d, rng), rng.normal(size=(N, H * d))

    def with_zeros(*layers: str) -> gpt2.Weights:
        return {name: 0 * w[name] if name.startswith(layers) else w[name] for name in w}

    hint = "Both parts then add 0, so y is x. Add each part to x itself, not to the normalised x."
    yield Case("both c_proj layers at 0", (with_zeros("attn.c_proj", "mlp.c_proj"), x, H), hint)
    hint = "Only the feed-forward part acts here. Check ln_2 with its 1e-5, the biases and gelu."
    yield Case("attn.c_proj at 0", (with_zeros("attn.c_proj"), x, H), hint)
    attention_only = with_zeros("mlp.c_proj")
    hint = (
        "Here y is x', so add the feed-forward part to x', not to x. A lone token reads its own "
        "value, which is the last third of attn.c_attn's output."
    )
    yield Case("mlp.c_proj at 0, and one token", (attention_only, x[:1], H), hint)
    hint = "Divide by the root of one head's width d. Apply the causal mask before the softmax."
    yield Case("mlp.c_proj at 0", (attention_only, x, H), hint)
    hint = "The feed-forward part starts from x', to which attention has been added."
    yield Case("a plain block", (w, x, H), hint)
    yield Case("nearly equal numbers", (w, 1 + x / 1000, H), "The 1e-5 goes under the root.")
    hint = "Large scores make exp overflow. Subtract each row's largest allowed score first."
    yield Case("large scores", (w | {"ln_1.weight": 50 * w["ln_1.weight"]}, x, H), hint)


def block_expected(w: gpt2.Weights, x: Array, H: int) -> Array:
    return gpt2.block(w, x, H, gpt2.causal_mask(len(x)))[0]


def score_cases(rng: Rng, N: int, V: int) -> Iterator[Case]:
    logits, ids = rng.normal(size=(N, V)), rng.integers(V, size=N)
    hint = "log p is the token's logit, less the natural logarithm of the sum of exp over its row."
    yield Case("one token", (logits[:1], ids[:1]), hint)
    hint = "Row t predicts ids[t], with no shift. Add up the tokens' terms, and do not average."
    yield Case("several tokens", (logits, ids), hint)
    hint = (
        "Subtract each row's largest logit, or exp overflows. Do not take the logarithm of a "
        "softmax, which can round to 0."
    )
    large = large_and_small(rng, N, V)
    yield Case("large logits", (large, np.argmin(large, axis=1)), hint)


EXERCISES = (
    Exercise("causal_mask", ("mask",), mask_cases, gpt2.causal_mask),
    Exercise("split_heads", ("heads",), split_cases, gpt2.split_heads),
    Exercise("join_heads", ("x",), join_cases, gpt2.join_heads),
    Exercise("gpt2_block", ("y",), block_cases, block_expected),
    Exercise("log_probability", ("score",), score_cases, gpt2.log_probability),
)
