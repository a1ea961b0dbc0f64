"""Score a saved run on any file. Several runs answer together, by their mean probabilities."""

import json
import sys
from collections.abc import Sequence

from minimemnet.runs.arguments import (
    add_run_arguments,
    add_test_arguments,
    open_runs,
    open_test,
)
from minimemnet.support.console import Parser, run_command, warn
from minimemnet.training.inference import within_limits
from minimemnet.training.run import score_runs
from minimemnet.training.summary import count_questions, describe_counts, scores_table


def main(argv: Sequence[str]) -> int:
    parser = Parser("minimemnet evaluate", __doc__, "minimemnet evaluate runs/1 --test toy-clinic")
    add_run_arguments(parser)
    add_test_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print one scores object")
    args = parser.parse_args(argv)

    say = warn if args.json else print
    with within_limits():
        runs = open_runs(args)
        split = open_test(args, runs)
        scores = score_runs(runs, split)
    for path, run in zip(args.runs, runs, strict=True):
        say(f"{path}: {run.settings.model} trained on {run.origin.name}")
        say(describe_counts("test", count_questions(split, run)))
    name = "all questions" if split.trained_on else "test"
    if len(runs) > 1:
        name += f", mean of {len(runs)} runs"
    print(json.dumps(scores) if args.json else "\n" + scores_table({name: scores}))
    return 0


if __name__ == "__main__":
    sys.exit(run_command(main))
