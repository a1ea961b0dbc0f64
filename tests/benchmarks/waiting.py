"""What a user waits for, in CPU seconds and peak memory (Unix only).

With --against, a checkout of another commit does the same work at the same time. Each also prints
a result, which should differ by rounding at most.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from minimemnet.support.console import Parser, table

WORK = ("first-step", "epoch", "scoring", "training")

# This program runs in the checkout that it measures.
PROGRAM = """
import hashlib, json, resource, sys, time
import minimemnet
from minimemnet.training.trainer import Trainer

work, model, epochs, sources = json.loads(sys.argv[1])

def finish(started, result, times=1):
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (sys.platform == "darwin" or 1024)
    print(json.dumps([(time.process_time() - started) / times, peak, result]))
    sys.exit()

def first_step(trainer, *arguments, step=Trainer.step):
    step(trainer, *arguments)
    read = "\\n".join([trainer.run.origin.fingerprint, *trainer.run.vocabulary.words])
    finish(0, "data " + hashlib.sha256(read.encode()).hexdigest()[:8])

def epoch(trainer, *arguments, epoch=Trainer.epoch):
    finish(time.process_time(), f"loss {epoch(trainer):.3f}")

if work == "first-step":
    Trainer.step = first_step
if work == "epoch":
    Trainer.epoch = epoch
data = minimemnet.load_data(**sources)
run = minimemnet.fit(data, model, epochs=0 if work == "scoring" else epochs)
if work == "scoring":
    started = time.process_time()
    for _ in range(5):
        scores = run.evaluate(data.dev)
    finish(started, f"EM {scores['all']['em']:.1f}", times=5)
finish(0, f"dev EM {run.metrics['dev']['all']['em']:.1f}")
"""


def main(argv=None):
    parser = Parser("python -m tests.benchmarks.waiting", __doc__)
    add = parser.add_argument
    add("work", choices=WORK, help="the first and the last include reading the files")
    add("--data", dest="source", type=os.path.abspath, help="a folder; default: toy-clinic")
    add("--train", type=os.path.abspath, help="a file, in place of --data")
    add("--dev", type=os.path.abspath)
    add("--model", default="attention-feat")
    add("--epochs", type=int, default=3, help="of `training`")
    add("--against", type=Path, metavar="DIR", help="a checkout of another commit")
    args = parser.parse_args(argv)
    checkouts = [Path(__file__).parents[2], *filter(None, [args.against])]
    sources = {name: getattr(args, name) for name in ("source", "train", "dev")}
    command = [
        sys.executable,
        "-c",
        PROGRAM,
        json.dumps([args.work, args.model, args.epochs, sources]),
    ]
    how = {"stdout": subprocess.PIPE, "env": os.environ | {"OMP_NUM_THREADS": "1"}}
    processes = [subprocess.Popen(command, cwd=path, **how) for path in checkouts]
    results = [json.loads(process.communicate()[0]) for process in processes]
    rows = [[f"{args.work}, {args.model}", "CPU s", "ratio", "peak GB", "result"]]
    for checkout, (seconds, peak, result) in zip(checkouts, results, strict=True):
        figures = seconds, seconds / results[0][0], peak / 1e9
        rows.append([f"  {checkout}", *(f"{figure:.2f}" for figure in figures), result])
    print(table(rows))


if __name__ == "__main__":
    main()
