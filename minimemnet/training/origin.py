"""Record what a run was trained on, and keep those questions out of its test score."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from minimemnet.corpus.overlap import UsedQuestions, without
from minimemnet.corpus.question import Question, Split
from minimemnet.errors import UserError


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
    used: set[Question] = set().union(*(origin.used.among(split) for origin in origins))
    if include_trained:
        return replace(split, trained_on=len(used))
    rest = without(split, used)
    if used and not rest.questions:
        raise UserError(
            f"{split.name}: a run trained or chose its epoch on all of its {len(used):,} usable "
            "questions, so they give no test score; give other questions, or add "
            "--include-trained to score these on purpose"
        )
    return rest


def trained_on_label(count: int) -> str:
    """Return the warning that goes with every score that includes such questions."""
    return f"NOT A TEST SCORE: a run trained or chose its epoch on {count:,} of these questions"
