"""Compare every CUDA kernel, on the user's own card, with the plain code on the host."""

from collections.abc import Iterator, Sequence

import numpy as np

from minimemnet import __version__
from minimemnet.backend.gru_loops import GruPass
from minimemnet.backend.plain import Array, Backend
from minimemnet.backend.textbook_adam import TextbookStep
from minimemnet.support.errors import UserError

# With these sizes every kernel has several blocks, and the bags repeat each of the V words.
B, M, T, V, D = 8, 40, 3, 50, 40
H = 40  # A GPU runs 32 threads in step, so a missing barrier can show only with more than that.
STARTS = np.array([0, 3, 6, 8, 9])  # the time steps of three texts, with 4, 3 and 2 tokens
TOLERANCE = 1e-4  # as a share of the largest number in a result


def check_kernels(gpu: Backend) -> None:
    """Raise an error that asks for a report, if any kernel differs from the plain code."""
    for (name, found), (_, expected) in zip(results(gpu), results(Backend()), strict=True):
        for on_device, plain in zip(found, expected, strict=True):
            error = abs(gpu.to_host(on_device) - plain).max() / abs(plain).max()
            if not error <= TOLERANCE:  # This is also true if the error is NaN.
                raise UserError(
                    f"the GPU kernel {name} differs from the plain code by a relative error of "
                    f"{error:.1g}, so its results cannot be trusted ({gpu.description}, CuPy "
                    f"{gpu.xp.__version__}, minimemnet {__version__}). Please report this message "
                    "to minimemnet's developers, and use --backend numpy meanwhile"
                )


def results(backend: Backend) -> Iterator[tuple[str, Sequence[Array]]]:
    """Yield the name of each kernel, and what the backend computes for it from fixed inputs."""
    rng = np.random.default_rng(0)

    def random(*shape: int) -> Array:
        return backend.to_device(rng.standard_normal(shape, np.float32))

    ids = rng.integers(V, size=(B, M, T))
    ids[:, -2:] = 0  # The last bags are all padding.
    bags, table = backend.bags(ids), random(V, D)
    q, p, a, c = random(B, D), random(B, M, D), random(B, M), random(B, M)
    dots, blend = bags.products(table)
    yield "bag_sizes", [bags.sizes]
    yield "sum_bags", [bags.sum(table)]
    yield "mean_bags", [bags.mean(table)]
    yield "dot_bags", [dots(q)]
    yield "blend_bags", [blend(a)]
    yield "sum_gradients", [bags.sum_gradients(p)]
    yield "mean_gradients", [bags.mean_gradients(p)]
    yield "outer_gradients", [bags.outer(a, q)]
    yield "dots_and_squares", backend.dots_and_squares(q, p)
    yield "weighted_difference", [backend.weighted_difference(a, q, c, p)]
    yield "sum_by_group", [backend.sum_by_group(a, backend.to_device(ids[:, :, 0]), V)]

    step = TextbookStep(t=3, lr=0.5, beta1=0.8, beta2=0.9, epsilon=0.1)
    w, m, v = random(V, D), random(V, D), random(V, D) ** 2
    backend.update(step, random(V, D), w, m, v)
    yield "adam_whole", [w, m, v]
    backend.update_rows(step, bags.rows, random(len(bags.rows), D), w, m, v)
    yield "adam_rows", [w, m, v]

    n_texts, N = int(STARTS[1]), int(STARTS[-1])
    states = backend.xp.zeros((n_texts + N, 2, H), np.float32)
    U = random(3, 2, H, H) * H**-0.5
    run = GruPass(random(3, N, 2, H), random(N, 2, H), states, U, STARTS)
    backend.gru_forward(run)
    yield "gru_forward", [run.gates, run.h_U_c, run.states]
    gradients = random(*states.shape), random(3, N, 2, H), random(N, 2, H)
    backend.gru_backward(run, *gradients)
    yield "gru_backward", gradients
