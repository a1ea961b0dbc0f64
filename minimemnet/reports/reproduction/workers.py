"""Run jobs side by side, each in a process with one thread, so that their times compare."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait

from tqdm import tqdm

from minimemnet.corpus.question import Dataset
from minimemnet.reports.reproduction.jobs import Job, Outcome, run_job
from minimemnet.support.errors import UserError

_THREAD_LIMITS = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"]
_THREAD_LIMITS += ["VECLIB_MAXIMUM_THREADS"]

MOST_ON_WINDOWS = 61  # ProcessPoolExecutor refuses more

_data: Dataset  # A worker is sent the data once, for all its jobs.


def run_jobs(
    jobs: Sequence[Job], data: Dataset, processes: int
) -> Generator[tuple[Job, Outcome | UserError], None, None]:
    """Yield each job as it ends, with its outcome or the reason that it has none."""
    context = multiprocessing.get_context("spawn")  # a fork would inherit NumPy's threads
    lifeline, held = context.Pipe(duplex=False)
    workers = min(processes, len(jobs), MOST_ON_WINDOWS if sys.platform == "win32" else processes)
    pool = ProcessPoolExecutor(workers, context, _start, (data, lifeline))
    try:
        with pool, held, lifeline:  # Closing `held` ends the workers, however the block ends.
            with _one_thread(), _ctrl_c_postponed():
                futures = {pool.submit(_attempt, job): job for job in jobs}
            for future in as_completed(futures):
                yield futures[future], future.result()
    except BrokenProcessPool:
        raise UserError(
            "a worker process was killed, most likely for lack of memory; finished jobs are kept, "
            "so repeat the command with fewer --jobs"
        ) from None


@contextmanager
def _one_thread() -> Iterator[None]:
    """Limit the processes that start inside to one thread. NumPy reads this as it is imported."""
    before = os.environ.copy()
    os.environ.update(dict.fromkeys(_THREAD_LIMITS, "1"))
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


@contextmanager
def _ctrl_c_postponed() -> Iterator[None]:
    """Let Ctrl-C take effect after the block, so that no process is left half started."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, frame: pressed.append(number))
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # The workers inherit this.
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        signal.signal(signal.SIGINT, handler)
        if pressed:
            signal.raise_signal(signal.SIGINT)


def _start(data: Dataset, lifeline: Connection) -> None:
    global _data
    _data = data
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to report
    tqdm.set_lock(threading.RLock())  # tqdm's own lock is a semaphore, which would leak.

    def end_with_parent() -> None:
        wait([lifeline])
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _attempt(job: Job) -> Outcome | UserError:
    try:
        return run_job(job, _data)
    except UserError as error:
        return error
