# %% [markdown]
# # Lesson 13: The whole step on a GPU
#
# **A small model on a GPU mostly waits for Python. Can one kernel do the whole step?**
#
# This lesson needs lesson 7. You will write the functions that a GPU's threads run, one idea at a
# time, until forward, backward and Adam take two launches.
#
# You need no GPU. Everything runs on [a simulator](simulator.py), which also finds mistakes that a
# GPU would hide. With an NVIDIA card and CuPy, add `--backend cupy` to train and time the kernels.
# This project's kernels have not yet been run on a real card, so the text gives no timings.

# %%
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from lessons import memnet, memnet_gpu
from lessons import simulator as jit
from lessons.kit import begin, say, show_arrays, show_code, show_values
from lessons.kit.compiling import right_answers
from lessons.kit.kernels import (
    count_operations,
    show_cuda,
    show_threads,
    show_verdict,
    step_times,
    threads_on,
    using,
)
from lessons.memnet import Array, Question
from lessons.memnet_gpu import SIMULATOR, Device

# %% tags=["show"]
if __name__ == "__main__":
    lesson = begin(13)  # in a notebook, try begin(13, backend="cupy")
    lesson.introduce()

# %% [markdown]
# ## The failure: a GPU that waits
#
# A **kernel** is a function that runs on a GPU. To start one is to **launch** it, and with CuPy
# every array operation is at least one launch. Here is how many operations one step of
# `memnet.py`'s vanilla network has, even without its indexing:

# %%
if __name__ == "__main__":
    questions = [memnet.parse(record) for record in lesson.records["train"]]
    examples, words, labels = memnet.encode_for("vanilla", {"train": questions})
    w = memnet.weights_for("vanilla", len(words), len(labels), memnet.DIM, lesson.rng)
    vanilla = partial(memnet.network, head=memnet.classifier)
    sizes = [1, 8, 32, 128]
    counts = [count_operations(vanilla, w, examples["train"][:size]) for size in sizes]
    show_arrays({"operations in a step": counts}, ["batch size", *map(str, sizes)], digits=0)

# %% [markdown]
# The count does not depend on the batch. Each launch costs Python some microseconds, however few
# numbers it has, and so roughly
#
# $$
# \text{time of a step} = \text{launches} \times \text{cost of a launch}
# + B \times \text{cost of a question}
# $$
#
# A GPU shrinks the second term and leaves the first. With a small model it finishes each operation
# before Python has launched the next. The cure is to launch less, by writing larger kernels.
#
# ## A thread for each number
#
# A launch starts many **threads**, and all of them run the same kernel. They come in **blocks** of
# up to 1,024, and all the blocks together are the **grid**. A thread can find out only where it is:
#
# - `jit.threadIdx.x` is its number in its block, and `jit.blockDim.x` is the size of a block.
# - `jit.blockIdx.x` is its block's number, and `jit.gridDim.x` is the number of blocks.
#
# These names are CUDA's. CuPy's `cupyx.jit` translates Python that uses them into CUDA, and our
# simulator offers the same names. A kernel works on single numbers and returns nothing. It writes
# its result into an array that it is given. Here is $o ⊙ q$ with two blocks of four threads. The
# loop over `k` is gone, since each thread takes one turn of it.


# %%
def multiply(o: Array, q: Array, product: Array) -> None:
    k = jit.blockIdx.x * jit.blockDim.x + jit.threadIdx.x  # the thread's number in the grid
    product[k] = o[k] * q[k]


def unwritten(*shape: int) -> Array:
    """New memory on a GPU holds whatever was there before. The simulator knows it by `np.nan`."""
    return np.full(shape, np.nan)


# %% tags=["show"]
if __name__ == "__main__":
    o, q, product = np.arange(8.0), np.full(8, 10.0), unwritten(8)
    jit.launch(multiply, 2, 4, o, q, product)  # 2 blocks of 4 threads
    show_values({"product": product})

# %% [markdown]
# **Try it.** What happens if the same eight threads get vectors of six numbers? And of twelve?

# %% tags=["answer", "show"]
if __name__ == "__main__":
    show_verdict(multiply, 2, 4, o[:6], q[:6], unwritten(6))

# %% [markdown] tags=["answer"]
# A GPU checks no index, so its last two threads would overwrite some other array's memory. With
# twelve numbers, the last four would never be written.

# %% [markdown]
# ## A loop that strides
#
# One loop mends both faults. Each thread starts at its own number, and steps by the number of
# threads. A thread that starts past the end does nothing.


# %%
def multiply_any(o: Array, q: Array, product: Array) -> None:
    start = jit.blockIdx.x * jit.blockDim.x + jit.threadIdx.x
    for k in range(start, len(o), jit.gridDim.x * jit.blockDim.x):
        product[k] = o[k] * q[k]


