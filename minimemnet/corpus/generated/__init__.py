"""Generate a data set from a name such as `toy-clinic` or `toy-clinic:unseen=0.2,bias=1`."""

import dataclasses
import random
from typing import Any

from minimemnet.corpus.generated import errands, puzzles
from minimemnet.corpus.generated.generator import Generator
from minimemnet.corpus.generated.worlds import WORLDS
from minimemnet.corpus.question import Dataset, Split
from minimemnet.support.errors import UserError

_OTHERS = {"toy-babi": (errands.questions, 2000), "toy-puzzles": (puzzles.questions, 2200)}
NAMES = (*WORLDS, *_OTHERS)


@dataclasses.dataclass(frozen=True)
class _Size:
    """These are the settings of a set that has no `World`."""

    questions: int  # for training; dev and test have a quarter as many each
    seed: int = 0


def is_generated(source: str) -> bool:
    return source.partition(":")[0] in NAMES


def generate(source: str) -> Dataset:
    name, _, changes = source.partition(":")
    world = WORLDS.get(name)
    recipe: Any = world.recipe if world else _Size(_OTHERS[name][1])
    defaults = dataclasses.asdict(recipe)
    for change in filter(None, changes.split(",")):
        setting, _, value = (part.strip() for part in change.partition("="))
        if setting not in defaults:
            raise UserError(f"{name} has no setting {setting!r}; it has {', '.join(defaults)}")
        kind = type(defaults[setting])
        try:
            recipe = dataclasses.replace(recipe, **{setting: kind(value)})
        except ValueError:
            expected = "a whole number" if kind is int else "a number"
            raise UserError(f"{name}: {setting} must be {expected}, not {value!r}") from None
    return Generator(world, recipe).dataset(source) if world else _draw(name, recipe, source)


def _draw(name: str, size: _Size, source: str) -> Dataset:
    if not 8 <= size.questions <= 100_000:
        raise UserError(f"{name}: questions must be from 8 to 100,000, not {size.questions}")
    splits = {}
    for part, share in {"train": 1, "dev": 4, "test": 4}.items():
        questions = _OTHERS[name][0](random.Random(f"{size.seed} {part}"), size.questions // share)
        splits[part] = Split(f"{source} {part} (generated)", questions, generated=True)
    return Dataset.of(f"{source} (generated)", splits)
