"""Score saved runs on one file, each against the first, with a paired 95% interval."""

import json
import sys
from collections.abc import Sequence
from typing import Any

from minimemnet.reports.comparison import compare_held_out
from minimemnet.runs.arguments import (
    add_run_arguments,
    add_test_arguments,
    open_runs,
    open_test,
)
from minimemnet.support.console import Parser, run_command, table
from minimemnet.training.inference import within_limits
from minimemnet.training.origin import caveats, warnings_of
from minimemnet.training.summary import count_questions, describe_counts


def main(argv: Sequence[str]) -> int:
    example = "minimemnet compare runs/1 runs/2 --test toy-clinic"
    parser = Parser("minimemnet compare", __doc__, example)
    add_run_arguments(parser)
    add_test_arguments(parser)
    parser.add_argument(
        "--json", action="store_true", help="print a list, with an object for each run"
    )
    args = parser.parse_args(argv)

    with within_limits():
        runs = open_runs(args)
        split = open_test(args, runs)
        rows = compare_held_out(runs, split)
    rows = [row | {"run": path} for row, path in zip(rows, args.runs, strict=True)]
    if args.json:
        print(json.dumps(rows))
        return 0
    print(describe_counts("test", count_questions(split, runs[0])) + "\n")
    lines = [["run", "model", "EM", "difference", "95% interval", ""]]
    for row, run in zip(rows, runs, strict=True):
        against_first = ["", "", ""] if row is rows[0] else _difference(row)
        lines.append([row["run"], run.settings.model, f"{row['em']:.1f}", *against_first])
    print(table(lines))
    print(
        "\nThe interval shows how the difference could change with other test documents.\n"
        "Another training seed could change it too."
    )
    for warning in warnings_of(caveats(split)):
        print(warning)
    for row in rows:
        if "answerable_em" in row:
            print(f"{row['run']}: EM {row['answerable_em']:.1f} on the answerable questions")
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