# %%
if __name__ == "__main__":
    jit.launch(multiply_any, 2, 4, np.ones(12), np.ones(12), unwritten(12))
    writers = {"thread that writes": threads_on("product", jit.WRITE, 1, 12)}
    show_threads(lesson, "stride", "eight threads stride over twelve numbers", writers)

# %% [markdown]
# Neighbouring threads touch neighbouring cells. That is the fast way, because a GPU fetches the
# cells of 32 threads together if they lie side by side. Adam has just this form: every weight has
# its own update, so the threads of the whole grid stride over all the weights.
#
# For the network we choose another plan: **one block takes one question**. The reason will come
# with the softmax. Inside the network a thread therefore starts at `jit.threadIdx.x`, and strides
# by `jit.blockDim.x`. The windows of all questions lie in one array `ids` (N, T), and a block's
# question has the M windows from `ids[first]` on.
#
# **Try it.** Write `mean_of_bags(table, ids, first, M, means)` for one block. It fills `means`
# (M, d) with each bag's mean embedding, and skips the padding id 0.
#
# **Hint.** Stride over the $M \times d$ numbers of the result. Number `i` belongs to bag `i // d`
# and column `i % d`. Of lesson 7's three loops, only the one over a bag's places is left.

# %% tags=["answer"]
if __name__ == "__main__":
    show_code(memnet_gpu.bag_size, memnet_gpu.mean_of_bags)
    table = lesson.rng.normal(size=(4, 3))
    ids = np.array([[1, 2], [1, 3], [2, 0]])
    say(f"Here four threads average the bags {ids.tolist()}, from a table with three columns.")
    jit.launch(memnet_gpu.mean_of_bags, 1, 4, table, ids, 0, 3, unwritten(3, 3))
    touched = {
        "threads that read": threads_on("table", jit.READ, 4, 3),
        "thread that writes": threads_on("means", jit.WRITE, 3, 3),
    }
    show_threads(lesson, "means", "four threads average the bags [1, 2], [1, 3], [2, 0]", touched)

# %% [markdown] tags=["answer"]
# Several threads may read a cell, and each cell of the result has one writer. The next section
# explains the function's last line.

# %% [markdown]
# ## Shared memory and a barrier
#
# The softmax divides by a sum over all the windows, but each thread has seen only its own windows.
# A thread's variables are private. To pass numbers on, the threads of a block have **shared
# memory**, which is small and fast. Blocks cannot see each other's, and that is why one block takes
# a whole question. Here each thread publishes the sum of its own share, and then adds up all the
# threads' sums.
#
# **Try it.** This kernel should divide `x` by its sum. Why can it go wrong?


# %%
def normalise_hastily(x: Array, y: Array) -> None:
    sums = jit.shared_memory(np.float32, 4)  # one array for the block; its size is a constant
    mine = 0.0
    for j in range(jit.threadIdx.x, len(x), jit.blockDim.x):
        mine += x[j]
    sums[jit.threadIdx.x] = mine
    total = 0.0
    for thread in range(jit.blockDim.x):
        total += sums[thread]
    for j in range(jit.threadIdx.x, len(x), jit.blockDim.x):
        y[j] = x[j] / total


# %% tags=["answer", "show"]
if __name__ == "__main__":
    show_verdict(normalise_hastily, 1, 4, np.ones(8), unwritten(8))

# %% [markdown] tags=["answer"]
# Threads run at their own pace, so one may read a cell before another has written it. Lesson 7
# called this a race. Two threads **race** if both touch one cell, at least one changes it, and
# nothing fixes their order. On a GPU such a kernel can be right a thousand times and then be wrong.
# The simulator looks at the touches and not at the result, so it finds the race every time.
#
# The cure is a **barrier**, `jit.syncthreads()`, after the write to `sums`. No thread passes a
# barrier until every thread of its block has come to it. For the same reason `mean_of_bags` ends
# with one: the cosine will read numbers that other threads wrote.

# %% [markdown]
# A barrier has one rule: all threads of the block must come to the same one. So it may not stand
# under an `if` that only some threads take, nor in a striding loop, whose number of turns differs
# between threads. A GPU may hang on such a kernel.


# %%
def copy_and_wait(x: Array, y: Array) -> None:
    for j in range(jit.threadIdx.x, len(x), jit.blockDim.x):
        y[j] = x[j]
        jit.syncthreads()


# %% tags=["show"]
if __name__ == "__main__":
    show_verdict(copy_and_wait, 1, 4, np.ones(6), unwritten(6))

