"""More training questions, made by blanking entities in the training passages."""

from bisect import bisect_right
from collections.abc import Sequence

from minimemnet.data.question import Question, Text
from minimemnet.data.text import blank
from minimemnet.seeding import rng_for


def blanked_questions(questions: Sequence[Question], most: int) -> list[Question]:
    """At most `most`. A sentence from a passage's second half is asked about those before it."""
    # Passages can overlap. A gap is asked once, from the passage with most sentences before it.
    gaps: dict[tuple[tuple[str, ...], int], tuple[Text, int]] = {}
    for passage in dict.fromkeys(question.passage for question in questions if most > 0):
        ends, sentences = passage.sentence_ends, passage.sentences()
        first_sentence: dict[str, int] = {}
        for mention, name in zip(passage.mentions, passage.mention_names(), strict=True):
            s = bisect_right(ends, mention)
            if first_sentence.setdefault(name, s) < s and s >= len(ends) // 2:
                gap = sentences[s], mention - ends[s - 1]
                if gap not in gaps or gaps[gap][1] < s:
                    gaps[gap] = passage, s

    found, made = list(gaps.items()), []
    for i in sorted(rng_for("blanking").permutation(len(found))[:most]):
        (tokens, place), (passage, s) = found[i]
        before, query = _sentences(passage, 0, s), blank(_sentences(passage, s, s + 1), place)
        answer = tokens[place]
        made.append(Question(f"blanked {i}", before, query, (answer,), answer.lower()))
    return made


def _sentences(text: Text, first: int, last: int) -> Text:
    """The text's sentences from `first` up to but not including `last`."""
    bounds = (0, *text.sentence_ends)
    start, end = bounds[first], bounds[last]
    return Text(
        text.tokens[start:end],
        tuple(bound - start for bound in text.sentence_ends[first:last]),
        tuple(mention - start for mention in text.mentions if start <= mention < end),
    )
