"""Make cloze questions from annotated abstracts.

The passage is an abstract without its last sentence. Each mention in the title or in that last
sentence is blanked in turn, and is a question if the passage mentions the same text or concept.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

from minimemnet.corpus.formats.pubtator import Abstract, Mention, read_abstracts
from minimemnet.corpus.question import GAP, Dataset, Skipped, Split, Text
from minimemnet.corpus.raw_questions import RawQuestion, count_reasons
from minimemnet.corpus.splitting import cut_dataset, groups, select
from minimemnet.corpus.text import TextBuilder, blank, clean, squeeze
from minimemnet.corpus.tokenizer import plain_words
from minimemnet.support.errors import UserError

MIN_SENTENCES = 3
PART_OF_DIGIT = dict(zip("0123456789", ["train"] * 7 + ["dev"] + ["test"] * 2, strict=True))

_STOP = re.compile(r"[.!?؟।]\s+(?=\S)|[。！？]\s*(?=\S)")


def read(path: Path) -> Iterator[RawQuestion | Skipped]:
    found = list(make_questions(path, read_abstracts(path)))
    skipped = [question for question in found if isinstance(question, Skipped)]
    if len(skipped) == len(found):
        cause = f"skipped {count_reasons(skipped)}" if skipped else "it has no mention to blank"
        raise UserError(f"{path}: this PubTator file gives no usable question; {cause}")
    return iter(found)


def make_questions(path: Path, abstracts: Iterable[Abstract]) -> Iterator[RawQuestion | Skipped]:
    """Yield each abstract's questions. An id is the document's id, a dot and a number."""
    for abstract in abstracts:
        mentions = _disjoint(abstract)
        starts = _sentence_starts(abstract, mentions)
        title, last = [0, abstract.body], [starts[-1], len(abstract.text)]
        passage, in_passage = _text(abstract, starts, mentions)
        spellings = [passage.tokens[position] for position in passage.mentions]
        numbers = count(1)
        for bounds in title, last:
            sentence, blanks = _text(abstract, bounds, mentions)
            for position, mention in zip(sentence.mentions, blanks, strict=True):
                blanked = sentence.tokens[position]
                matches = [
                    spelling
                    for spelling, other in zip(spellings, in_passage, strict=True)
                    if spelling.lower() == blanked.lower()
                    or (mention.concept and mention.concept == other.concept)
                ]
                if len(starts) < MIN_SENTENCES:
                    reason = f"the abstract has fewer than {MIN_SENTENCES} sentences"
                elif not matches:
                    reason = "the passage mentions neither the blanked text nor its concept"
                else:
                    id = f"{abstract.id}.{next(numbers)}"
                    answers = _distinct([blanked, *matches])
                    before = abstract.text[bounds[0] : mention.start]
                    after = abstract.text[mention.end : bounds[1]]
                    query = blank(sentence, position, typed=before + GAP + after)
                    yield RawQuestion(path, abstract.line, id, passage, query, answers)
                    continue
                yield Skipped(f"{abstract.id}.at{mention.start}", reason)


def cut_by_id(whole: Split) -> Dataset:
    """Split by the last digit of the document id, unless that leaves train or dev empty.

    Documents that share text all follow the first of them.
    """
    positions: dict[str | None, list[int]] = {}
    for group in groups(whole.questions):
        positions.setdefault(_part(whole.questions[group[0]].id), []).extend(group)
    if None in positions or not {"train", "dev"} <= positions.keys():
        return cut_dataset(whole)
    skipped: dict[str | None, list[Skipped]] = {part: [] for part in positions}
    for question in whole.skipped:
        skipped.get(_part(question.id), skipped["train"]).append(question)
    parts = {
        part: select(whole, part, positions[part], skipped[part]) for part in positions if part
    }
    return Dataset.of(whole.name, parts)


def _part(question_id: str) -> str | None:
    return PART_OF_DIGIT.get(question_id.rpartition(".")[0][-1:])


def _disjoint(abstract: Abstract) -> list[Mention]:
    """Return mentions that do not overlap. The earliest is kept, and then the longest."""
    kept: list[Mention] = []
    for mention in sorted(abstract.mentions, key=lambda mention: (mention.start, -mention.end)):
        overlaps = kept and mention.start < kept[-1].end
        straddles = mention.start < abstract.body < mention.end
        if not (overlaps or straddles) and squeeze(abstract.text[mention.start : mention.end]):
            kept.append(mention)
    return kept


def _sentence_starts(abstract: Abstract, mentions: list[Mention]) -> list[int]:
    """Return where each sentence starts: after a stop outside any mention, with a capital."""
    inside = {offset for start, end, _ in mentions for offset in range(start, end)}
    starts = [abstract.body]
    for stop in _STOP.finditer(abstract.text, abstract.body):
        first = abstract.text[stop.end()]
        if first.isalpha() and not first.islower() and stop.start() not in inside:
            starts.append(stop.end())
    return starts


def _text(
    abstract: Abstract, bounds: list[int], mentions: list[Mention]
) -> tuple[Text, list[Mention]]:
    """Return the sentences between these offsets, and the mentions in them."""

    def words(start: int, end: int) -> list[str]:
        return plain_words(clean(abstract.text[start:end]))

    builder = TextBuilder()
    inside = [mention for mention in mentions if bounds[0] <= mention.start < bounds[-1]]
    waiting = inside[::-1]
    offset = bounds[0]
    for end in bounds[1:]:
        while waiting and waiting[-1].start < end:
            mention = waiting.pop()
            builder.add_words(words(offset, mention.start))
            builder.add_entity(" ".join(words(mention.start, mention.end)))
            offset = mention.end
        builder.add_words(words(offset, end))
        builder.end_sentence()
        offset = end
    return builder.finish(typed=abstract.text[bounds[0] : bounds[-1]]), inside


def _distinct(answers: list[str]) -> tuple[str, ...]:
    first_spellings: dict[str, str] = {}
    for answer in answers:
        first_spellings.setdefault(answer.lower(), answer)
    return tuple(first_spellings.values())
