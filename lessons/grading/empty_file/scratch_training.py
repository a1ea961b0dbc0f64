"""Compare the weights that a learner's `trained` returns with those that the page specifies."""

import copy
from collections.abc import Mapping

import numpy as np

from lessons.grading.empty_file.scratch_gradients import FORM, entries
from lessons.grading.empty_file.scratch_questions import Tables, reread
from lessons.grading.empty_file.scratch_schedules import MISTAKES, TOLERANCE, Schedule, is_near
from lessons.grading.running.attempts import run
from lessons.grading.running.exercise import Fault, Function
from lessons.memnet import Array

ON_ADAM = (
    'Compare your step with the equations under "Training" in lessons/scratch.md. Start from the '
    "given weights, with m, v and t at zero in every call. Take the batches as they are given, "
    f"without shuffling. {reread(1, 'Adam')}"
)
ON_OTHER_SCORES = (
    "If your own scores differ from these, look at how you answer, and see that m, v and t last "
    "from one epoch to the next."
)
KEEP_THE_BEST = reread(2, "Keep the best epoch")


def check_schedule(function: Function, schedule: Schedule) -> None:
    """Call the learner's `trained` on one schedule, and raise a `Fault` if a weight is wrong."""
    inputs = schedule.model, schedule.epochs, schedule.dev, schedule.start
    returned = run(function, copy.deepcopy(inputs))
    places, yours = _flatten(returned, schedule.start)
    start = _flatten(schedule.start, schedule.start)[1]
    history = [_flatten(weights, schedule.start)[1] for weights in schedule.history()]
    right = history[schedule.best]
    is_wrong = ~(abs(yours - right) <= TOLERANCE)
    if not is_wrong.any():
        return

    if is_near(yours, start):
        raise Fault("it returned the weights that it was given.", _on_no_change(schedule))
    for epoch, weights in enumerate(history):
        if is_near(yours, weights):
            message = (
                f"it returned the weights of epoch {epoch + 1}, and should return those of epoch "
                f"{schedule.best + 1}. After each epoch, the number of right answers on dev is "
                f"{', '.join(map(str, schedule.scores))}."
            )
            hint = _on_wrong_epoch(schedule, epoch)
            raise Fault(message, f"{hint} {ON_OTHER_SCORES} {KEEP_THE_BEST}")

    i = int(is_wrong.argmax())
    message = (
        f"{places[i]} went from {start[i]:.6f} to {yours[i]:.6f}, and should go to {right[i]:.6f} "
        f"({is_wrong.sum()} of {len(right)} numbers differ)."
    )
    raise Fault(message, _on_wrong_steps(schedule, yours, start, right))


def _flatten(returned: object, start: Tables) -> tuple[list[str], Array]:
    """Return the name and the value of every number. What is left out keeps its first value."""
    if not isinstance(returned, Mapping):
        message = f"it returned {returned!r:.60}, and should return a dictionary."
        raise Fault(message, f"Return the weights, in the form in which they were given. {FORM}")
    if not returned.keys() & start.keys():
        message = f"it returned the keys {list(returned)!r:.60}, and should return {list(start)}."
        raise Fault(message, FORM)
    places: list[str] = []
    values: list[float] = []
    for name, table in start.items():
        for place, _, value, _ in entries(name, returned.get(name, {}), table, are_weights=True):
            places += [f"{place}[{k}]" for k in range(value.size)] if value.ndim else [place]
            values += value.ravel().tolist()
    return places, np.array(values)


def _on_no_change(schedule: Schedule) -> str:
    if not any(schedule.scores):
        return (
            "Every epoch scores 0 on dev here, so the first one is the best. The given weights are "
            f"not an epoch. Start your best score below 0. {KEEP_THE_BEST}"
        )
    return (
        "Return the weights after training, keyed by text. An entry that you leave out counts as "
        f"unchanged. The given weights are not an epoch, so do not score them. {FORM}"
    )


def _on_wrong_epoch(schedule: Schedule, epoch: int) -> str:
    """Name the rule that would choose this epoch, which counts from 0."""
    scores = schedule.scores
    if scores[epoch] == max(scores):
        return "Of epochs with the same score, keep the earliest. Compare with >, and not with >=."
    if scores[epoch] == min(scores):
        return "That is the worst epoch. Replace the kept weights when an epoch scores higher."
    if epoch == len(scores) - 1:
        return (
            "That is the last epoch. Keep a copy of the best weights, since later steps may change "
            "the arrays in place. Compare each score with the best so far."
        )
    rule = "the best window's owner" if schedule.model == "pointer" else "the largest z"
    return (
        "Train for every epoch, even after the score falls, and compare each score with the best "
        f"so far. The score counts right answers on dev, and is no loss. Answer with {rule}."
    )


def _on_wrong_steps(schedule: Schedule, yours: Array, start: Array, right: Array) -> str:
    """Train again with each usual mistake, and name the one that gives the learner's weights."""
    if not np.isfinite(yours).all():
        return (
            "A weight that has had no gradient has v = 0, so add 1e-8 to the root before you "
            f"divide. Count t from 1, since 1 - 0.9⁰ is 0. {reread(1, 'Adam')}"
        )
    for mistake, hint in MISTAKES.items():
        for weights in schedule.history(mistake):
            if is_near(yours, _flatten(weights, schedule.start)[1]):
                return f"Those are the weights that one gets if {hint} {reread(1, 'Adam')}"
    return f"{_on_step_size(yours - start, right - start)} {ON_ADAM}".strip()


def _on_step_size(yours: Array, right: Array) -> str:
    """Return a hint if every weight has moved by the same multiple of the right distance."""
    factor = (yours @ right) / (right @ right)
    if not is_near(yours / max(1, abs(factor)), factor * right / max(1, abs(factor))):
        return ""
    if factor < 0:
        return "Every weight has moved the wrong way. Subtract the step."
    return f"Each step is {factor:.3g} times what it should be. The learning rate is 0.005."
