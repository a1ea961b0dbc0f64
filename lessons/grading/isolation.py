"""Mark a student's folder in another process, so that a crash or an endless loop costs one mark.

This guards against accidents. It is no sandbox: their code runs with the marker's rights.
"""

import json
import multiprocessing
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from lessons import exercises
from lessons.grading.catalog import SHEETS
from lessons.grading.marking import ERROR, Mark, mark_by_name
from minimemnet import UserError

SECONDS_TO_START = 120


def find_answers(folder: Path) -> Path:
    """The folder that holds the exercise files: this one, or the one in a copy of the project."""
    if not folder.is_dir():
        raise UserError(f"{folder}: no such folder")
    for place in (folder, folder / "exercises", folder / "lessons" / "exercises"):
        if any((place / f"{sheet.module}.py").is_file() for sheet in SHEETS.values()):
            return place
    raise UserError(
        f"{folder} holds no exercise file, such as {SHEETS[1].module}.py; "
        "give a copy of lessons/exercises, with the files' names unchanged"
    )


def mark_folder(folder: Path, names: Sequence[str], seed: int, seconds: float) -> Iterator[Mark]:
    context, remaining = multiprocessing.get_context("spawn"), list(names)
    while remaining:
        ours, theirs = context.Pipe(duplex=False)
        worker = context.Process(target=_work, args=(folder, remaining, seed, theirs))
        worker.start()
        theirs.close()
        try:
            if not ours.poll(SECONDS_TO_START):
                raise UserError("the process that marks the folder did not start")
            ours.recv_bytes()  # it is ready, and the student's time starts now
            while remaining:
                name = remaining.pop(0)
                try:
                    if not ours.poll(seconds):
                        yield Mark(name, ERROR, f"It did not finish within {seconds:g} seconds.")
                        break
                    yield Mark(**json.loads(ours.recv_bytes()))
                except (EOFError, BrokenPipeError):
                    yield Mark(name, ERROR, "It crashed Python, or made it exit.")
                    break
        finally:
            worker.kill()
            worker.join()
            ours.close()


def _work(folder: Path, names: Sequence[str], seed: int, pipe: Any) -> None:
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for stream in (1, 2):  # what a student prints must not end up in the gradebook
        os.dup2(nowhere, stream)
    sys.dont_write_bytecode = True
    exercises.__path__[:] = [str(folder)]  # so that one of their files can import another
    sys.path.append(str(folder))
    pipe.send_bytes(b"ready")
    for name in names:
        mark = mark_by_name(name, np.random.default_rng(seed))
        pipe.send_bytes(json.dumps(asdict(mark)).encode())
