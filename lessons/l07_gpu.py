# %% [markdown]
# # Lesson 7: From plain to fast
#
# **What makes a training step slow, and what has to change for a GPU?**
#
# Our network is plain: it is written to be read. The library has the same network, written to be
# fast. This lesson takes the three steps that lead from one to the other, and shows that the two
# are equal. In a fourth step you write the busiest operations as loops, and compile them. Lesson 13
# turns those loops into a GPU's kernels.
#
# You need no GPU. Compiling needs Numba (`pip install numba`), and is skipped without it. With an
# NVIDIA card and CuPy installed, run the lesson again with `--backend cupy`.

# %%
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from lessons.kit import begin, plots, say, show_arrays, show_code, show_table, show_values
from lessons.kit.compiling import Functions, race, right_answers
from lessons.kit.library import copy_of, time_steps
from lessons.l00_task import Array, Batch, encode, encode_all, make_batch, parse
from lessons.l01_gradients import (
    ADAM_EPSILON,
    BETA1,
    BETA2,
    adam_step,
    softmax_loss,
    softmax_loss_backward,
)
from lessons.l02_vanilla import DIM, LEARNING_RATE, Model, Weights, initial_weights, vanilla_model
from minimemnet.backend import Bags, array_module
from minimemnet.models import stages
from minimemnet.nn import ops
from minimemnet.training.start import start_training

# %% tags=["show"]
if __name__ == "__main__":
    lesson = begin(7)  # in a notebook, try begin(7, backend="cupy")
    lesson.introduce()

# %% [markdown]
# ## The failure: updating what nobody read
#
# Here is one step of lesson 2's `train`, as a function. Its gradients are **dense**: each has the
# full shape of its table, with zeros in every row that the batch did not read.
#
# **Try it.** With the default data, the tables have about ten thousand rows. What share of them
# does a batch of 32 questions read?


# %%
def dense_step(
    model: Model, state: dict[str, Weights], t: int, batch: Batch, answer: Array
) -> float:
    """Step number t. `state` holds the weights w, and Adam's m and v."""
    w, m, v = state["w"], state["m"], state["v"]
    z, _, backward = model(w, batch)
    for name, g in backward(softmax_loss_backward(z, batch["mask"], answer)).items():
        w[name], m[name], v[name] = adam_step(g, w[name], m[name], v[name], t, LEARNING_RATE)
    return softmax_loss(z, batch["mask"], answer)


def start(w: Weights) -> dict[str, Weights]:
    """A copy of the weights, with Adam's m and v at zero."""
    m, v = ({name: np.zeros_like(weight) for name, weight in w.items()} for _ in range(2))
    return {"w": {name: weight.copy() for name, weight in w.items()}, "m": m, "v": v}


# %% tags=["show"]
if __name__ == "__main__":
    questions = [parse(record) for record in lesson.records["train"]]
    examples, words, labels = encode_all({"train": questions})
    w = initial_weights(len(words), len(labels), DIM, np.random.default_rng(lesson.seed))
    chosen = lesson.rng.permutation(len(questions))[:32]
    batch = make_batch([examples["train"][i] for i in chosen])
    answer = np.array([questions[i]["target"] for i in chosen])
    z, _, backward = vanilla_model(w, batch)
    gradients = backward(softmax_loss_backward(z, batch["mask"], answer))

# %% tags=["answer"]
if __name__ == "__main__":
    table = [["table", "rows", "rows with a gradient", "share"]]
    for name, g in gradients.items():
        touched = g.reshape(len(g), -1).any(axis=1)
        table.append([name, f"{len(g):,}", f"{touched.sum():,}", f"{touched.mean():.1%}"])
    show_table(table)

# %% [markdown] tags=["answer"]
# At the paper's size it is far worse. For its 567,000 labels at d = 100, $W$ alone has 227 million
# numbers, and Adam's $m$ and $v$ have as many each. A batch of 32 questions with 112 candidates
# each reads at most 3,584 of those rows, or 0.6%.

# %% [markdown]
# ## Step 1: touched rows only
#
# We can avoid the zeros without changing a line of the network. Cut the rows that the batch reads
# out of each table, and renumber the batch's ids to point into these small tables. The network
# cannot tell the difference, and its gradients come out small too.
#
# `np.unique` gives the distinct ids in order, and `np.searchsorted` finds each id's place among
# them. We always include 0, so that padding keeps its id.


