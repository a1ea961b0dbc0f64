"""Run a GPU's kernels in plain Python, on tiny inputs, and say what would go wrong on a GPU.

A kernel imports this file as `jit`, and finds the names that CuPy's `cupyx.jit` has: `threadIdx`,
`blockIdx`, `blockDim`, `gridDim`, `syncthreads`, `shared_memory` and `atomic_add`.

The blocks run one after another. In a block, one thread at a time runs to its next barrier. That is
one of the orders that a GPU may choose. We also note which thread touches which cell, and so we
find every pair of touches whose order a GPU could change. Such a pair is a race.
"""

import copy
import linecache
import sys
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from os.path import basename
from types import FrameType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Index: TypeAlias = tuple[int, ...]

READ, WRITE, ADD = "reads", "writes", "adds atomically to"
# A touch races with these touches of another thread. Two reads cannot race, nor can two additions.
RIVALS = {READ: (WRITE, ADD), WRITE: (READ, WRITE, ADD), ADD: (READ, WRITE)}
MOST_TOUCHES = 500_000  # in one launch, which then has taken a few seconds


class KernelError(Exception):
    """A kernel did something whose result on a GPU is undefined, or it is too large to simulate."""


@dataclass
class Dimension:
    x: int = 0


# Only one thread runs at a time, so these can always describe the thread that is running.
threadIdx, blockIdx, blockDim, gridDim = Dimension(), Dimension(), Dimension(), Dimension()


# -------------------------------------------- Memory --------------------------------------------


class Touch(NamedTuple):
    """A touch is one thread's use of one cell."""

    block: int
    thread: int
    barriers: int  # how many barriers the block had passed
    kind: str
    array: str
    cell: Index
    line: str

    def __str__(self) -> str:
        cell = f"{self.array}{list(self.cell)}"
        return f"thread {self.thread} of block {self.block} {self.kind} {cell} ({self.line})"


touches: list[Touch] = []  # all those of the latest launch


class Memory:
    """This wraps an array for a kernel. It allows one number at a time, and records each use."""

    def __init__(self, name: str, values: Any, unwritten: Any) -> None:
        self.name = name
        self.values = values
        self.unwritten = unwritten  # true for each cell that nothing has written
        self.prefix: Index = ()  # The row `E[3]` is E with the prefix (3,).
        # For each cell and kind of touch, we keep the first one, and the first since a barrier.
        self.first: dict[tuple[Index, str], Touch] = {}
        self.recent: dict[tuple[Index, str], Touch] = {}

    @property
    def shape(self) -> Index:
        return tuple(self.values.shape[len(self.prefix) :])

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Any:
        cell = self.locate(index)
        if len(cell) < self.values.ndim:
            row = copy.copy(self)
            row.prefix = cell
            return row
        self.touch(cell, READ)
        return self.values[cell]

    def __setitem__(self, index: Any, value: Any) -> None:
        cell = self.locate(index)
        self.touch(cell, WRITE)
        self.values[cell] = value

    def _refuse(self, *_: Any, **__: Any) -> Any:
        raise KernelError(f"an operation on all of {self.name}, and not on one number ({_line()}).")

    # Python calls these for np.max(s), sum(s), s != 0, s * 2 and the like.
    __array__ = __iter__ = __eq__ = __ne__ = __lt__ = __gt__ = _refuse
    __add__ = __sub__ = __mul__ = __truediv__ = _refuse

    def locate(self, index: Any) -> Index:
        """Return the index into the whole array. Raise an error if that index is not valid."""
        parts = index if isinstance(index, tuple) else (index,)
        if not all(isinstance(part, int | np.integer) for part in parts):
            raise KernelError(f"a slice or a fraction as an index of {self.name} ({_line()}).")
        cell = (*self.prefix, *map(int, parts))
        shape = self.values.shape
        has_too_many_axes = len(cell) > len(shape)
        if has_too_many_axes or not all(0 <= i < shape[axis] for axis, i in enumerate(cell)):
            where = f"{self.name}{list(cell)} ({_line()})"
            raise KernelError(f"an index out of range: {where}, where the shape is {shape}.")
        return cell

    def touch(self, cell: Index, kind: str) -> None:
        """Note that the running thread touches a cell, and whether that is a fault."""
        if len(cell) < self.values.ndim:
            raise KernelError(f"a write to a row of {self.name}, and not to one cell ({_line()}).")
        if len(touches) == MOST_TOUCHES:
            raise KernelError(
                f"a loop that never ends, or too large an input: the simulator stops after "
                f"{MOST_TOUCHES:,} reads and writes ({_line()})."
            )
        now = Touch(blockIdx.x, threadIdx.x, _block.barriers, kind, self.name, cell, _line())
        touches.append(now)

        for rival in RIVALS[kind]:
            first = self.first.get((cell, rival))
            if first and first.block != now.block:
                _block.races.append(f"{first}, and {now}. No barrier can order two blocks.")
            recent = self.recent.get((cell, rival))
            if recent and recent.barriers == now.barriers and recent.thread != now.thread:
                _block.races.append(f"{recent}, and {now}, with no barrier between them.")

        self.first.setdefault((cell, kind), now)
        recent = self.recent.get((cell, kind))
        if recent is None or recent.barriers < now.barriers:
            self.recent[cell, kind] = now

        if kind == WRITE:
            self.unwritten[cell] = False
        elif self.unwritten[cell]:
            _block.early_reads.append(now)


