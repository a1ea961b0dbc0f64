"""Draw the tiny random examples and weights on which a head or a whole network is marked."""

from collections.abc import Iterator
from typing import Any

from lessons import memnet
from lessons.grading.running.exercise import Case, Fault, Function, Rng, attention
from lessons.memnet import Array, Batch, Example, Weights

WORDS, WIDTH = 7, 3  # V and T
HEAD_OUTPUTS = ("z", "d_q", "d_alpha", "gradients")


def random_examples(rng: Rng, n: int, M: int, ragged: bool) -> list[Example]:
    """Draw n examples with M windows each. If `ragged`, every other one has a window less."""

    def example(windows: int) -> Example:
        K = max(windows - 1, min(windows, 2))
        ids = rng.integers(1, WORDS, (1 + windows, WIDTH))
        ids[0, 1] = 0  # the gap
        ids[1, 0] *= not ragged  # the start of a sentence
        owners, labels = rng.permutation(windows) % K, 1 + rng.permutation(M + 1)[:K]
        return {"query": ids[:1], "windows": ids[1:], "owners": owners, "labels": labels}

    return [example(max(M - (i + 1) % 2, 1) if ragged else M) for i in range(n)]


def random_weights(rng: Rng, M: int, d: int) -> Weights:
    C = M + 2
    shapes = {"E": (WORDS, d), "E_prime": (WORDS, d), "W": (C, 4 * d), "b": (C,)}
    return {name: rng.normal(size=shape) for name, shape in shapes.items()}


def head_cases(plain: str, rng: Rng, B: int, M: int, d: int) -> Iterator[Case]:
    """Yield a head's cases without and with padding. `plain` is the hint for the first."""
    w = random_weights(rng, M, d) | {"W_phi": rng.normal(size=(M + 2, M + 2))}
    padding = "Padding: label 0 gets no gradient, and a window of padding has alpha = 0."
    for about, ragged, hint in (("a plain batch", False, plain), ("padding", True, padding)):
        batch = memnet.make_batch(random_examples(rng, B, M, ragged))
        alpha = attention(rng, *batch["owners"].shape) * batch["window_mask"]
        alpha /= alpha.sum(axis=1, keepdims=True)
        d_z = rng.normal(size=batch["labels"].shape) * batch["mask"]
        yield Case(about, (w, batch, rng.normal(size=(B, d)), alpha, d_z), hint)


def drive_head(
    run: Function, function: Function, w: Weights, batch: Batch, q: Array, alpha: Array, d_z: Array
) -> Any:
    """Call a head and then its backward function, and return z with the three gradients."""
    z, backward = with_backward(run(function, (w, batch, q, alpha)), "z")
    gradients = run(backward, (d_z,))
    if not isinstance(gradients, tuple | list) or len(gradients) != 3:
        hint = "Have it return d_q, d_alpha, and a dictionary of the head's own weights' gradients."
        raise Fault("its backward function did not return 3 values.", hint, "return")
    return z, *gradients


def with_backward(returned: Any, *names: str) -> Any:
    """Check that a forward pass returned the values `names` and then a function."""
    whole = isinstance(returned, tuple | list) and len(returned) == len(names) + 1
    if not whole or not callable(returned[-1]):
        hint = (
            f"Define `backward(d_z)` inside it, and end with `return {', '.join(names)}, backward`."
        )
        raise Fault(f"it did not return {', '.join(names)} and a function.", hint, "return")
    return returned