# %%
def shrink(w: Weights, batch: Batch) -> tuple[dict[str, Array], Weights, Batch]:
    """The rows that a batch reads from each table, those small tables, and the renumbered batch."""
    words = np.unique(np.concatenate([[0], batch["query"].ravel(), batch["windows"].ravel()]))
    labels = np.unique(np.concatenate([[0], batch["labels"].ravel()]))
    rows = {"E": words, "E_prime": words, "W": labels, "b": labels}
    renumbered = batch.copy()
    renumbered["query"] = np.searchsorted(words, batch["query"])
    renumbered["windows"] = np.searchsorted(words, batch["windows"])
    renumbered["labels"] = np.searchsorted(labels, batch["labels"])
    return rows, {name: w[name][rows[name]] for name in w}, renumbered


# %% tags=["show"]
if __name__ == "__main__":
    rows, small_w, small_batch = shrink(w, batch)
    z, _, backward = vanilla_model(small_w, small_batch)
    small = backward(softmax_loss_backward(z, batch["mask"], answer))
    differences = {name: abs(g - gradients[name][rows[name]]).max() for name, g in small.items()}
    say(f"The largest difference from the dense gradients is {max(differences.values()):.1g}.")

# %% [markdown]
# ## Step 2: lazy Adam
#
# Adam still visits every row. **Lazy Adam** applies the same rule, but only to the rows that were
# read. A step then costs in proportion to the batch, however large the vocabulary is.


# %%
def lazy_step(
    model: Model, state: dict[str, Weights], t: int, batch: Batch, answer: Array
) -> float:
    rows, small_w, small_batch = shrink(state["w"], batch)
    z, _, backward = model(small_w, small_batch)
    for name, g in backward(softmax_loss_backward(z, batch["mask"], answer)).items():
        read = rows[name]
        if name == "E_prime":  # only the windows read this table, and the query does not
            in_windows = np.isin(read, batch["windows"])
            read, g = read[in_windows], g[in_windows]
        w, m, v = (state[part][name] for part in ("w", "m", "v"))
        w[read], m[read], v[read] = adam_step(g, w[read], m[read], v[read], t, LEARNING_RATE)
    return softmax_loss(z, batch["mask"], answer)


# %% [markdown]
# This is not quite the same optimizer.
#
# **Try it.** Late in training, a row gets one gradient $g$, and then never another. How far does it
# move under each rule?
#
# **Hint.** Under the textbook rule, $m$ and $v$ decay, but the row keeps moving while $m$ is not
# zero.

# %% [markdown] tags=["answer"]
# After $k$ further steps of the textbook rule, $m = 0.1 · 0.9^k g$ and $v = 0.001 · 0.999^k g^2$.
# Late in training the two corrections are 1, so step $k$ moves the row by
#
# $$
# η \, \frac{m}{\sqrt{v}} = η \, \frac{0.1}{\sqrt{0.001}} \, ρ^k \qquad ρ = \frac{0.9}{\sqrt{0.999}}
# $$
#
# The sum of this series is $1 / (1 - ρ) ≈ 10$ times the first step. The lazy row takes only that
# first step.


# %% tags=["answer"]
def distance_travelled(lazy: bool) -> float:
    """How far a row moves, in units of lr, if it is read once, late in training."""
    w, m, v = np.zeros((3, 1))
    for t, g in enumerate([1.0] if lazy else [1.0] + [0.0] * 200, 10_001):
        w, m, v = adam_step(np.array([g]), w, m, v, t, lr=1)
    return float(-w[0])


# %% tags=["answer"]
if __name__ == "__main__":
    first_step, rho = 0.1 / np.sqrt(0.001), 0.9 / np.sqrt(0.999)
    distances = {
        "lazy": [first_step, distance_travelled(lazy=True)],
        "textbook": [first_step / (1 - rho), distance_travelled(lazy=False)],
    }
    show_arrays(distances, ["distance / lr", "by the formula", "by the code"], digits=2)

# %% [markdown]
# ## Step 3: either array library
#
# CuPy offers NumPy's functions for arrays that live in a GPU's memory. The GPU is called the
# **device**, and the rest of the computer the **host**. The weights go to the device once and stay
# there, and each step sends only a batch of ids.
#
# Most NumPy functions notice a CuPy array and pass it on to CuPy. That is why
# `lessons/memnet.py --gpu` only has to move its arrays. But a function such as `np.arange` has no
# array to look at. So the library asks which of the two modules its input belongs to, calls that
# module `xp`, and writes `xp.exp` where we wrote `np.exp`. Here is the library's softmax. Apart
# from `xp`, it is ours, with the backward pass inside it.

# %%
if __name__ == "__main__":
    show_code(array_module, ops.softmax)

