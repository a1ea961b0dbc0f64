# %% [markdown]
# # Lesson 7: The same code on a GPU
#
# **What has to change for a GPU, and what makes a training step slow?**
#
# Very little has to change, and it is seldom the arithmetic. You need no GPU for this lesson. It
# measures whichever backend you give it, and says which that is. With an NVIDIA card and CuPy
# installed, run it again with --backend cupy.
#
# A word of warning. This project's CuPy code is tested against a strict imitation of CuPy, and has
# not been run on a real GPU. What follows about GPUs is how they work, not something we measured.

# %%
import time
from collections import defaultdict
from dataclasses import replace

import numpy as np

from lessons import l02_vanilla
from lessons.kit import begin, plots, say, show_code, show_table
from minimemnet.backend import Array, Backend, array_module, get_backend
from minimemnet.nn.adam import Adam
from minimemnet.nn.gradients import RowGradient, dense
from minimemnet.training.trainer import Trainer, start_training

# %%
if __name__ == "__main__":
    lesson = begin(7)  # in a notebook, try begin(7, backend="cupy")
    lesson.introduce()

# %% [markdown]
# ## What changes
#
# CuPy offers NumPy's functions for arrays that live in a GPU's memory. The GPU is called the
# **device**, and the rest of the computer the **host**. You may have noticed that our operations
# never call `np.exp`. They ask which library their input belongs to, call it xp, and use `xp.exp`.
# So the model is the one from lesson 2, with no change at all:

# %%
STAGE = l02_vanilla.STAGE

# %% [markdown]
# A **backend** adds the little that differs: moving arrays across, summing rows into bags, and
# updating rows. Weights and Adam's moments go to the device once, and stay there. Each step sends
# only a batch of ids. Random numbers are drawn on the host, so every backend starts alike.

# %%
if __name__ == "__main__":
    show_code(array_module, Backend, Trainer.step)

# %% [markdown]
# A fast version earns trust by agreeing with a plain one. We take the first batch's gradient on
# the plain backend above, whose sums are lesson 1's `np.add.at`, and on this run's backend. Expect
# a difference in the last digits of float32, because sums in another order round differently. On
# a GPU even two runs can differ so, as thousands of threads add to one row in no fixed order.


# %%
def first_gradients(trainer: Trainer) -> dict[str, Array]:
    run = trainer.run
    indices = trainer.rng.permutation(trainer.usable)[: run.settings.batch_size]
    batch = trainer.examples.batch(indices, run.backend)
    answers = run.backend.to_device(trainer.examples.text.answers[indices])
    gradients = run.model.loss(run.weights, batch, answers)[1]()
    return {name: run.backend.to_host(dense(gradients[name], w)) for name, w in run.weights.items()}


# %%
if __name__ == "__main__":
    plain = first_gradients(start_training(lesson.data, STAGE, lesson.settings, Backend()))
    trainer = start_training(lesson.data, STAGE, lesson.settings, lesson.backend)
    ours = first_gradients(trainer)
    rows = [["gradient of", "largest entry", f"largest difference, {lesson.backend.name} to plain"]]
    for name, g in plain.items():
        rows.append([name, f"{abs(g).max():.1e}", f"{abs(g - ours[name]).max():.1e}"])
    show_table(rows)

# %% [markdown]
# ## The failure: updating what nobody read
#
# The gradient of a table is zero in every row that the batch did not read. How many rows is that?

# %%
if __name__ == "__main__":
    rows = [["table", "rows", "rows with a gradient", "share"]]
    for name, g in ours.items():
        touched = g.any(axis=1)
        rows.append([name, f"{len(g):,}", f"{touched.sum():,}", f"{touched.mean():.1%}"])
    show_table(rows)

# %% [markdown]
# The textbook Adam of lesson 1 visits every row at every step. For the paper's 567,000 labels at
# d = 100, W alone has 227 million numbers, and m and v as many again each. A batch of 32 questions
# with 112 candidates each reads at most 3,584 of those rows, or 0.6%.
#
# The remedy is **lazy Adam**: apply the same rule, but only to the rows that were read. That is why
# our tables' gradients are a `RowGradient`, and it is `update_rows` above. A step then costs in
# proportion to the batch, however large the vocabulary is.
#
# It is not quite the same optimizer. Let a row get one gradient g and then no more. After k further
# steps of the textbook rule,
#
#     m = (1 - β₁) β₁^k g              v = (1 - β₂) β₂^k g²
#
# and, leaving aside ε and the two bias corrections, which fade as training goes on, step k moves by
#
#     lr m / √v = lr (1 - β₁) / √(1 - β₂) · ρ^k              ρ = β₁ / √β₂ ≈ 0.9
#
# So the textbook row coasts on. Summing the series, it travels 1 / (1 - ρ) ≈ 10 times as far as its
# first step. The lazy row takes that first step and stops. Let us check that with the real code.


# %%
def distance_travelled(lazy: bool) -> float:
    """How far row 1 moves, in units of lr, if it is read once, late in training."""
    table, lr = np.zeros((3, 1)), 0.01
    adam = Adam(get_backend("numpy"), {"E": table}, lr, lazy)
    adam.t = 10_000
    for row in [1] + [2] * 200:
        adam.step({"E": RowGradient(np.array([row]), np.ones((1, 1)))})
    return float(-table[1, 0] / lr)


