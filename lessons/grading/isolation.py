"""Mark answers in another process, so that a crash or an endless loop costs one mark.

This guards against accidents. It is no sandbox: the answers run with the marker's rights.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import IO, Any

import minimemnet
from lessons.grading.catalog import HOMEWORK, MODULE_OF, OWN_NETWORK
from lessons.grading.marking import ERROR, Mark
from minimemnet import UserError

ROOT = Path(__file__).resolve().parents[2]
OWN_ANSWERS = ROOT / "lessons" / "exercises"


@dataclass(frozen=True)
class Job:
    files: Mapping[str, str]  # the path of each sheet that there is, by its module's name
    names: Sequence[str]
    seed: int
    seconds: float = 20  # for each exercise
    student: str | None = None  # whose homework it is

    def limit(self, name: str) -> float:
        """The final test trains three networks, perhaps with loops, and so gets longer."""
        return self.seconds * (6 if name == OWN_NETWORK else 1)


def mark_apart(job: Job, output: int | IO[Any] | None = subprocess.DEVNULL) -> list[Mark]:
    """The marks, in the order of `job.names`. `output` takes what the answers print."""
    marks: dict[str, Mark] = {}
    while remaining := [name for name in job.names if name not in marks]:
        events, ending = _run_worker(replace(job, names=remaining), output)
        marks |= {event["name"]: Mark(**event) for event in events if "status" in event}
        if unfinished := [name for name in remaining if name not in marks]:
            module = MODULE_OF.get(unfinished[0])
            importing = events[-1].get("importing")
            lost = [name for name in unfinished if MODULE_OF.get(name) == module]
            for name in lost if importing else unfinished[:1]:  # a file fails for all its functions
                marks[name] = _stopped(name, ending, job, bool(importing))
    return [marks[name] for name in job.names]


def _run_worker(job: Job, output: int | IO[Any] | None) -> tuple[list[dict[str, Any]], str]:
    """What the worker reported, and where it was if its time ran out."""
    library = Path(minimemnet.__file__).resolve().parents[1]
    path = [str(ROOT), str(library), *filter(None, [os.environ.get("PYTHONPATH")])]
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        events, ending = Path(scratch, "events"), Path(scratch, "ending")
        quiet = output == subprocess.DEVNULL
        Path(scratch, "work").mkdir()  # for any file that an answer writes
        Path(scratch, "job").write_text(json.dumps(asdict(job)))
        worker = subprocess.run(
            [sys.executable, "-B", "-u", "-m", "lessons.grading.worker", scratch],
            cwd=Path(scratch, "work") if quiet else None,
            env=os.environ | threads | {"PYTHONPATH": os.pathsep.join(path)},
            stdin=subprocess.DEVNULL if quiet else None,
            stdout=output,
            stderr=output,
        )
        if not events.is_file() or not events.stat().st_size:
            raise UserError(f"the process that marks did not start (status {worker.returncode})")
        lines = events.read_text().splitlines()
        return [json.loads(line) for line in lines], ending.read_text(errors="replace")


def _stopped(name: str, ending: str, job: Job, importing: bool) -> Mark:
    subject = "Importing your file" if importing else "It"
    if not ending.startswith("Timeout"):
        return Mark(name, ERROR, f"{subject} crashed Python, or made it exit.")
    theirs = {ascii(Path(path).name)[1:-1]: Path(path).name for path in job.files.values()}
    places = [
        f" It was at {theirs[Path(file).name]}, line {line}, in {function}."
        for file, line, function in re.findall(r'File "(.*)", line (\d+) in (.*)', ending)
        if Path(file).name in theirs
    ]
    hint = "Look for a loop that never ends. If the code is only slow, raise --seconds."
    if name in HOMEWORK.names:
        hint = "Look for a loop that never ends. Finite differences are too slow at full size."
    message = f"{subject} did not finish within {job.limit(name):g} seconds."
    return Mark(name, ERROR, message + "".join(places[:1]), hint)
