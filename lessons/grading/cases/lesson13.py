"""Mark lesson 13's kernels on the simulator. A race is a fault, whatever the numbers are."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from lessons import memnet_gpu
from lessons import simulator as jit
from lessons.grading.running import attempts
from lessons.grading.running.exercise import Case, Exercise, Fault, Function, Rng, distinct_ids
from minimemnet.backend import Array

ON_SHARING = "Start each thread at its own number, and stride by the number of threads that run."
ON_BARRIERS = "Keep every barrier out of striding loops, and out of an `if` on the thread's number."


def launch(kernel: Function, blocks: int, threads: int, *arrays: Array, on_races: str) -> None:
    """Run a kernel, and turn what the simulator finds into a `Fault`."""
    try:
        jit.launch(kernel, blocks, threads, *arrays)
    except (attempts.Raised, jit.KernelError) as failure:
        error = failure.error if isinstance(failure, attempts.Raised) else failure
        if not isinstance(error, jit.KernelError):
            raise
        hints = {"a race": on_races, "a skipped barrier": ON_BARRIERS}
        hint = hints.get(str(error).partition(":")[0], "")
        raise Fault(f"the simulator finds {error}", hint, "kernel") from None


def check_last_barrier() -> None:
    """Raise a `Fault` if the latest launch touched memory after its last barrier."""
    last = jit.touches[-1]  # Each of our kernels ends by writing to `done`.
    for touch in jit.touches:
        if touch.array != "done" and (touch.block, touch.barriers) == (last.block, last.barriers):
            hint = "The next operation reads your result at once. End with `jit.syncthreads()`."
            raise Fault("it does not end with a barrier.", hint, "kernel")


def check_all_written(name: str, *shape: int) -> None:
    """Raise a `Fault` if the latest launch left out a cell of the result."""
    written = {t.cell for t in jit.touches if t.array == name and t.kind == jit.WRITE}
    for cell in np.ndindex(shape):
        if cell not in written:
            raise Fault(f"no thread writes {name}{list(cell)}.", ON_SHARING, "kernel")


def unwritten(*shape: int) -> Array:
    return np.full(shape, np.nan)


def with_room(array: Array) -> Array:
    """Add a row that nothing has written, as the network's arrays have."""
    return np.concatenate([array, unwritten(1, *array.shape[1:])])


def bag_cases(rng: Rng, N: int, T: int) -> Iterator[tuple[str, Array, int, int, str]]:
    """Yield what each case is about, and its ids, first bag, threads and hint."""
    ids = distinct_ids(rng, N, T)
    yield "one thread", ids, 0, 1, "Loop over the bags and the columns, and divide by the size."
    yield "four threads", ids, 0, 4, ON_SHARING
    yield "32 threads, some with nothing to do", ids, 0, 32, ON_SHARING
    earlier = ids[::-1] * (np.arange(T) == 0)  # These bags have other words, and other sizes.
    later = np.concatenate([earlier, ids])
    yield "a later question", later, N, 4, "Bag j has the ids ids[first + j]."
    repeated = np.full((N, T), ids[0, 0])
    yield "a repeated id", repeated, 0, 4, "A word counts once for each place that it has."
    padded = ids.copy()
    padded[0, 0] = padded[-1, -1] = 0
    yield "padding", padded, 0, 4, "Skip id 0 at either end of a bag, and do not count it."
    sparse = ids.copy()
    sparse[0, 1:] = sparse[-1] = 0
    yield "an empty bag", sparse, 0, 4, "Let a bag of nothing but padding have the size 1."


def means_cases(rng: Rng, M: int, T: int, d: int) -> Iterator[Case]:
    table = rng.normal(size=(M * T + 1, d))
    for about, ids, first, threads, hint in bag_cases(rng, M, T):
        yield Case(about, (table, ids, first, M, threads), hint)


