"""Train a network twice from the same start: with the course's function, and with yours."""

import importlib.util
import secrets
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any
from unittest import mock

import numpy as np

from lessons import memnet
from lessons.grading.answers import Answers
from lessons.grading.attempts import their_traceback
from lessons.grading.catalog import EXERCISES, MODULE_OF, OWN_NETWORK
from lessons.grading.exercise import Exercise, Function
from lessons.grading.isolation import Job, mark_apart
from lessons.grading.marking import BLANK, ERROR
from lessons.grading.own_network import PARTS, learn, questions_of
from lessons.grading.report import describe
from lessons.grading.submissions import own_files
from lessons.kit.display import show_table
from lessons.kit.terminal import spell_signs
from minimemnet import Dataset, UserError, fit, load_data
from minimemnet.console import Parser, run_command
from minimemnet.training.registry import MODELS, build_model, make_settings

SMALL_DATA = "toy-clinic:questions=1000,candidates=12"  # so that a function with loops will do
NAMES = [*(name for name, exercise in EXERCISES.items() if exercise.model), OWN_NETWORK]


def train_plain(
    model: str, yours: dict[str, Function], data: Dataset, epochs: int, seed: int, scale: float
) -> tuple[list[float], float]:
    """Each epoch's loss and the best dev EM of lessons/memnet.py, with `yours` in it."""
    assert memnet.__spec__ and memnet.__spec__.loader
    copy = importlib.util.module_from_spec(memnet.__spec__)  # the course's own is left as it is
    memnet.__spec__.loader.exec_module(copy)
    vars(copy).update({"scaled_network": copy.network} | yours)
    training, dev = questions_of(data.train), questions_of(data.dev)
    progress = learn(vars(copy), model, training, dev, epochs, seed, d=50, scale=scale)
    return progress.losses, max(progress.scores[1:])


def train_library(
    exercise: Exercise, function: Function | None, data: Dataset, **changes: Any
) -> tuple[list[float], float]:
    """The same for an exercise that only the library uses. The library is then restored."""

    def in_float32(*inputs: Any) -> Any:
        assert function
        outputs = function(*inputs)
        if len(exercise.outputs) == 1:
            return np.asarray(outputs, np.float32)
        return tuple(np.asarray(output, np.float32) for output in outputs)

    model = build_model(make_settings(exercise.model, **changes))
    with ExitStack() as undo, np.errstate(all="ignore"):

        def patch(target: object, name: str, value: object) -> object:
            return undo.enter_context(mock.patch.object(target, name, value))

        if function and exercise.plug:
            model = exercise.plug(in_float32, model, patch) or model
        run = fit(data, model, **(dict(MODELS[exercise.model].defaults) | changes))
    return [epoch["loss"] for epoch in run.metrics["history"]], run.metrics["dev"]["all"]["em"]


def train_with(
    name: str,
    model: str,
    yours: dict[str, Function],
    data: Dataset,
    epochs: int,
    seed: int,
    scale: float = 1,
) -> tuple[list[float], float]:
    if name in EXERCISES and EXERCISES[name].plug:
        return train_library(EXERCISES[name], yours.get(name), data, epochs=epochs, seed=seed)
    return train_plain(model, yours, data, epochs, seed, scale)


def main(argv: Sequence[str]) -> int:
    parser = Parser("python -m lessons.train", __doc__, "python -m lessons.train cosine_backward")
    parser.add_argument("name", metavar="NAME", choices=NAMES, help=", ".join(NAMES))
    parser.add_argument("--data", metavar="SOURCE", default=SMALL_DATA, help="default: %(default)s")
    parser.add_argument(
        "--model", choices=memnet.MODELS, help=f"for {OWN_NETWORK} (default: pointer)"
    )
    parser.add_argument("--scale", type=float, default=1, help=f"of the cosine, for {OWN_NETWORK}")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    parser.add_argument("--epochs", type=int, default=3, help="default: 3")
    args = parser.parse_args(argv)
    name, whole = args.name, args.name == OWN_NETWORK
    if args.epochs < 1 or args.seed < 0:
        parser.error("--epochs must be at least 1, and --seed at least 0")
    if not 0 < args.scale < np.inf:
        parser.error("--scale must be a number above 0")
    if (args.model or args.scale != 1) and not whole:
        parser.error(f"--model and --scale are for {OWN_NETWORK}, not for {name}")

    spell_signs()
    [mark] = mark_apart(Job(own_files(), [name], secrets.randbelow(10**6)))
    if mark.status == BLANK:
        where = "" if whole else f"; it is in lessons/exercises/{MODULE_OF[name]}.py"
        raise UserError(f"{name} is not written yet{where}. {mark.message}".strip())
    print(describe(mark))
    if mark.status == ERROR:
        return 1
    answers, data = Answers(own_files()), load_data(args.data)
    yours = {part: answers.function(part) for part in (PARTS if whole else [name])}
    model = (args.model or "pointer") if whole else EXERCISES[name].model
    print(f"\nTraining {model} on {data.name}, twice.\n")
    runs = {"the course's": train_with(name, model, {}, data, args.epochs, args.seed, args.scale)}
    try:
        runs["yours"] = train_with(name, model, yours, data, args.epochs, args.seed, args.scale)
        if not np.isfinite(runs["yours"][0]).all():
            raise FloatingPointError("the loss is no longer a finite number")
    except Exception as error:
        print(f"Training with your function stopped:\n{their_traceback(error)}")
        return 1
    rows = [["loss in epoch", *map(str, range(1, args.epochs + 1)), "best dev EM"]]
    for label, (losses, em) in runs.items():
        rows.append([label, *(f"{loss:.4f}" for loss in losses), f"{em:.1f}"])
    show_table(rows)
    return 0


if __name__ == "__main__":
    sys.exit(run_command(main))
