"""Train a network twice from the same start: with the library's function, and with yours."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any
from unittest import mock

import numpy as np

from lessons.check import show_mark
from lessons.grading.catalog import EXERCISES, LESSON_OF, SHEETS, learners
from lessons.grading.exercise import Exercise, Function
from lessons.grading.marking import BLANK, ERROR, mark_by_name, their_traceback
from lessons.kit.display import show_table, spell_signs
from minimemnet import Dataset, Run, UserError, fit, load_data
from minimemnet.console import Parser, run_command
from minimemnet.training.registry import MODELS, build_model, make_settings

SMALL_DATA = "toy-clinic:questions=1000,candidates=12"  # so that a function with loops will do


def train_with(exercise: Exercise, function: Function, data: Dataset, **changes: Any) -> Run:
    """Train the exercise's model, with `function` doing its part. The library is then restored."""

    def in_float32(*inputs: Any) -> Any:
        outputs = function(*inputs)
        if len(exercise.outputs) == 1:
            return np.asarray(outputs, np.float32)
        return tuple(np.asarray(output, np.float32) for output in outputs)

    model = build_model(make_settings(exercise.model, **changes))
    with ExitStack() as undo, np.errstate(all="ignore"):

        def patch(target: object, name: str, value: object) -> object:
            return undo.enter_context(mock.patch.object(target, name, value))

        model = exercise.plug(in_float32, model, patch) or model
        return fit(data, model, **(dict(MODELS[exercise.model].defaults) | changes))


def main(argv: Sequence[str]) -> int:
    parser = Parser("python -m lessons.train", __doc__, "python -m lessons.train cosine_backward")
    parser.add_argument("name", metavar="NAME", choices=EXERCISES, help=", ".join(EXERCISES))
    parser.add_argument("--data", metavar="SOURCE", default=SMALL_DATA, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    parser.add_argument("--epochs", type=int, default=3, help="default: 3")
    args = parser.parse_args(argv)
    if args.epochs < 1:
        parser.error("--epochs must be at least 1")

    spell_signs()
    mark = mark_by_name(args.name, np.random.default_rng())
    if mark.status == BLANK:
        file = f"lessons/exercises/{SHEETS[LESSON_OF[args.name]].module}.py"
        raise UserError(f"{args.name} is not written yet; it is in {file}")
    show_mark(mark)
    function, exercise = learners(args.name), EXERCISES[args.name]
    if mark.status == ERROR or function is None:
        return 1
    data, changes = load_data(args.data), {"seed": args.seed, "epochs": args.epochs}
    print(f"\nTraining {exercise.model} on {data.name}, twice.\n")
    runs = {"the library's": fit(data, exercise.model, **changes)}
    try:
        runs["yours"] = train_with(exercise, function, data, **changes)
    except Exception as error:
        print(f"Training with your function stopped:\n{their_traceback(error)}")
        return 1
    rows = [["loss in epoch", *map(str, range(1, args.epochs + 1)), "best dev EM"]]
    for name, run in runs.items():
        losses = [f"{epoch['loss']:.4f}" for epoch in run.metrics["history"]]
        rows.append([name, *losses, f"{run.metrics['dev']['all']['em']:.1f}"])
    show_table(rows)
    return 0


if __name__ == "__main__":
    sys.exit(run_command(main))
