"""`toy-babi`: people walk between rooms and take things, in the manner of bAbI's tasks 1 and 2."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from minimemnet.corpus.formats.babi import story_text, with_own_words
from minimemnet.corpus.question import Dataset, Question, Split
from minimemnet.errors import UserError

NAME = "toy-babi"
PEOPLE = "Oona", "Piet", "Ravi", "Suki"
ROOMS = "attic", "cellar", "porch", "shed", "studio", "yard"
THINGS = "kettle", "lamp", "rope"
MOVES, TAKES = ("ran", "walked", "hurried"), ("took", "found")


@dataclass(frozen=True)
class Errands:
    questions: int = 2000  # for training; dev and test have a quarter as many each
    seed: int = 0

    def dataset(self, source: str) -> Dataset:
        if not 8 <= self.questions <= 100_000:
            raise UserError(f"{NAME}: questions must be from 8 to 100,000, not {self.questions}")
        sizes = {"train": self.questions, "dev": self.questions // 4, "test": self.questions // 4}
        splits = {}
        for part, size in sizes.items():
            drawn = islice(_questions(random.Random(f"{self.seed} {part}")), size)
            questions = with_own_words([replace(q, id=str(n)) for n, q in enumerate(drawn, 1)])
            splits[part] = Split(f"{source} {part} (generated)", questions, generated=True)
        return Dataset(f"{source} (generated)", **splits)


def _questions(rng: random.Random) -> Iterator[Question]:
    """Two for each story: where a person is, which one fact tells, and a thing, which takes two."""
    while True:
        story: list[str] = []
        rooms: dict[str, tuple[str, int]] = {}  # each person's room, and the sentence that says so
        holders: dict[str, tuple[str, int]] = {}  # the same for who has each thing
        for place in range(rng.randint(6, 12)):
            person, free = rng.choice(PEOPLE), [thing for thing in THINGS if thing not in holders]
            if free and rng.random() < 0.3:
                holders[thing := rng.choice(free)] = person, place
                story.append(f"{person} {rng.choice(TAKES)} the {thing}.")
            else:
                rooms[person] = rng.choice(ROOMS), place
                story.append(f"{person} {rng.choice(MOVES)} to the {rooms[person][0]}.")
        if things := [thing for thing, (holder, _) in holders.items() if holder in rooms]:
            person, thing = rng.choice(list(rooms)), rng.choice(things)
            holder, taking = holders[thing]
            yield _question(story, "1", person, *rooms[person])
            yield _question(story, "2", f"the {thing}", rooms[holder][0], taking, rooms[holder][1])


def _question(story: list[str], task: str, sought: str, room: str, *support: int) -> Question:
    texts = story_text(story), story_text([f"Where is {sought}?"])
    return Question("", *texts, (room,), room, any_word=True, task=task, support=support)