# %%
if __name__ == "__main__":
    first_step, rho = 0.1 / np.sqrt(0.001), 0.9 / np.sqrt(0.999)
    show_table(
        [
            ["distance / lr", "by the formula", "by the code"],
            ["lazy", f"{first_step:.2f}", f"{distance_travelled(lazy=True):.2f}"],
            ["textbook", f"{first_step / (1 - rho):.2f}", f"{distance_travelled(lazy=False):.2f}"],
        ]
    )

# %% [markdown]
# ## Where the time goes
#
# Never guess at this. One thing makes timing a GPU tricky: a CuPy call only puts work in a queue,
# and returns before it is done. So our stopwatch fetches a number from the device before it reads
# the clock, which makes the host wait until the queue is empty. It keeps the fastest of many
# steps, because the first are slow, and because other programs get in the way.


# %%
def time_steps(trainer: Trainer, size: int, steps: int = 21) -> dict[str, float]:
    """The fewest milliseconds taken by each part of a step, for batches of `size` questions."""
    run, times = trainer.run, defaultdict(list)

    def lap(part: str, since: float) -> float:
        run.backend.to_host(run.weights["E"][0, :1])
        times[part].append(1000 * (time.perf_counter() - since))
        return time.perf_counter()

    for _ in range(steps):
        indices, clock = trainer.rng.choice(trainer.usable, size), time.perf_counter()
        batch = trainer.examples.batch(indices, run.backend)
        answers = run.backend.to_device(trainer.examples.text.answers[indices])
        clock = lap("batch", clock)
        _, backward = run.model.loss(run.weights, batch, answers)
        clock = lap("forward", clock)
        gradients = backward()
        clock = lap("backward", clock)
        trainer.optimizer.step(gradients)
        lap("update", clock)
    return {part: min(laps) for part, laps in times.items()}


# %%
if __name__ == "__main__":
    textbook = replace(lesson.settings, optimizer="adam")
    trainers = {
        f"{lesson.backend.name}, textbook Adam": (textbook, lesson.backend),
        f"{lesson.backend.name}, lazy Adam": (lesson.settings, lesson.backend),
        "plain NumPy, lazy Adam": (lesson.settings, Backend()),
    }
    if lesson.backend.name != "numpy":
        trainers["numpy, lazy Adam"] = (lesson.settings, get_backend("numpy"))
    timed = {
        name: time_steps(start_training(lesson.data, STAGE, *how), lesson.settings.batch_size)
        for name, how in trainers.items()
    }
    parts = list(next(iter(timed.values())))
    rows = [
        [name, *(f"{x:.2f}" for x in (*t.values(), sum(t.values())))] for name, t in timed.items()
    ]
    show_table([["milliseconds", *parts, "step"], *rows])
    eager, lazy, *_ = timed.values()
    say(
        f"> On {lesson.backend.name}, the update is {eager['update'] / sum(eager.values()):.0%} of "
        f"a step with textbook Adam, and {lazy['update'] / sum(lazy.values()):.0%} with lazy Adam. "
        "Timings vary from run to run, so trust only large differences."
    )
    series = {part: [t[part] for t in timed.values()] for part in parts}
    lesson.plot("step", plots.bars(list(timed), series, "milliseconds in a step"))

# %% [markdown]
# Since the two are different optimizers, we must also ask what laziness does to the answers. The
# textbook rule can be slow, so each gets one epoch.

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
# ## Calls, copies and waits
#
# A step makes a few hundred calls to the array library. Each has a fixed cost, however small its
# arrays are, and so roughly
#
#     time of a step = fixed cost + cost of a question × B
#
# A GPU shrinks the second term and leaves the first, since Python must still **launch** every
# operation. For a small model and a small batch, it can be slower than the CPU. Changing the size
# of the batch shows both terms on your backend:

# %%
if __name__ == "__main__":
    steps = {size: sum(time_steps(trainer, size, steps=9).values()) for size in (1, 8, 32, 128)}
    show_table(
        [
            [f"batch size, on {lesson.backend.name}", *map(str, steps)],
            ["milliseconds for a step", *(f"{t:.2f}" for t in steps.values())],
            ["milliseconds for a question", *(f"{t / size:.3f}" for size, t in steps.items())],
        ]
    )

# %% [markdown]
# Three habits follow, and the library keeps all of them.
#
# - **Do not wait.** `float(loss)` stops the host until the device has caught up. So does anything
#   whose shape depends on the data, such as `unique` or indexing with a mask. The trainer adds up
#   the loss on the device and looks at it every hundred steps, and `Bags` finds a batch's distinct
#   rows on the host.
# - **Stay in float32.** Dividing by an array of int64 counts silently gives float64, which doubles
#   the memory traffic and is far slower on most cards. That is why `Bags.sizes` is float32.
# - **Launch less.** Adam on a table's rows is over a dozen operations. Written as one **kernel**, a
#   function that the GPU runs for every number at once, it is one launch. --backend cupy-fused does
#   that for the three primitives, in the few lines of minimemnet/backend/kernels.cu.
#
# ## What is still wrong
#
# Speed makes no model read better: it only lets you be wrong sooner, and try again. To go further,
# run this lesson with --data toy-clinic:questions=1000 and then 30000. Which cells of the timing
# table should grow with the vocabulary, and which should not?

# %%
if __name__ == "__main__":
    lesson.end()