def drive_means(
    run: Function, function: Function, table: Array, ids: Array, first: int, M: int, threads: int
) -> Array:
    def kernel(table: Array, ids: Array, means: Array, done: Array) -> None:
        run(function, (table, ids, first, M, means))
        done[jit.threadIdx.x] = 1

    means = unwritten(M + 1, table.shape[1])
    hint = f"Each cell of `means` needs one writer. {ON_SHARING}"
    launch(kernel, 1, threads, table, ids, means, unwritten(threads), on_races=hint)
    check_all_written("means", *means[:M].shape)
    check_last_barrier()
    return means[:M]


def softmax_cases(rng: Rng, M: int) -> Iterator[Case]:
    s = rng.normal(size=M + 4)
    yield Case("one thread", (s, len(s), 1), "α_j = exp s_j / Σ_i exp s_i")
    hint = "Every thread needs the sum of all the threads' sums, and not only its own."
    yield Case("four threads", (s, len(s), 4), hint)
    yield Case("more threads than numbers", (s, len(s), 16), "An idle thread's sum is 0.")
    eighths = np.round(8 * s) / 8  # Shared memory of float32 holds these exactly.
    hint = "Subtract the largest of all M scores before exp. Every thread must subtract the same."
    is_large = np.arange(len(s)) == 2
    yield Case("large scores", (eighths + 3000 * is_large, len(s), 4), hint)
    yield Case("very negative scores", (eighths - 3000, len(s), 4), hint)


def drive_softmax(run: Function, function: Function, s: Array, M: int, threads: int) -> Array:
    def kernel(s: Array, alpha: Array, done: Array) -> None:
        run(function, (s, M, alpha))
        done[jit.threadIdx.x] = 1

    longer = with_room(s)
    alpha = unwritten(M + 1)
    hint = "A barrier must stand between two threads' uses of a cell, unless both only read it."
    launch(kernel, 1, threads, longer, alpha, unwritten(threads), on_races=hint)
    check_all_written("alpha", M)
    check_last_barrier()
    s[:] = longer[:M]  # so that a change to the argument is noticed
    return alpha[:M]


def scatter_cases(rng: Rng, M: int, T: int, d: int) -> Iterator[Case]:
    d_means = rng.normal(size=(M, d))
    d_table = rng.normal(size=(M * T + 1, d))
    for about, ids, first, threads, hint in bag_cases(rng, M, T):
        yield Case(about, (d_means, ids, first, M, d_table, 1, threads), hint)
    ids = distinct_ids(rng, M, T)
    hint = "Each block adds the whole gradient of its own question, so do not use `blockIdx`."
    yield Case("two blocks on the same bags", (d_means, ids, 0, M, d_table, 2, 4), hint)


def drive_scatter(
    run: Function,
    function: Function,
    d_means: Array,
    ids: Array,
    first: int,
    M: int,
    d_table: Array,
    blocks: int,
    threads: int,
) -> Array:
    def kernel(d_means: Array, ids: Array, d_table: Array, done: Array) -> None:
        run(function, (d_means, ids, first, M, d_table))
        done[jit.blockIdx.x, jit.threadIdx.x] = 1

    longer = with_room(d_means)
    d_table = d_table.copy()
    hint = "Any other thread or block may have the same word, so add with `jit.atomic_add`."
    launch(kernel, blocks, threads, longer, ids, d_table, unwritten(blocks, threads), on_races=hint)
    check_last_barrier()
    d_means[:] = longer[:M]
    return d_table