# %% [markdown]
# ## The library's network
#
# Three more names are enough to read the library:
#
# - A `Backend` moves arrays between host and device, and updates rows of a table.
# - `Bags` holds a batch's ids after `shrink`'s renumbering. It sums rows into bags, and sums
#   gradients into rows. It does the work of `np.add.at`, and the fast backends replace that by
#   sorting and matrix products.
# - A `RowGradient` is a small gradient together with the rows that it belongs to.

# %%
if __name__ == "__main__":
    show_code(ops.mean_of_bags, Bags.mean)

# %% [markdown]
# A fast version earns trust by agreeing with a plain one. We give our `lazy_step` the library's
# vocabularies and starting weights, and let both take 20 steps on the same batches. Expect
# differences in the last digits of float32, because sums in another order round differently.

# %%
STAGE = stages.VANILLA

# %% tags=["show"]
if __name__ == "__main__":
    settings = replace(lesson.settings, memory=10**6)  # keep every window, as our network does
    trainer = start_training(lesson.data, STAGE, settings, lesson.backend)
    w, words, labels = copy_of(trainer)
    state, losses = start(w), []
    for t in range(1, 21):
        chosen = lesson.rng.permutation(len(questions))[:32]
        batch = make_batch([encode(questions[i], words, labels) for i in chosen])
        answer = np.array([questions[i]["target"] for i in chosen])
        ours = lazy_step(vanilla_model, state, t, batch, answer)
        their_batch = trainer.examples.batch(chosen, lesson.backend)
        losses.append([ours, float(trainer.step(their_batch, lesson.backend.to_device(answer)))])

# %%
if __name__ == "__main__":
    plain, fast = np.transpose(losses)
    shown = {
        "plain": plain[[0, 4, 9, 19]],
        f"library, on {lesson.backend.name}": fast[[0, 4, 9, 19]],
    }
    show_arrays(shown, ["loss at step", "1", "5", "10", "20"], digits=5)
    apart = abs(plain - fast).max()
    verdict = "They are the same network." if apart < 1e-3 else "That is more than rounding."
    say(f"> Over 20 steps, the two losses differ by at most {apart:.0e}. {verdict}")

# %% [markdown]
# ## What each step saved
#
# Never guess at speed. We keep the fastest of several steps, because the first are slow, and
# because other programs get in the way. A GPU needs one more precaution. A CuPy call only puts work
# in a queue, and returns before it is done. So the library's stopwatch, `time_steps`, fetches a
# number from the device before it reads the clock.


# %%
def milliseconds(step: Callable[..., float], w: Weights, batch: Batch, answer: Array) -> float:
    state, times = start(w), []
    for t in range(1, 11):
        started = time.perf_counter()
        step(vanilla_model, state, t, batch, answer)
        times.append(1000 * (time.perf_counter() - started))
    return min(times)


# %%
if __name__ == "__main__":
    timed = {
        "plain, dense": milliseconds(dense_step, w, batch, answer),
        "plain, touched rows and lazy Adam": milliseconds(lazy_step, w, batch, answer),
    }
    parts = time_steps(trainer, len(answer))
    timed[f"library, on {lesson.backend.name}"] = sum(parts.values())
    show_arrays(timed, ["one step", "milliseconds"], digits=1)
    show_arrays({"milliseconds": list(parts.values())}, ["the library's step", *parts], digits=2)
    say("Timings vary from run to run, so trust only large differences.")
    lesson.plot(
        "step", plots.bars(list(timed), {"": list(timed.values())}, "milliseconds in a step")
    )

# %% [markdown]
# Since the two Adams are different optimizers, we must also ask what laziness does to the answers.
# The textbook rule can be slow, so each gets one epoch.

# %%
if __name__ == "__main__":
    by_rows = lesson.train("lazy Adam", STAGE, epochs=1)
    by_book = lesson.train("textbook Adam", STAGE, epochs=1, optimizer="adam")
    lesson.table(by_rows, by_book)
    lesson.compare(
        by_rows,
        by_book,
        ahead="After one epoch, laziness has done the answers good.",
        behind="After one epoch, laziness has a price. Rare rows have moved less far.",
        level="After one epoch, we can see no price for laziness.",
    )

# %% [markdown]
# ## Step 4: write the loops
#
# What is left of a step is mostly the moving of rows. `table[ids].sum(axis=1)` first copies every
# row into a new array, and then reads that array again. Adam makes a dozen such passes. A processor
# adds numbers much faster than memory can deliver them, so the passes are what we pay for.
#
# A loop can fetch a row once, and do all its work on it. Three loops cover most of a step. For
# them we lay the batch's windows in one list of $N$ bags, each with $T$ ids.
#
# **Try it.** Write `sum_bags(table, ids)`, which adds up the rows of each bag and skips padding.
# Use `for` loops and single numbers, and no NumPy function except `np.zeros`.
#
# **Hint.** There are three loops: over the bags, over a bag's places, and over the columns. Put
# the columns innermost, because the numbers of a row are neighbours in memory.


