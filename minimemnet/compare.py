"""Score saved runs on one file, each against the first, with a paired 95% interval."""

import json
import sys
from collections.abc import Sequence
from typing import Any

from minimemnet.backend import BACKENDS
from minimemnet.console import Parser, run_command, table
from minimemnet.corpus.sources import load_split
from minimemnet.reports.comparison import compare_runs
from minimemnet.runs.saving import load_run
from minimemnet.training.inference import within_limits


def main(argv: Sequence[str]) -> int:
    example = "minimemnet compare runs/1 runs/2 --test toy-clinic"
    parser = Parser("minimemnet compare", __doc__, example)
    add = parser.add_argument
    add("runs", metavar="RUN", nargs="+", help="two or more folders that `train` wrote")
    add("--test", metavar="FILE", required=True, help="questions, or a data set for its test split")
    add("--backend", choices=BACKENDS, default="numpy", help="default: numpy")
    add("--json", action="store_true", help="print a list with one object for each run")
    parser.add_model()
    args = parser.parse_args(argv)

    with within_limits():
        runs = [load_run(path, args.backend, args.model) for path in args.runs]
        split = load_split(args.test)
        rows = compare_runs(runs, split)
    rows = [row | {"run": path} for row, path in zip(rows, args.runs, strict=True)]
    if args.json:
        print(json.dumps(rows))
        return 0
    skipped = f", {len(split.skipped):,} skipped" if split.skipped else ""
    print(f"{split.name}, {len(split.questions):,} questions{skipped}\n")
    lines = [["run", "model", "EM", "difference", "95% interval", ""]]
    for row, run in zip(rows, runs, strict=True):
        against_first = ["", "", ""] if row is rows[0] else _difference(row)
        lines.append([row["run"], run.settings.model, f"{row['em']:.1f}", *against_first])
    print(table(lines))
    print("\nThe interval covers the choice of test documents, and not the choice of seed.")
    for row in rows:
        if "oracle" in row:
            print(f"{row['run']}: {row['oracle']}")
    return 0


def _difference(row: dict[str, Any]) -> list[str]:
    difference, low, high = f"{row['difference']:+.1f}", row["low"], row["high"]
    if low is None:
        return [difference, "too few documents", ""]
    verdict = "ahead" if low > 0 else "behind" if high < 0 else "too close to tell"
    return [difference, f"{low:+.1f} to {high:+.1f}", verdict]


if __name__ == "__main__":
    sys.exit(run_command(main))
