"""Train a network twice from the same start: with the course's function, and with yours."""

import secrets
import sys
from collections.abc import Sequence
from functools import partial

import numpy as np

from lessons import memnet
from lessons.grading.catalog import EXERCISES, MODULE_OF, OWN_NETWORK
from lessons.grading.classes.submissions import own_files
from lessons.grading.running.answers import Answers
from lessons.grading.running.attempts import their_traceback
from lessons.grading.running.isolation import Job, mark_apart
from lessons.grading.running.marking import BLANK, ERROR
from lessons.grading.running.own_network import PARTS, learn, through_a_file
from lessons.grading.running.report import describe
from lessons.kit.display import show_table
from lessons.kit.plain import records
from lessons.kit.substitution import LATER_MODELS, Yours, papers_model, plain_network
from lessons.kit.terminal import spell_signs
from minimemnet import Dataset, UserError, load_data
from minimemnet.support.console import Parser, run_command

# The data is small, so that a function with loops is fast enough.
CLOZE, STORIES = "toy-clinic:questions=1000,candidates=12", "toy-babi:questions=2000"
# Some functions have no model: lessons 7 and 13 run theirs themselves, and GPT-2 is not trained.
NAMES = [*(name for name, exercise in EXERCISES.items() if exercise.model), OWN_NETWORK]


def train_with(
    model: str, yours: Yours, data: Dataset, epochs: int, seed: int, scale: float = 1
) -> tuple[list[float], float]:
    """Train a plain model that has `yours` in it. Return each epoch's loss and the best dev EM."""
    rng = np.random.default_rng(seed)
    if model in LATER_MODELS:
        progress = learn(memnet.train, LATER_MODELS[model](yours, data, rng), epochs, rng)
    else:
        functions = plain_network(yours, model)
        problem = papers_model(functions, model, data, rng, scale)
        progress = learn(functions["train"], problem, epochs, rng)
    return progress.losses, max(progress.scores[1:])


def check_with(yours: Yours, data: Dataset) -> float:
    """Return the pointer's gradient error on one question, as `memnet.py` finds it with `yours`."""
    question = through_a_file(memnet.read_questions, data.train)[0]
    model = partial(memnet.network, head=memnet.pointer)
    return plain_network(yours, "pointer")["check_model"]("pointer", model, question)


def main(argv: Sequence[str]) -> int:
    parser = Parser("python -m lessons.train", __doc__, "python -m lessons.train cosine_backward")
    parser.add_argument("name", metavar="NAME", choices=NAMES, help=", ".join(NAMES))
    parser.add_argument(
        "--data", metavar="SOURCE", help=f"default: {CLOZE}; for lesson 10, {STORIES}"
    )
    parser.add_argument(
        "--model", choices=list(memnet.MODELS), help=f"for {OWN_NETWORK} (default: pointer)"
    )
    parser.add_argument(
        "--scale", type=float, default=1, help=f"multiplies the cosine in {OWN_NETWORK}"
    )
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

    model = (args.model or "pointer") if whole else EXERCISES[name].model
    data = load_data(args.data or (STORIES if model == "three hops" else CLOZE))
    if model != "three hops":
        records(data.train.questions)  # this refuses questions that are not cloze questions
    answers = Answers(own_files())
    yours = {part: answers.function(part) for part in (PARTS if whole else [name])}
    about = "lesson 11's generated pairs" if model == "block" else data.name
    print(f"\nTraining {model} on {about}, twice.\n")
    runs = {"the course's": train_with(model, {}, data, args.epochs, args.seed, args.scale)}
    try:
        if name == "gradient_error":
            ours, found = check_with({}, data), check_with(yours, data)
            print(f"The course's check finds the error {ours:.0e}, and yours {found:.0e}.\n")
        runs["yours"] = train_with(model, yours, data, args.epochs, args.seed, args.scale)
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
