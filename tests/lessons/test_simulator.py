"""The simulator names each planted fault at its line, and accepts what a GPU would."""

import threading

import numpy as np
import pytest

from lessons import simulator as jit
from tests.lessons.conftest import compiled

# Line 1 of each kernel is its `def`, and line 2 sets i and `shared`.
HEAD = "def kernel(x, y):\n    i, shared = jit.threadIdx.x, jit.shared_memory(np.float32, 4)\n"


def launch(lines, blocks=1):
    source = HEAD + "".join(f"    {line}\n" for line in lines)
    x, y = np.arange(4.0), np.full((2, 4), np.nan)
    jit.launch(compiled(source, "mine.py")["kernel"], blocks, 4, x, y)
    return x, y


@pytest.mark.parametrize(
    ("lines", "blocks", "message"),
    [
        (
            ["x[0] = i"],
            1,
            "a race: thread 0 of block 0 writes x[0] (mine.py, line 3), and "
            "thread 1 of block 0 writes x[0] (mine.py, line 3), with no barrier between them.",
        ),
        (  # Here the threads' order happens to give the right numbers.
            ["x[i] = 1", "y[0, i] = x[0]"],
            1,
            "thread 0 of block 0 writes x[0] (mine.py, line 3), and "
            "thread 1 of block 0 reads x[0] (mine.py, line 4)",
        ),
        (
            ["y[0, i] = x[3]", "x[i] = 1"],
            1,
            "thread 0 of block 0 reads x[3] (mine.py, line 3), and "
            "thread 3 of block 0 writes x[3] (mine.py, line 4)",
        ),
        (  # The barrier protects the first write, and not the second.
            ["x[i] = 1", "jit.syncthreads()", "y[0, i] = x[3 - i]", "x[i] = 2"],
            1,
            "thread 1 of block 0 writes x[1] (mine.py, line 6), and "
            "thread 2 of block 0 reads x[1] (mine.py, line 5)",
        ),
        (
            ["jit.atomic_add(x, 0, 1)", "y[0, i] = x[0]"],
            1,
            "thread 0 of block 0 reads x[0] (mine.py, line 4), and "
            "thread 1 of block 0 adds atomically to x[0] (mine.py, line 3)",
        ),
        (["row = y[1]", "row[0] = y[0, 0] = i"], 1, "writes y[1, 0] (mine.py, line 4), with no"),
        (
            ["x[i] += 1", "jit.syncthreads()"],
            2,
            "thread 0 of block 1 reads x[0] (mine.py, line 3). No barrier can order two blocks.",
        ),
        (["x[i + 1] = 0"], 1, "out of range: x[4] (mine.py, line 3), where the shape is (4,)."),
        (["y[0, i] = x[i - 1]"], 1, "out of range: x[-1] (mine.py, line 3)"),
        (["x[i] = y[0, i]"], 1, "nothing has written: thread 0 of block 0 reads y[0, 0] (mine.py"),
        (["jit.atomic_add(shared, 0, 1)"], 1, "nothing has written: thread 0 of block 0 adds"),
        (  # Each block has its own shared memory.
            ["if jit.blockIdx.x == 0: shared[i] = 1", "y[jit.blockIdx.x, i] = shared[i]"],
            2,
            "nothing has written: thread 0 of block 1 reads",
        ),
        (["if i < 2: jit.syncthreads()"], 1, "waits at mine.py, line 3, but thread 2 has ended"),
        (  # The skipped barrier is the cause of the race.
            ["x[i] = 1", "if i < 2: jit.syncthreads()", "y[0, i] = x[0]"],
            1,
            "a skipped barrier: thread 0 waits at mine.py, line 4",
        ),
        (["if i > 0: jit.syncthreads()"], 1, "thread 0 has ended, but thread 1 waits at mine.py"),
        (
            ["if i == 0: jit.syncthreads()", "else: jit.syncthreads()"],
            1,
            "thread 0 waits at mine.py, line 3, but thread 1 waits at mine.py, line 4",
        ),
        (["y[0, i] = np.max(x)"], 1, "all of x, and not on one number (mine.py, line 3)"),
        (["y[0, i] = sum(x)"], 1, "an operation on all of x"),
        (["y[0, i] = np.sum(x != 0)"], 1, "an operation on all of x"),
        (["x[:2] = 0"], 1, "a slice or a fraction as an index of x (mine.py, line 3)"),
        (["x[i / 2] = 0"], 1, "a slice or a fraction as an index of x (mine.py, line 3)"),
        (["y[0] = 0"], 1, "a write to a row of y"),
    ],
)
def test_a_fault_is_named_at_its_line(lines, blocks, message):
    with pytest.raises(jit.KernelError) as raised:
        launch(lines, blocks)
    assert message in str(raised.value)


def test_a_barrier_passes_numbers_between_threads():
    lines = ["shared[i] = x[i]", "jit.syncthreads()", "y[jit.blockIdx.x, i] = shared[3 - i]"]
    assert launch(lines, blocks=2)[1].tolist() == [[3, 2, 1, 0]] * 2


def test_atomic_additions_do_not_race():
    assert launch(["jit.atomic_add(x, 0, i)"], blocks=2)[0][0] == 12


def test_a_loop_without_end_is_stopped(monkeypatch):
    monkeypatch.setattr(jit, "MOST_TOUCHES", 100)
    with pytest.raises(jit.KernelError, match=r"never ends.*mine\.py, line 3"):
        launch(["while x[0] == 0: pass"])


def test_an_exception_comes_through_and_leaves_no_thread_behind():
    before = set(threading.enumerate())
    with pytest.raises(ZeroDivisionError):
        launch(["jit.syncthreads()", "1 // (i - 2)", "jit.syncthreads()"])
    for thread in set(threading.enumerate()) - before:
        thread.join(10)
        assert not thread.is_alive()
