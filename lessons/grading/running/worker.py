"""Run and mark a learner's answers. `isolation.py` starts this with a folder that holds the job."""

import faulthandler
import io
import json
import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from lessons.grading.catalog import MODULE_OF, SCRATCH_MODELS
from lessons.grading.empty_file.scratch import mark_program
from lessons.grading.running.answers import Answers
from lessons.grading.running.isolation import CANNOT_REPORT, Job
from lessons.grading.running.own_network import final_test


def work(job: Job, folder: Path) -> None:
    """Write a line to the file `events` for each mark, and for each statement that starts."""
    with (folder / "events").open("a") as events, (folder / "ending").open("w") as ending:

        def report(event: dict[str, Any]) -> None:
            try:
                print(json.dumps(event), file=events, flush=True)
            except OSError:  # This is no fault of the answers.
                os._exit(CANNOT_REPORT)

        def start_clock() -> None:
            # When the time is up, this writes where Python is and exits, even from inside NumPy.
            faulthandler.dump_traceback_later(job.limit(name), file=ending, exit=True)

        def on_statement(key: str | None) -> None:
            report({"statement": key})
            start_clock()

        answers = Answers(job.files, job.student, job.skipped, on_statement)
        for name in job.names:
            on_statement(None)
            if name in MODULE_OF:
                report(asdict(answers.mark(name, job.seed)))
            elif name in SCRATCH_MODELS:
                report(asdict(mark_program(answers, name, job.seed)))
            else:
                report(asdict(final_test(answers, job.seed)))


def limit_memory(megabytes: int) -> None:
    """Make an endless loop that fills a list fail before it fills the machine's memory."""
    if sys.platform == "linux":
        import resource

        present = resource.getrlimit(resource.RLIMIT_DATA)[0]
        limit = megabytes * 2**20
        if present == resource.RLIM_INFINITY or present > limit:
            resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))


def stop_the_clock_at_a_breakpoint(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "builtins.breakpoint" and os.isatty(0):
        faulthandler.cancel_dump_traceback_later()


def main(folder: Path) -> None:
    job = Job(**json.loads((folder / "job").read_text()))
    limit_memory(job.megabytes)
    sys.addaudithook(stop_the_clock_at_a_breakpoint)
    if isinstance(sys.stdout, io.TextIOWrapper):  # an answer may print α where the output has none
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        work(job, folder)
    except KeyboardInterrupt:
        os._exit(130)
    os._exit(0)  # this does not wait for any thread that an answer left running


if __name__ == "__main__":
    main(Path(sys.argv[1]))
