"""Make more training questions by blanking entities in the training passages."""

from collections.abc import Sequence
from itertools import pairwise

from minimemnet.corpus.question import Question, Text
from minimemnet.corpus.text import blank
from minimemnet.support.seeding import rng_for

LONGEST = 2000  # tokens of a passage that are used, since each new question copies them


class Blanked(Question):
    """Such a question was made here. It may be unlike the real ones, so the model is told."""


def blanked_questions(questions: Sequence[Question], most: int) -> list[Blanked]:
    """Make at most `most` new questions.

    A sentence from a passage's second half becomes the query, and the sentences before it become
    the passage. The same is done again with the sentences in reverse order.
    """
    if most <= 0:
        return []
    # Passages can overlap. Each gap is used once in each direction, with its longest passage.
    gaps: dict[tuple[int, tuple[str, ...], int], list[Text]] = {}
    for passage in dict.fromkeys(question.passage for question in questions):
        in_order = _split(passage)
        for direction in (1, -1):
            sentences, named = in_order[::direction], set[str]()
            for s, sentence in enumerate(sentences):
                names = sentence.mention_names()
                for place, name in zip(sentence.mentions, names, strict=True):
                    gap = direction, sentence.tokens, place
                    if name in named and s >= max(len(sentences) // 2, len(gaps.get(gap, ()))):
                        gaps[gap] = sentences[: s + 1]
                named.update(names)

    found, made = list(gaps.items()), []
    for i in sorted(rng_for("blanking").permutation(len(found))[:most]):
        (_, tokens, place), (*before, asked) = found[i]
        query, answer = blank(asked, place), tokens[place]
        made.append(Blanked(f"blanked {i}", _join(before), query, (answer,), answer.lower()))
    return made


def _split(text: Text) -> list[Text]:
    mentions = [mention for mention in text.mentions if mention < LONGEST]
    return [
        Text(
            text.tokens[start:end],
            (end - start,),
            tuple(mention - start for mention in mentions if start <= mention < end),
        )
        for start, end in pairwise((0, *text.sentence_ends))
        if end <= LONGEST
    ]


def _join(sentences: list[Text]) -> Text:
    tokens: list[str] = []
    ends, mentions = [], []
    for sentence in sentences:
        mentions += [len(tokens) + mention for mention in sentence.mentions]
        tokens += sentence.tokens
        ends.append(len(tokens))
    return Text(tuple(tokens), tuple(ends), tuple(mentions))
