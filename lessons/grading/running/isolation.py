"""Mark answers in another process, so that a crash or an endless loop costs one mark.

This guards against accidents. It is no sandbox: the answers run with the rights of whoever marks.
"""

import json
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import IO, Any, TypeAlias

import minimemnet
from lessons.grading.catalog import HOMEWORK, OWN_NETWORK, SCRATCH_MODELS
from lessons.grading.running.marking import ERROR, Mark
from minimemnet import UserError

Output: TypeAlias = int | IO[Any] | None  # where the answers' own printing goes, as in `subprocess`

ROOT = Path(__file__).resolve().parents[3]
OWN_ANSWERS = ROOT / "lessons" / "exercises"
SECONDS = 20
TOO_SLOW = "It did not finish within"
CANNOT_REPORT = 74  # the exit status of a worker that could not write down its marks
KILLED = -9  # the status of a worker that the system ended


@dataclass(frozen=True)
class Job:
    """Says which exercises to mark, in which files, and within which limits."""

    files: Mapping[str, str]  # the path of each exercise file, by its module's name
    names: Sequence[str]
    seed: int
    seconds: float = SECONDS  # for each exercise
    student: str | None = None  # the id that draws the homework
    megabytes: int = 4096
    skipped: Sequence[str] = ()  # the top-level statements that stopped an earlier worker
    deadline: float = math.inf  # by `time.monotonic`; what is not marked by then is an error

    def limit(self, name: str) -> float:
        """Return an exercise's seconds. The tests that train a network get more."""
        if name in SCRATCH_MODELS:
            return self.seconds * 3
        return self.seconds * (6 if name == OWN_NETWORK else 1)


def mark_apart(job: Job, output: Output = subprocess.DEVNULL) -> list[Mark]:
    """Return the marks in the order of `job.names`. If a worker stops, another takes over."""
    marks = []
    while job.names and time.monotonic() < job.deadline:
        statement = None
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            for event in _run_worker(job, Path(folder), output):
                statement = event.get("statement")
                if "status" in event:
                    marks.append(Mark(**event))
                    job = replace(job, names=job.names[1:])
            if statement:  # A line outside every function stopped the worker.
                job = replace(job, skipped=[*job.skipped, statement])
            elif job.names and time.monotonic() < job.deadline:
                marks.append(_stopped(job, Path(folder, "ending").read_text(errors="replace")))
                job = replace(job, names=job.names[1:])
    return marks + [
        Mark(name, ERROR, "The time for all the exercises ran out.") for name in job.names
    ]


def _run_worker(job: Job, folder: Path, output: Output) -> Iterator[dict[str, Any]]:
    """Start a worker, and yield the events that it reports until it exits."""
    library = Path(minimemnet.__file__).resolve().parents[1]
    path = [str(ROOT), str(library), *filter(None, [os.environ.get("PYTHONPATH")])]
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    quiet = output == subprocess.DEVNULL
    (folder / "work").mkdir()  # for any file that an answer writes
    (folder / "job").write_text(json.dumps(asdict(job)))
    (folder / "events").touch()
    worker = subprocess.Popen(
        [sys.executable, "-B", "-u", "-m", "lessons.grading.running.worker", folder],
        cwd=folder / "work" if quiet else None,
        env=os.environ | threads | {"PYTHONPATH": os.pathsep.join(path)},
        stdin=subprocess.DEVNULL if quiet else None,
        stdout=output,
        stderr=output,
    )
    try:
        seen, is_running = 0, True
        while is_running:
            time.sleep(0.05)
            status = worker.poll()
            is_running = status is None and time.monotonic() < job.deadline
            whole_lines = (folder / "events").read_text().split("\n")[:-1]
            yield from map(json.loads, whole_lines[seen:])
            seen = len(whole_lines)
    finally:
        worker.kill()
        worker.wait()
    if status == CANNOT_REPORT:
        raise UserError(f"marks cannot be written in {tempfile.gettempdir()}; is its disk full?")
    if status == KILLED:
        raise UserError("the system ended the process that marks; is its memory full?")
    if not seen and status is not None:
        raise UserError(f"the process that marks did not start (status {worker.returncode})")


def _stopped(job: Job, ending: str) -> Mark:
    """Return the mark of the exercise in which a worker stopped. `ending` is its last traceback."""
    name = job.names[0]
    if not ending.startswith("Timeout"):
        return Mark(name, ERROR, "It crashed Python, or made it exit.")
    theirs = {ascii(Path(path).name)[1:-1]: Path(path).name for path in job.files.values()}
    places = [
        f" It was at {theirs[Path(file).name]}, line {line}, in {function}."
        for file, line, function in re.findall(r'File "(.*)", line (\d+) in (.*)', ending)
        if Path(file).name in theirs
    ]
    hint = "Look for a loop that never ends. If the code is only slow, raise --seconds."
    if name in HOMEWORK.names:
        hint = "Look for a loop that never ends. Finite differences are too slow at full size."
    message = f"{TOO_SLOW} {job.limit(name):g} seconds."
    return Mark(name, ERROR, message + "".join(places[:1]), hint)
