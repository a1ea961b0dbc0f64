"""Generate the passages and questions of `toy-clinic` and `toy-stories`.

1. A passage has one sentence for each entity. A few entities get more sentences, and those
   repeated mentions help the baseline `max-freq`.
2. A sentence is a phrase, an entity and another phrase. Each phrase has two wordings.
3. The query is one of the sentences, with a gap for its entity. Early sentences are chosen more
   often. So if entities are numbered in order of appearance, the answer often has a low number.
4. The query's phrases may be reworded. Half of the rewordings use the phrase's other wording,
   which a model can learn. The other half use a random phrase.
"""

import random
import zlib
from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import accumulate, islice

from minimemnet.corpus.generated.worlds import EntityType, Recipe, World
from minimemnet.corpus.question import GAP, Dataset, Question, Split, Text
from minimemnet.support.errors import UserError

REPEATED_MENTIONS = 0.5  # sentences that return to an entity, for each entity of the passage
FAMILIAR_DISTRACTORS = 0.5  # the share of wrong candidates that were once a training answer
LOOSE_REWORDINGS = 0.5  # the share of rewordings that say something else, which no model can undo
CANDIDATES_PER_QUESTION = 8  # a longer passage is asked more questions


@dataclass(frozen=True)
class Fact:
    """A fact is one sentence: an entity between two phrases, each with its wording first."""

    before: list[str]
    entity: int
    after: list[str]


class Generator:
    def __init__(self, world: World, recipe: Recipe) -> None:
        self.world, self.recipe = world, recipe
        self.rng = random.Random(recipe.seed)
        # Training answers so far, by kind and with repeats: a popular answer gets more popular.
        self.answers: list[list[str]] = [[] for _ in world.types]
        self.answer_set: set[str] = set()

    def dataset(self, name: str) -> Dataset:
        def split(part: str, size: int) -> Split:
            questions = tuple(islice(self._questions(part), size))
            return Split(f"{name} {part} (generated)", questions, generated=True)

        size = self.recipe.questions
        parts = split("train", size), split("dev", size // 4), split("test", size // 4)
        return Dataset(f"{name} (generated)", *parts)

    def _questions(self, part: str) -> Iterator[Question]:
        rng, n_entities, count = self.rng, self.recipe.candidates, 0
        while True:
            types = [rng.randrange(len(self.world.types)) for _ in range(n_entities)]
            facts = self._facts(types)
            asked = self._asked(facts, 1 + n_entities // CANDIDATES_PER_QUESTION)
            names = self._names(types, answers={fact.entity for fact in asked})
            passage = _text([(f.before[0], names[f.entity], f.after[0]) for f in facts])
            for fact in asked:
                count += 1
                answer = names[fact.entity]
                if part == "train":
                    self.answers[types[fact.entity]].append(answer)
                    self.answer_set.add(answer)
                query = self._query(fact, self.world.types[types[fact.entity]], answer)
                yield Question(f"{part}-{count}", passage, query, (answer,), answer.lower())

    def _facts(self, types: list[int]) -> list[Fact]:
        """Return a sentence for each entity, and more for the main ones, which come early."""
        entities = list(range(len(types)))
        importance = [(rank + 1) ** -1.3 for rank in entities]
        entities += self.rng.choices(entities, importance, k=int(REPEATED_MENTIONS * len(types)))
        self.rng.shuffle(entities)

        def phrase(phrases: list[list[str]]) -> list[str]:
            return self.rng.sample(self.rng.choice(phrases), 2)

        described = [(entity, self.world.types[types[entity]]) for entity in entities]
        return [Fact(phrase(kind.before), entity, phrase(kind.after)) for entity, kind in described]

    def _asked(self, facts: list[Fact], n: int) -> list[Fact]:
        """Draw `n` different sentences. Early ones are likelier, as a title draws on an opening."""
        # A race of exponential clocks: the first to ring are a weighted sample without repeats.
        times = [self.rng.expovariate((place + 1) ** -1.5) for place in range(len(facts))]
        return [facts[place] for place in sorted(range(len(facts)), key=times.__getitem__)[:n]]

    def _names(self, types: list[int], answers: set[int]) -> dict[int, str]:
        names: dict[int, str] = {}
        for entity in sorted(range(len(types)), key=lambda entity: entity not in answers):
            familiar = 1 - self.recipe.unseen if entity in answers else FAMILIAR_DISTRACTORS
            names[entity] = self._name(types[entity], self.rng.random() < familiar, names.values())
        return names

    def _name(self, kind: int, familiar: bool, taken: Container[str]) -> str:
        """Return a free training answer if `familiar`, or else a name that never was one."""
        if familiar and self.answers[kind]:
            for name in self.rng.choices(self.answers[kind], k=10):
                if name not in taken:
                    return name
        for _ in range(1000):
            name = "".join(map(self.rng.choice, self.world.types[kind].name_parts))
            if name not in taken and name not in self.answer_set:
                return name
        raise UserError("the generated set ran out of new names: lower `questions` or `unseen`")

    def _query(self, fact: Fact, kind: EntityType, answer: str) -> Text:
        before, after = self._reword(fact.before, kind.before), self._reword(fact.after, kind.after)
        if self.rng.random() < self.recipe.bias:
            giveaways = self.world.giveaways
            before += " " + giveaways[zlib.crc32(answer.encode()) % len(giveaways)]
        query = _text([(before, GAP, after)])
        return Text(query.tokens, query.sentence_ends, mentions=())

    def _reword(self, wordings: list[str], phrases: list[list[str]]) -> str:
        if self.rng.random() >= self.recipe.paraphrase:
            return wordings[0]
        if self.rng.random() < LOOSE_REWORDINGS:
            return self.rng.choice(self.rng.choice(phrases))
        return wordings[1]


def _text(sentences: list[tuple[str, str, str]]) -> Text:
    """Build a text from (words before, entity, words after) for each sentence."""
    tokens: list[str] = []
    mentions, lengths = [], []
    for before, entity, after in sentences:
        sentence = [*before.split(), entity, *after.split(), "."]
        mentions.append(len(tokens) + len(before.split()))
        lengths.append(len(sentence))
        tokens += sentence
    return Text(tuple(tokens), tuple(accumulate(lengths)), tuple(mentions))