def adam_cases(rng: Rng, n: int) -> Iterator[Case]:
    w, m, root_v, g = rng.normal(size=(4, n + 8))
    v = root_v**2
    g += np.sign(g)  # well away from 0, so that only the last case depends on ε
    lr = rng.uniform(0.05, 0.2)
    hint = "Change m, v and w as `adam_step` of lesson 1 computes them. Then set g to 0."
    yield Case("one thread", (g, w, m, v, 100_000, lr, 1, 1), hint)
    yield Case("four threads", (g, w, m, v, 100_000, lr, 1, 4), ON_SHARING)
    hint = "A thread's number in the grid is blockIdx.x * blockDim.x + threadIdx.x."
    yield Case("three blocks of two threads", (g, w, m, v, 100_000, lr, 3, 2), hint)
    yield Case("more threads than numbers", (g, w, m, v, 100_000, lr, 2, 16), hint)
    hint = "Bias correction: step with m / (1 - β₁ᵗ) and v / (1 - β₂ᵗ), but store m and v without."
    yield Case("an early step", (g, w, m, v, int(rng.integers(2, 9)), lr, 1, 4), hint)
    hint = "ε is added after the root is taken: m̂ / (√v̂ + ε)."
    yield Case("a tiny gradient", (1e-8 * g, w, 0 * m, 0 * v, 1, lr, 1, 4), hint)


def drive_adam(
    run: Function,
    function: Function,
    g: Array,
    w: Array,
    m: Array,
    v: Array,
    t: int,
    lr: float,
    blocks: int,
    threads: int,
) -> tuple[Array, ...]:
    def kernel(g: Array, w: Array, m: Array, v: Array) -> None:
        run(function, (g, w, m, v, t, lr))

    arrays = g.copy(), w.copy(), m.copy(), v.copy()
    hint = "Number the threads across all the blocks, and stride by gridDim.x * blockDim.x."
    launch(kernel, blocks, threads, *arrays, on_races=hint)
    check_all_written("w", len(w))
    return arrays


def shared_out(drive: Function, cases: Function, output: str) -> Callable[[Function, Rng], None]:
    """Return a test that the threads share the writing of `output`, on a larger case."""

    def verify(function: Function, rng: Rng) -> None:
        sizes = [8] * (cases.__code__.co_argcount - 1)
        case = next(case for case in cases(rng, *sizes) if case.about == "four threads")
        drive(attempts.run, function, *case.inputs)
        writes = [t for t in jit.touches if t.array == output and t.kind != jit.READ]
        [(thread, count)] = Counter(touch.thread for touch in writes).most_common(1)
        if count > len(writes) / 2:
            message = f"its numbers are right, but thread {thread} of 4 writes most of {output}."
            raise Fault(message, ON_SHARING)

    return verify


def verify_softmax(function: Function, rng: Rng) -> None:
    """Require also that a whole block fits, and that a thread reads what another has computed."""
    drive_softmax(attempts.run, function, rng.normal(size=2), 2, memnet_gpu.THREADS)
    shared_out(drive_softmax, softmax_cases, "alpha")(function, rng)
    writers: dict[Any, set[int]] = {}
    for touch in jit.touches:
        earlier = writers.setdefault((touch.array, touch.cell), set())
        if touch.kind != jit.READ:
            earlier.add(touch.thread)
        elif earlier - {touch.thread}:
            return
    hint = "Let each thread add up its own share, and pass those sums on through shared memory."
    raise Fault("its numbers are right, but every thread computes the whole sum alone.", hint)


# These have no model for `lessons.train`, because the lesson itself trains with them.
EXERCISES = (
    Exercise(
        "block_means",
        ("means",),
        means_cases,
        memnet_gpu.mean_of_bags,
        drive=drive_means,
        verify=shared_out(drive_means, means_cases, "means"),
    ),
    Exercise(
        "block_softmax",
        ("alpha",),
        softmax_cases,
        memnet_gpu.softmax,
        drive=drive_softmax,
        verify=verify_softmax,
    ),
    Exercise(
        "block_scatter",
        ("d_table",),
        scatter_cases,
        memnet_gpu.mean_of_bags_backward,
        drive=drive_scatter,
        verify=shared_out(drive_scatter, scatter_cases, "d_table"),
    ),
    Exercise(
        "grid_adam",
        ("g", "w", "m", "v"),
        adam_cases,
        memnet_gpu.adam_step,
        drive=drive_adam,
        verify=shared_out(drive_adam, adam_cases, "w"),
    ),
)