# %% [markdown]
# ## A sum across threads
#
# With its barrier, the kernel above is right. But each of 128 threads would add up all 128 sums.
# The threads can share that work too. In each round, the lower half of the numbers takes in the
# upper half, and so $n$ numbers need $\log_2 n$ rounds. This is called a **reduction**. The
# halving needs $n$ to be a power of two. On a card, our blocks have `THREADS` = 128 threads.

# %%
if __name__ == "__main__":
    show_code(memnet_gpu.block_sum)
    jit.launch(lambda: memnet_gpu.block_sum(1.0), 1, 8)
    touched = {
        "threads that read": threads_on("sums", jit.READ, 5, 8),
        "thread that writes": threads_on("sums", jit.WRITE, 5, 8),
    }
    show_threads(lesson, "sum", "eight threads add up eight numbers in three rounds", touched)

# %% [markdown]
# Each row is the time between two barriers. Within a row, no cell that one thread writes is touched
# by another thread. The barrier in the loop is allowed, because it stands outside the `if`, and
# every thread takes the same number of rounds.
#
# A function that a kernel calls is a **device function**. Calling one is no launch, so small
# functions cost nothing.
#
# **Try it.** Write `softmax(s, M, alpha)` for one block, with `block_sum`. As in lesson 2, subtract
# the largest score first.
#
# **Hint.** Each thread can look through all M scores for the largest, since reading is no race.
# Then come two striding loops, with `block_sum` between them.

# %% tags=["answer"]
if __name__ == "__main__":
    show_code(memnet_gpu.argmax, memnet_gpu.softmax)

# %% [markdown]
# ## Atomic addition
#
# The backward pass of the bags is a scatter, and lesson 7 showed its race. Here two threads have a
# bag each, and both bags hold word 1:


# %%
def scatter(d_sums: Array, ids: Array, d_table: Array) -> None:
    for j in range(jit.threadIdx.x, len(ids), jit.blockDim.x):
        for t in range(ids.shape[1]):
            d_table[ids[j, t], 0] += d_sums[j, 0]


# %% tags=["show"]
if __name__ == "__main__":
    show_verdict(scatter, 1, 2, np.ones((2, 1)), np.array([[1, 2], [1, 3]]), np.zeros((4, 1)))

# %% [markdown]
# No barrier can mend this, because other questions have word 1 too, and they are in other blocks.
# We need an **atomic addition**, which reads, adds and writes as one action that no other thread
# can interrupt:
#
#     jit.atomic_add(d_table, (word, k), number)    # d_table[word, k] += number
#
# **Try it.** Write `mean_of_bags_backward(d_means, ids, first, M, d_table)` for one block.
#
# **Hint.** It has the loops of `mean_of_bags`. Each word of a bag gets the bag's gradient, divided
# by the bag's size.

# %% tags=["answer"]
if __name__ == "__main__":
    show_code(memnet_gpu.mean_of_bags_backward)
    jit.launch(memnet_gpu.mean_of_bags_backward, 1, 4, np.ones((3, 3)), ids, 0, 3, 0 * table)
    touched = {
        "thread that reads": threads_on("d_means", jit.READ, 3, 3),
        "threads that add": threads_on("d_table", jit.ADD, 4, 3),
    }
    show_threads(lesson, "scatter", "the backward pass is the same picture, turned round", touched)

# %% [markdown]
# Atomic additions lose nothing, but their order varies, and so does their rounding. Two runs with
# one seed can therefore differ in their last digits. The library avoids that as lesson 7 did, with
# one writer for each row, at the price of sorting each batch on the host. Here is its kernel, in
# CUDA C. `FOR_EACH` gives each thread its number `i`, and `Real` is the type of the numbers.

# %%
if __name__ == "__main__":
    show_cuda("sum_gradients")

# %% [markdown]
# ## The whole step
#
# [`memnet_gpu.py`](memnet_gpu.py) writes every other operation of `memnet.py` in the same
# way. Its kernel `network` calls them in order, for any of the paper's four models. After its long
# list of arguments, it reads like lesson 2. `ROOM` is 1,024, the size of each shared array.

# %%
if __name__ == "__main__":
    show_code(memnet_gpu.network)

# %% [markdown]
# Adam may not start before every block has added its gradients, and no barrier reaches across
# blocks. But a kernel starts only when the one before it has ended. So Adam is a second launch.
#
# **Try it.** Write `adam_step(g, w, m, v, t, lr)` as a kernel, for arrays with one axis. It must
# also set `g` back to 0, since the next batch adds to it.

# %% tags=["answer"]
if __name__ == "__main__":
    show_code(memnet_gpu.adam_step)