# -------------------------------------------- Threads -------------------------------------------


class Block:
    """A block runs its threads in turns. Each is a Python thread, so that it can wait anywhere.

    A semaphore is a signal between Python threads: `acquire` sleeps until another calls `release`.
    """

    def __init__(self, threads: int) -> None:
        self.barriers = 0
        self.shared: dict[str, Memory] = {}
        self.races: list[str] = []
        self.early_reads: list[Touch] = []  # of cells that nothing had written
        self.error: BaseException | None = None
        # For each thread, the lines of the calls that led to its barrier. An ended thread has none.
        self.waits_at: list[list[str]] = [[] for _ in range(threads)]
        self.turns = [threading.Semaphore(0) for _ in range(threads)]
        self.turn_is_over = threading.Semaphore(0)
        self.is_over = False

    def run(self, kernel: Callable[..., None], arguments: list[Any]) -> None:
        for thread in range(len(self.turns)):
            job = thread, kernel, arguments
            threading.Thread(target=self._live, args=job, daemon=True).start()
        try:
            self._run_to_a_barrier()
            while self.waits_at[0]:  # All the threads wait at one barrier, so they may pass it.
                self.barriers += 1
                self._run_to_a_barrier()
        finally:
            self.is_over = True
            for turn in self.turns:
                turn.release()

    def _run_to_a_barrier(self) -> None:
        for thread, turn in enumerate(self.turns):
            threadIdx.x = thread
            turn.release()
            self.turn_is_over.acquire()
            if self.error:
                raise self.error

        # Each of these faults can cause those after it, so we look for them in this order.
        for thread, lines in enumerate(self.waits_at):
            if lines != self.waits_at[0]:
                raise KernelError(
                    f"a skipped barrier: {self._state(0)}, but {self._state(thread)}. "
                    "Every thread of a block must come to the same barrier."
                )
        if self.races:
            raise KernelError(f"a race: {self.races[0]}")
        if self.early_reads:
            raise KernelError(f"a read of memory that nothing has written: {self.early_reads[0]}.")

    def _state(self, thread: int) -> str:
        lines = self.waits_at[thread]
        return f"thread {thread} waits at {lines[0]}" if lines else f"thread {thread} has ended"

    def _live(self, thread: int, kernel: Callable[..., None], arguments: list[Any]) -> None:
        """Run the kernel in one Python thread, starting when that thread gets its first turn."""
        try:
            self.wait_for_turn(thread)
            with np.errstate(all="ignore"):  # A GPU does not warn of a nan either.
                kernel(*arguments)
            self.waits_at[thread] = []
        except BaseException as error:
            self.error = self.error or error
        self.turn_is_over.release()

    def wait_for_turn(self, thread: int) -> None:
        self.turns[thread].acquire()
        if self.is_over:  # Another thread has failed.
            raise SystemExit


_block = Block(0)  # the one that is running


# -------------------------------------- What programs call --------------------------------------


def launch(kernel: Callable[..., Any], blocks: int, threads: int, *arguments: Any) -> None:
    """Run the kernel in each thread of each block. It changes NumPy's arrays in place.

    A cell that holds nan counts as memory that nothing has written.
    """
    global _block
    watched = list(arguments)
    for place, argument in enumerate(arguments):
        if isinstance(argument, np.ndarray):
            name = kernel.__code__.co_varnames[place]
            watched[place] = Memory(name, argument, np.isnan(argument))
    touches.clear()
    gridDim.x = blocks
    blockDim.x = threads
    for block in range(blocks):
        blockIdx.x = block
        _block = Block(threads)
        _block.run(kernel, watched)


def syncthreads() -> None:
    """Wait until every thread of the block has come to this line. This is a barrier."""
    block = _block
    thread = threadIdx.x
    calls = traceback.walk_stack(sys._getframe(1))
    block.waits_at[thread] = [_line_of(frame) for frame, _ in calls]
    block.turn_is_over.release()
    block.wait_for_turn(thread)


def shared_memory(dtype: Any, size: int) -> Any:
    """Return an array that the threads of a block share. Each such line has its own array."""
    caller = sys._getframe(1)
    line = _line_of(caller)
    if line not in _block.shared:
        name = linecache.getline(caller.f_code.co_filename, caller.f_lineno).partition("=")[0]
        unwritten = np.ones(size, bool)
        _block.shared[line] = Memory(name.strip() or "shared", np.zeros(size, dtype), unwritten)
    return _block.shared[line]


def atomic_add(array: Any, index: Any, value: Any) -> None:
    """Do `array[index] += value` as one action, which no other thread can interrupt."""
    cell = array.locate(index)
    array.touch(cell, ADD)
    array.values[cell] += value


def _line() -> str:
    """Return the line of the kernel that is running."""
    frame = sys._getframe(1)  # A frame is a call in progress, and `f_back` is its caller.
    while frame.f_back and frame.f_globals.get("__name__", "").startswith((__name__, "numpy")):
        frame = frame.f_back
    return _line_of(frame)


def _line_of(frame: FrameType) -> str:
    return f"{basename(frame.f_code.co_filename)}, line {frame.f_lineno}"
