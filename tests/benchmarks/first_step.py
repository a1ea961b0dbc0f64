"""From a training file to the end of the first step: CPU time and peak memory (Unix only).

With --against, another checkout does the same at the same time, and must read the same data.
"""

import json
import subprocess
import sys
from pathlib import Path

from minimemnet.console import Parser

# It uses only names that every release has, and runs in the checkout that it measures.
PROGRAM = """
import hashlib, json, resource, sys, time
import minimemnet
from minimemnet.experiment.trainer import Trainer

def first_step(trainer, *arguments, step=Trainer.step):
    step(trainer, *arguments)
    seconds, peak = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    digest = hashlib.sha256(trainer.run.origin.fingerprint.encode())
    digest.update("\\n".join(trainer.run.vocabulary.words).encode())
    peak *= 1 if sys.platform == "darwin" else 1024
    print(json.dumps([seconds, peak, digest.hexdigest()]))
    sys.exit()

Trainer.step = first_step
minimemnet.fit(minimemnet.load_data(train=sys.argv[1]))
"""


def main(argv=None):
    parser = Parser("python -m tests.benchmarks.first_step", __doc__)
    parser.add_argument("file", type=Path, help="such as what `data build --like-cbt` writes")
    parser.add_argument("--against", type=Path, metavar="DIR", help="a checkout of another commit")
    args = parser.parse_args(argv)
    checkouts = [Path(__file__).parents[2], *filter(None, [args.against])]
    command = [sys.executable, "-c", PROGRAM, args.file.resolve()]
    processes = [subprocess.Popen(command, cwd=path, stdout=subprocess.PIPE) for path in checkouts]
    results = [json.loads(process.communicate()[0]) for process in processes]
    for checkout, (seconds, peak, _) in zip(checkouts, results, strict=True):
        print(f"{checkout}: first step after {seconds:.1f} CPU s; peak {peak / 1e9:.2f} GB")
    if len({digest for _, _, digest in results}) > 1:
        raise SystemExit("the checkouts read other questions or words from the file")


if __name__ == "__main__":
    main()
