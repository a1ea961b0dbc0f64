"""Keep a question that a model is trained or tuned on out of its test score.

Two questions are the same if they have the same passage and query. Their ids, their candidates,
their case and their spacing play no part, so a question is recognised in any format.
"""

import hashlib
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

from minimemnet.console import progress
from minimemnet.corpus.formats.babi import with_own_words
from minimemnet.corpus.question import Dataset, Question, Split, Text
from minimemnet.corpus.splitting import cut_dev
from minimemnet.corpus.tasks import hold_out
from minimemnet.errors import UserError


class UsedQuestions:
    """This keeps a digest of each question that a run trained on or chose its epoch on."""

    def __init__(self, splits: Sequence[Split] = (), saved_digests: Iterable[int] = ()) -> None:
        self._splits, self._saved_digests = splits, saved_digests

    @cached_property
    def digests(self) -> frozenset[int]:
        questions = [question for split in self._splits for question in split.all_questions]
        digests = map(digest, progress(questions, "recording the questions"))
        return frozenset(digests).union(self._saved_digests)

    def among(self, split: Split) -> set[Question]:
        """Return those questions of a split that the run has used."""
        return {question for question in split.all_questions if digest(question) in self.digests}


def digest(question: Question) -> int:
    """Return 64 bits that stand for the question's passage and query."""
    text = _passage_letters(question.passage) + "\0" + _letters(question.query)
    if not question.passage.sentence_ends:  # An unreadable record has no text to tell it by.
        text += question.id
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little")


def separate(name: str, train: Split, dev: Split | None, test: Split | None) -> Dataset:
    """Return a data set whose splits share no question.

    A test question is removed from dev and train, and a dev question from train. If no dev split
    is given, or it is only a copy of another split, one is cut from train.
    """
    as_read = train, dev
    if test is not None:
        train = without(train, _shared(train, test))
        dev = dev and without(dev, _shared(dev, test))
    if not train.questions:
        raise UserError(
            f"{train.name}: every training question is also a test question, so none is left to "
            "train on; give other test questions, or give --data one file to split"
        )
    also_in_dev = _shared(train, dev) if dev else set()
    if dev is None or not dev.questions or also_in_dev >= set(train.questions):
        left_out_of_train = train.left_out
        left_out_of_dev = len(dev.all_questions) + dev.left_out if dev else 0
        try:
            train, dev = cut_off_dev(train)
        except UserError as error:
            copy = f"{dev.name} only repeats questions of train or test; " if dev else ""
            raise UserError(f"{copy}{error}") from None
        train = replace(train, left_out=left_out_of_train)
        dev = replace(dev, left_out=left_out_of_dev)
        also_in_dev = _shared(train, dev)
    train = without(train, also_in_dev)
    train, dev = replace(train, part="train"), replace(dev, part="dev")
    return Dataset(name, train, dev, test, as_read if train.left_out or dev.left_out else None)


def separated(data: Dataset) -> Dataset:
    """Remove the questions that the splits of an existing data set share, as `separate` does."""
    result = separate(data.name, data.train, data.dev, data.test)
    return replace(result, as_read=data.as_read or result.as_read)


def cut_off_dev(whole: Split) -> tuple[Split, Split]:
    """Return train and dev from a training file, which is cut by stories or by groups."""
    return hold_out(whole, "dev") if whole.questions[0].any_word else cut_dev(whole)


def without(split: Split, unwanted: Container[Question]) -> Split:
    """Return the split without these questions, which are counted in its `left_out`."""
    questions = tuple(question for question in split.questions if question not in unwanted)
    skipped = tuple(skip for skip in split.skipped if skip.question not in unwanted)
    count = len(split.questions) + len(split.skipped) - len(questions) - len(skipped)
    if not count:
        return split
    if questions and questions[0].any_word:
        questions = with_own_words(questions)
    return replace(split, questions=questions, skipped=skipped, left_out=split.left_out + count)


def _shared(split: Split, other: Split) -> set[Question]:
    """Return the questions of `split` that `other` has too."""
    # Comparing the short queries first saves a digest of nearly every passage.
    queries = {_letters(question.query) for question in other.all_questions}
    alike = [question for question in split.all_questions if _letters(question.query) in queries]
    digests = set(map(digest, other.all_questions)) if alike else set()
    return {question for question in alike if digest(question) in digests}


def _letters(text: Text) -> str:
    return "".join(map("".join, text.pieces())).replace(" ", "").lower()


_passage_letters = lru_cache(maxsize=1)(_letters)  # The questions on one passage come together.