# %% tags=["answer"]
def sum_bags(table: Array, ids: Array) -> Array:
    """Add up the rows of each bag. table (V, d), ids (N, T) → (N, d)"""
    N, T = ids.shape
    d = table.shape[1]
    sums = np.zeros((N, d), table.dtype)
    for bag in range(N):
        for place in range(T):
            row = ids[bag, place]
            if row != 0:  # id 0 is padding
                for k in range(d):
                    sums[bag, k] += table[row, k]
    return sums


# %% [markdown] tags=["answer"]
# The turns of the outer loop do not depend on each other, since each writes a sum of its own. So
# several **threads**, one on each core, can share them.

# %% [markdown]
# ## A race between threads
#
# The obvious backward pass has the same loops, with the addition turned around:
# `d_table[row, k] += d_sums[bag, k]`. This is a **scatter**, and it is what `np.add.at` does. But
# `+=` is really two actions, a read and a write, and another thread can act between them.
#
# We can watch that without real threads. Each `yield` below is a moment at which the other thread
# gets a turn. A thread's work is a list of additions, each with a row and a gradient.
#
# **Try it.** Two bags hold the words `[1, 2]` and `[1, 3]`, and have the gradients 10 and 1. Each
# thread takes one bag, and they act in turns. What gradient does word 1 get, and what should it?


# %%
def thread(d_table: Array, additions: list[tuple[int, float]]) -> Iterator[None]:
    """Do `d_table[row] += gradient` for each addition, with a pause after every action."""
    for row, gradient in additions:
        old = d_table[row]
        yield
        d_table[row] = old + gradient
        yield


def in_turns(*work: list[tuple[int, float]]) -> Array:
    """Run a thread for each list of additions, in turns. Return the gradients of words 1 to 3."""
    d_table = np.zeros(4)
    for _ in zip_longest(*(thread(d_table, additions) for additions in work)):
        pass
    return d_table[1:]


# %% tags=["answer", "show"]
if __name__ == "__main__":
    outcomes = {
        "one thread": in_turns([(1, 10), (2, 10), (1, 1), (3, 1)]),
        "two, split by bags": in_turns([(1, 10), (2, 10)], [(1, 1), (3, 1)]),
        "two, split by rows": in_turns([(1, 10), (1, 1)], [(2, 10), (3, 1)]),
    }
    show_arrays(outcomes, ["gradient of word", "1", "2", "3"], digits=0)

# %% [markdown] tags=["answer"]
# Split by bags, both threads read 0 for word 1, and the second write wipes out the first. This is a
# **race**. With real threads it happens only now and then, and most often to the most frequent
# words. Nothing crashes, and the gradient is a little wrong, in another way in every run.

# %% [markdown]
# The cure is to split the work by rows, so that each row has only one writer. For that we sort the
# batch's ids once. Then row `rows[u]` is read by the bags `bags[starts[u]:starts[u + 1]]`.


# %%
def readers(ids: Array) -> tuple[Array, Array, Array]:
    """Return the distinct `rows`, the `bags` that read them, and where each row's bags start."""
    bags, places = np.nonzero(ids)  # every place that is not padding
    words = ids[bags, places]
    order = np.argsort(words, kind="stable")
    rows, counts = np.unique(words, return_counts=True)
    starts = np.append(0, np.cumsum(counts))
    return rows, bags[order], starts


# %% tags=["show"]
if __name__ == "__main__":
    read, bags, starts = readers(np.array([[7, 2, 0], [7, 3, 7]]))  # bag 0, and bag 1
    show_values({"rows": read, "bags": bags, "starts": starts})
    show_values({"the bags that read row 7": bags[starts[2] : starts[3]].tolist()})

# %% [markdown]
# **Try it.** Write `sum_gradients(d_sums, bags, starts)`, which gives the gradient of each distinct
# row. Then write lazy Adam as loops that change `w`, `m` and `v` in place.
#
# **Hint.** In both, the outer loop goes over the $U$ distinct rows. The gradient is indexed by `u`,
# and the tables by `rows[u]`.


# %% tags=["answer"]
def sum_gradients(d_sums: Array, bags: Array, starts: Array) -> Array:
    """Add up, for each row, the gradients of the bags that read it. d_sums (N, d) → (U, d)"""
    U = len(starts) - 1
    d = d_sums.shape[1]
    d_rows = np.zeros((U, d), d_sums.dtype)
    for u in range(U):
        for i in range(starts[u], starts[u + 1]):
            bag = bags[i]
            for k in range(d):
                d_rows[u, k] += d_sums[bag, k]
    return d_rows


