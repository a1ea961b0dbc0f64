"""Help lesson 13 to count operations, to draw what threads touch, and to train with kernels."""

import math
import re
import timeit
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from unittest import mock

import numpy as np

from lessons import memnet, memnet_gpu, simulator
from lessons.kit import plots
from lessons.kit.display import say, show_listing, show_table
from lessons.kit.lesson import Lesson
from lessons.kit.terminal import in_notebook
from lessons.memnet import Array, Example, Weights
from minimemnet.backend.kernels import SOURCES

# For each exercise, this is the function of memnet_gpu.py whose place it takes.
PLACES = {
    "block_means": "mean_of_bags",
    "block_softmax": "softmax",
    "block_scatter": "mean_of_bags_backward",
    "grid_adam": "adam_step",
}
ROUNDS = 3  # We keep the fastest, since the first also compiles.
Grid = dict[str, list[list[int]]]  # for each named row, the threads that touch each of its cells


def count_operations(model: memnet.Model, w: Weights, examples: list[Example]) -> int:
    """Count the NumPy operations that one step of memnet.py applies to these examples."""
    count = 0

    def apply(function: Callable[..., Any], arguments: Any, named: Any) -> Any:
        nonlocal count
        count += 1
        result = function(*map(plain, arguments), **{key: plain(named[key]) for key in named})
        return result.view(Counted) if isinstance(result, np.ndarray) else result

    def plain(value: Any) -> Any:
        if isinstance(value, tuple | list):
            return type(value)(map(plain, value))
        return np.asarray(value) if isinstance(value, Counted) else value

    class Counted(np.ndarray):
        def __array_ufunc__(self, ufunc: Any, method: Any, *arguments: Any, **named: Any) -> Any:
            return apply(getattr(ufunc, method), arguments, named)

        def __array_function__(self, function: Any, _: Any, arguments: Any, named: Any) -> Any:
            return apply(function, arguments, named)

    def counted(arrays: Mapping[str, Any]) -> Any:
        return {name: array.view(Counted) for name, array in arrays.items()}

    batch = counted(memnet.make_batch(examples))
    answers = np.zeros(len(examples), int)  # The count is the same for any answers.
    z, _, backward = model(counted(w), batch)
    memnet.softmax_loss(z, batch["mask"], answers)
    for name, g in backward(memnet.softmax_loss_backward(z, batch["mask"], answers)).items():
        zeros = np.zeros_like(g)
        memnet.adam_step(g, counted(w)[name], zeros, zeros, 1, memnet.LEARNING_RATE)
    return count


def threads_on(array: str, kind: str, rows: int, columns: int) -> Grid:
    """Return which threads of the latest launch touched each cell of an array in this way.

    The threads are numbered across the blocks. For a matrix, the grid has the matrix's rows. For a
    vector, row n of the grid shows what happened after n barriers.
    """
    grid: list[list[list[int]]] = [[[] for _ in range(columns)] for _ in range(rows)]
    touches = [t for t in simulator.touches if t.array == array and t.kind == kind]
    is_vector = any(len(touch.cell) == 1 for touch in touches)
    for touch in touches:
        row = touch.barriers if is_vector else touch.cell[0]
        column = touch.cell[-1]
        thread = touch.block * simulator.blockDim.x + touch.thread
        grid[row][column] = sorted({*grid[row][column], thread})

    if rows == 1:
        names = [array]
    elif is_vector:
        names = ["at first", *(f"after barrier {n}" for n in range(1, rows))]
    else:
        names = [f"{array}[{row}]" for row in range(rows)]
    return dict(zip(names, grid, strict=True))


def show_threads(lesson: Lesson, name: str, about: str, grids: Mapping[str, Grid]) -> None:
    """Draw each grid under its title. A terminal also gets it as a table."""
    if not in_notebook():
        for title, grid in grids.items():
            rows = [[row, *(",".join(map(str, c)) or "." for c in grid[row])] for row in grid]
            show_table([[title, *(f"[{k}]" for k in range(len(rows[0]) - 1))], *rows])
    lesson.plot(name, *(plots.thread_map(grids[title], title) for title in grids), about=about)


def show_verdict(kernel: Callable[..., None], blocks: int, threads: int, *arguments: Any) -> None:
    """Run a kernel on the simulator, and show what the simulator found."""
    try:
        simulator.launch(kernel, blocks, threads, *arguments)
    except simulator.KernelError as error:
        say(f"> The simulator finds {error}")
    else:
        say("> The simulator finds nothing wrong.")


def show_cuda(name: str) -> None:
    """Show one kernel of the library's `kernels.cu`."""
    kernel = re.findall(rf"(?ms)^KERNEL {name}\(.*?^}}\n", SOURCES["kernels.cu"])[0]
    show_listing(kernel, "minimemnet/backend/kernels.cu", "cpp")


def step_times(
    device: memnet_gpu.Device,
    model: memnet.Model,
    w: Weights,
    examples: list[Example],
    answers: Array,
    batch_size: int,
) -> tuple[float, float]:
    """Return the milliseconds of a step for memnet.py on NumPy, and for the kernels."""
    some = examples[: 10 * batch_size]
    steps = math.ceil(len(some) / batch_size)
    order = np.arange(len(some))
    rng = np.random.default_rng(0)
    epochs = memnet.train(model, dict(w), some, answers, ROUNDS, rng, batch_size)
    training = memnet_gpu.Training(device, w, some, answers, batch_size=batch_size)
    on_host = min(timeit.repeat(lambda: next(epochs), number=1, repeat=ROUNDS))
    on_device = min(timeit.repeat(lambda: training.epoch(order), number=1, repeat=ROUNDS))
    return 1000 * on_host / steps, 1000 * on_device / steps


@contextmanager
def using(yours: Mapping[str, Callable[..., Any]]) -> Iterator[None]:
    """Put the learner's functions in the places of ours, and have a GPU compile them anew."""
    memnet_gpu.compiled.cache_clear()
    try:
        with mock.patch.dict(vars(memnet_gpu), {PLACES[name]: yours[name] for name in yours}):
            yield
    except Exception as error:  # CuPy has many classes for code that it cannot translate.
        say(f"Your functions did not run. The top of your file lists what CuPy allows. {error}")
    finally:
        memnet_gpu.compiled.cache_clear()
