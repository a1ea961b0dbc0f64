"""The process in which answers run. `isolation.py` starts it with a folder that holds its job."""

import faulthandler
import json
import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lessons.grading.answers import Answers
from lessons.grading.catalog import MODULE_OF
from lessons.grading.isolation import Job
from lessons.grading.own_network import final_test

MOST_MEMORY = 4 * 2**30


def work(scratch: Path) -> None:
    job = Job(**json.loads((scratch / "job").read_text()))
    answers = Answers(job.files, job.student)
    with (scratch / "events").open("w") as events, (scratch / "ending").open("w") as ending:

        def report(event: dict[str, Any]) -> None:
            print(json.dumps(event), file=events, flush=True)

        for name in job.names:
            # When the time is up, this writes where Python is and exits, even from inside NumPy.
            faulthandler.dump_traceback_later(job.limit(name), file=ending, exit=True)
            report({"importing": True})
            if name in MODULE_OF:
                answers.load(MODULE_OF[name])
            report({"importing": False})
            mark = (
                answers.mark(name, job.seed) if name in MODULE_OF else final_test(answers, job.seed)
            )
            report(asdict(mark))


def limit_memory() -> None:
    """Have an endless loop that fills a list fail before it fills the marker's machine."""
    if sys.platform == "linux":
        import resource

        if resource.getrlimit(resource.RLIMIT_DATA)[0] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))


def stop_the_clock_at_a_breakpoint(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "builtins.breakpoint" and os.isatty(0):
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    limit_memory()
    sys.addaudithook(stop_the_clock_at_a_breakpoint)
    try:
        work(Path(sys.argv[1]))
    except KeyboardInterrupt:
        os._exit(130)
    os._exit(0)  # without waiting for any thread that an answer left running
