"""Generated data sets, named as `toy-clinic` or, with settings, `toy-clinic:unseen=0.2,bias=1`."""

import dataclasses
from typing import Any

from minimemnet.corpus.generated import errands, puzzles
from minimemnet.corpus.generated.generator import Generator
from minimemnet.corpus.generated.worlds import WORLDS
from minimemnet.corpus.question import Dataset
from minimemnet.errors import UserError

_OTHERS = {errands.NAME: errands.Errands(), puzzles.NAME: puzzles.Puzzles()}
NAMES = (*WORLDS, *_OTHERS)


def is_generated(source: str) -> bool:
    return source.partition(":")[0] in NAMES


def generate(source: str) -> Dataset:
    name, _, changes = source.partition(":")
    world = WORLDS.get(name)
    recipe: Any = world.recipe if world else _OTHERS[name]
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
    return (Generator(world, recipe) if world else recipe).dataset(source)
