"""Score a saved run on any file. Several runs answer together, by their mean probabilities."""

import json
import sys
from collections.abc import Sequence

from minimemnet.backend import BACKENDS
from minimemnet.console import Parser, run_command, warn
from minimemnet.corpus.sources import load_split
from minimemnet.runs.saving import load_run
from minimemnet.training.inference import average, within_limits
from minimemnet.training.run import score_predictions
from minimemnet.training.summary import count_questions, describe_counts, scores_table


def main(argv: Sequence[str]) -> int:
    parser = Parser("minimemnet evaluate", __doc__, "minimemnet evaluate runs/1 --test toy-clinic")
    parser.add_argument("runs", metavar="RUN", nargs="+", help="a folder that `train` wrote")
    parser.add_argument(
        "--test", metavar="FILE", required=True, help="questions, or a data set for its test split"
    )
    parser.add_argument("--backend", choices=BACKENDS, default="numpy", help="default: numpy")
    parser.add_argument("--json", action="store_true", help="print one scores object")
    parser.add_model()
    args = parser.parse_args(argv)

    say = warn if args.json else print
    with within_limits():
        runs = [load_run(path, args.backend, args.model) for path in args.runs]
        split = load_split(args.test)
        by_run = []
        for path, run in zip(args.runs, runs, strict=True):
            predictor = run.predictor(split.questions)
            by_run.append(predictor.read(run.weights))
            say(f"{path}: {run.settings.model} trained on {run.origin.name}")
            say(describe_counts("test", count_questions(split, predictor.examples, run)))
    scores = score_predictions(
        [average(predictions) for predictions in zip(*by_run, strict=True)], runs
    )
    name = "test" if len(runs) == 1 else f"test, mean of {len(runs)} runs"
    print(json.dumps(scores) if args.json else "\n" + scores_table({name: scores}))
    return 0


if __name__ == "__main__":
    sys.exit(run_command(main))