# %% [markdown]
# Three habits keep the host, which is the CPU that runs Python, out of the way.
#
# - **Send once.** All the questions go to the device before training. A step only names its batch.
# - **Do not wait.** A launch returns at once, but `float(loss)` would stop the host until the
#   device has caught up. So the losses stay on the device until the epoch ends.
# - **Stay in float32.** Most cards are far slower in float64, and it doubles the memory traffic.
#
# Is it still our network? We train the pointer both ways from the same start. The simulator is
# slow, so it gets two tiny questions and vectors of four numbers.


# %%
def both_losses(questions: list[Question], d: int, epochs: int, device: Device) -> dict[str, Array]:
    """Train the pointer with memnet.py and with the kernels. Return each one's loss by epoch."""
    examples, words, _ = memnet.encode_for("pointer", {"train": questions})
    answers = np.array([question["target"] for question in questions])
    model = partial(memnet.network, head=memnet.pointer)

    def losses(train: Callable[..., Iterator[float]]) -> Array:
        rng = np.random.default_rng(0)
        w = memnet.weights_for("pointer", len(words), 1, d, rng)
        return np.array(list(train(model, w, examples["train"], answers, epochs, rng)))

    on_device = partial(memnet_gpu.train, device=device)
    return {"memnet.py": losses(memnet.train), "the kernels": losses(on_device)}


TINY = [
    {"passage": "[[fox]] ran\n\n[[owl]] flew", "query": "@placeholder flew", "answer": ["owl"]},
    {"passage": "[[hen]] ran\n\n[[bee]] flew", "query": "@placeholder ran", "answer": ["hen"]},
]


def show_losses(losses: dict[str, Array]) -> None:
    plain, ours = losses.values()
    show_arrays(losses, ["loss in epoch", *map(str, range(1, len(plain) + 1))], digits=5)
    say(f"> The two losses differ by at most {abs(plain - ours).max():.6f}.")


# %% tags=["show"]
if __name__ == "__main__":
    tiny = [memnet.parse(record) for record in TINY]
    show_losses(both_losses(tiny, 4, 3, SIMULATOR))

# %% [markdown]
# The simulator watched every read and write of those steps, and would have stopped at a race.
#
# ## On a card
#
# With `--backend cupy`, CuPy compiles the same functions. We time a step of the vanilla network on
# the lesson's data. Each side cuts its own batches, and the clock stops when the GPU has finished.

# %%
if __name__ == "__main__":
    has_card = lesson.backend.name == "cupy"
    if has_card:
        answers = np.array([question["target"] for question in questions])
        card = memnet_gpu.gpu()
        times = [step_times(card, vanilla, w, examples["train"], answers, size) for size in sizes]
        on_host, on_card = np.transpose(times)
        rows = {"memnet.py, on NumPy": on_host, "the kernels, on the GPU": on_card}
        show_arrays(rows, ["milliseconds, by batch size", *map(str, sizes)])
    else:
        say("This run has no GPU, so it times nothing. A simulator's speed says nothing of a card.")

# %% [markdown]
# The file is a program too, with the command line of `memnet.py`:
#
#     minimemnet data export toy-clinic --out clinic
#     python lessons/memnet_gpu.py clinic --model pointer
#
# Its speed has a price. It knows only the paper's four models, and each new idea needs new device
# functions. The library keeps array operations, so that any model runs on either device.
#
# ## Exercises
#
# **Code.** Close this lesson, and fill in `lessons/exercises/e13_kernels.py`: the bags' mean, the
# softmax in a block, the scatter of the gradient, and Adam. A function with a race is wrong, even
# if its numbers come out right.
#
#     python -m lessons.check 13
#
# Then run this lesson again. Each of your functions that is right takes the place of ours, and
# trains the pointer: on the lesson's data if you have a card, and otherwise on the simulator.

# %%
if __name__ == "__main__":
    yours = right_answers(13)
    if yours:
        say(f"These kernels use your {', '.join(yours)}.")
        with using(yours):
            if has_card:
                show_losses(both_losses(questions, memnet.DIM, lesson.epochs, memnet_gpu.gpu()))
            else:
                show_losses(both_losses(tiny, 4, 3, SIMULATOR))
    else:
        say("None of your four functions is right yet, so this training was skipped.")

# %% [markdown]
# **On paper.** A block of $n$ threads adds up $M$ numbers. Each thread first adds up its own share,
# and then they call `block_sum`. How many additions does the busiest thread make, and how many
# barriers does it pass? Count the addition to 0.0 too. What do you gain by doubling $n$?
#
# **Check.** For M = 300 and n = 128, it makes 10 additions and passes 9 barriers. With n = 256
# it makes just as many additions.
#
# **Experiment.** Delete one `jit.syncthreads()` of `memnet_gpu.py` at a time, and run this lesson.
# Which of them does the pointer not need, and why? Would it still not need them if the function
# before or after it shared out its work in another way?

# %%
if __name__ == "__main__":
    lesson.end()