def adam_rows(rows: Array, g: Array, w: Array, m: Array, v: Array, t: int, lr: float) -> None:
    """Take step t of Adam on the distinct `rows` (U,) of w, m and v, in place. g is (U, d)."""
    U, d = g.shape
    m_bias = 1 - BETA1**t
    v_bias = 1 - BETA2**t
    for u in range(U):
        row = rows[u]
        for k in range(d):
            m[row, k] = BETA1 * m[row, k] + (1 - BETA1) * g[u, k]
            v[row, k] = BETA2 * v[row, k] + (1 - BETA2) * g[u, k] * g[u, k]
            m_hat = m[row, k] / m_bias
            v_hat = v[row, k] / v_bias
            w[row, k] -= lr * m_hat / (np.sqrt(v_hat) + ADAM_EPSILON)


# %% [markdown]
# ## Compile them
#
# In plain Python these loops are very slow, because the interpreter looks up the type of every
# number. Numba does that once, and turns the function into machine code. It takes one line, and
# the function itself does not change:
#
#     fast_sum_bags = numba.njit(sum_bags)
#
# We time each loop on the windows of our batch, against the NumPy that we have used so far.


# %%
def numpy_sum_bags(table: Array, ids: Array) -> Array:
    is_word = (ids != 0).astype(table.dtype)
    return np.einsum("nt,ntd->nd", is_word, table[ids])


def numpy_sum_gradients(d_sums: Array, bags: Array, starts: Array) -> Array:
    U = len(starts) - 1
    d_rows = np.zeros((U, d_sums.shape[1]), d_sums.dtype)
    np.add.at(d_rows, np.repeat(np.arange(U), np.diff(starts)), d_sums[bags])
    return d_rows


def numpy_adam_rows(rows: Array, g: Array, w: Array, m: Array, v: Array, t: int, lr: float) -> None:
    w[rows], m[rows], v[rows] = adam_step(g, w[rows], m[rows], v[rows], t, lr)


# %%
if __name__ == "__main__":
    E = w["E"]
    ids = batch["windows"].reshape(-1, batch["windows"].shape[2])[:500]  # Python needs it small
    read, bags, starts = readers(ids)
    d_sums = lesson.rng.normal(size=(len(ids), E.shape[1])).astype(E.dtype)
    d_rows = numpy_sum_gradients(d_sums, bags, starts)
    inputs = {
        "sum_bags": (E, ids),
        "sum_gradients": (d_sums, bags, starts),
        "adam_rows": (read, d_rows, E, np.zeros_like(E), np.zeros_like(E), 1, LEARNING_RATE),
    }
    loops: Functions = {
        "sum_bags": sum_bags,
        "sum_gradients": sum_gradients,
        "adam_rows": adam_rows,
    }
    with_numpy: Functions = {
        "sum_bags": numpy_sum_bags,
        "sum_gradients": numpy_sum_gradients,
        "adam_rows": numpy_adam_rows,
    }
    race(loops, with_numpy, inputs)

# %% [markdown]
# Compiled code has a price: it checks no index. A wrong id raises no `IndexError`, and reads or
# overwrites whatever lies at that address. So test a loop in plain Python first, and check the ids
# before you call it.
#
# [`loops.py`](loops.py) holds the finished loops, with those checks. They ask for each row a little
# before they need it, share their turns among threads, and keep Adam in float32. The file also has
# loops for the sort and the attention, and it is a backend that any model can train with:
#
#     minimemnet train --backend lessons/loops.py:BACKEND
#
# [The benchmarks](../docs/speed.md) compare it with NumPy and with PyTorch.
#
# ## Exercises
#
# **Code.** Without looking back, fill in `lessons/exercises/e07_loops.py`: the sum of a bag, its
# gradient, and lazy Adam. They are marked in plain Python.
#
#     python -m lessons.check 7

# %% [markdown]
# Once they are right, this lesson compiles your own functions too, and times them here. Then
# exchange the two inner loops of your `sum_bags`. The result is the same. Is the time?
#
# **Experiment.** Run with `--data toy-clinic:questions=1000`, and then with 30000. Which of the
# timings should grow with the vocabulary, and which should not?

# %%
if __name__ == "__main__":
    yours = right_answers(7)
    if yours:
        race(yours, with_numpy, inputs)
    else:
        say("None of your three loops is right yet, so their timing was skipped.")

# %%
if __name__ == "__main__":
    lesson.end()
