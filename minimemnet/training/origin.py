"""Record what a run was trained on, and keep those questions out of its test score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from minimemnet.corpus.overlap import UsedQuestions, without
from minimemnet.corpus.question import Question, Split
from minimemnet.support.errors import UserError


@dataclass(frozen=True)
class Origin:
    """An origin records what a run was trained on."""

    name: str
    generated: bool
    fingerprint: str
    answers: frozenset[str]  # the training answers, which are the "seen" ones
    entities: frozenset[str]  # every entity of a training passage
    used: UsedQuestions = field(default_factory=UsedQuestions)  # the questions of train and dev


def held_out(split: Split, origins: Sequence[Origin], include_trained: bool = False) -> Split:
    """Return the split without the questions that a run trained on or chose its epoch on.

    With `include_trained` they stay, and the split says how many they are. A split that is the
    train or dev part of a data set stays whole too, because whoever names it knows what it is.
    """
    if split.part:
        return split
    found = [origin.used.among(split) for origin in origins]
    used: set[Question] = set().union(*filter(None, found))
    split = replace(split, is_unchecked=None in found)
    if include_trained:
        return replace(split, trained_on=len(used))
    rest = without(split, used)
    if used and not rest.questions:
        raise UserError(
            f"{split.name}: for training or as dev, a run used the text of all its "
            f"{len(used):,} usable questions, so they give no test score; "
            "give other questions, or add --include-trained to score these on purpose"
        )
    return rest


def caveats(split: Split) -> dict[str, Any]:
    """Return the keys that go with every score of a split that `held_out` has returned."""
    keys = {
        "left_out": 0 if split.part else split.left_out,
        "trained_on": split.trained_on,
        "unchecked": split.is_unchecked,
    }
    return {key: value for key, value in keys.items() if value}


def warnings_of(scores: Mapping[str, Any]) -> list[str]:
    """Return the lines that must be shown beside scores which have these keys."""
    lines = [scores["oracle"]] if "oracle" in scores else []
    if "trained_on" in scores:
        count = f"{scores['trained_on']:,} of these questions"
        lines.append(f"NOT A TEST SCORE: for training or as dev, a run used {count}")
    if "unchecked" in scores:
        lines.append(
            "UNCHECKED: a run from 0.1.0 cannot tell whether it trained on these questions"
        )
    return lines
