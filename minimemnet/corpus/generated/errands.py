"""Generate `toy-babi`, in which people move and take things, as in bAbI's tasks 1 and 2."""

import random
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from minimemnet.corpus.formats.babi import story_text, with_own_words
from minimemnet.corpus.question import Question

PEOPLE = "Oona", "Piet", "Ravi", "Suki"
ROOMS = "attic", "cellar", "porch", "shed", "studio", "yard"
THINGS = "kettle", "lamp", "rope"
MOVES, TAKES = ("ran", "walked", "hurried"), ("took", "found")


def questions(rng: random.Random, size: int) -> tuple[Question, ...]:
    drawn = islice(_questions(rng), size)
    return with_own_words([replace(question, id=str(n)) for n, question in enumerate(drawn, 1)])


def _questions(rng: random.Random) -> Iterator[Question]:
    """Ask where a person is, which one fact tells, and where a thing is, which takes two facts."""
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
