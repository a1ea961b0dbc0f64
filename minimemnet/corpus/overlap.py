"""Keep a question that a model is trained or tuned on out of its test score.

Two questions are the same if they have the same passage and query. Their ids, their candidates,
their case and their spacing play no part, so a question is recognised in any format.

A question also gives another away if its text has the other's query, with the gap filled, directly
after the same two sentences. That happens if overlapping passages are split at random.
"""

import hashlib
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

from minimemnet.corpus.formats.babi import with_own_words
from minimemnet.corpus.question import GAP, Dataset, Question, Split, Text
from minimemnet.corpus.splitting import LONG_SENTENCE, cut_dev
from minimemnet.corpus.tasks import hold_out
from minimemnet.support.console import progress
from minimemnet.support.errors import UserError

Stretch = tuple[str, str, str]  # the letters of three sentences in a row


class UsedQuestions:
    """This keeps digests of the questions that a run trained on or chose its epoch on.

    Each question has one, and so has each stretch of three sentences in them.
    """

    def __init__(self, splits: Sequence[Split] = (), saved_digests: Iterable[int] = ()) -> None:
        self._splits, self._saved_digests = splits, saved_digests

    @cached_property
    def digests(self) -> frozenset[int]:
        questions = [question for split in self._splits for question in split.all_questions]
        digests = set(self._saved_digests)
        stretches: set[Stretch] = set()
        for question in progress(questions, "recording the questions"):
            digests.add(digest(question))
            stretches.update(_stretches(_filled_sentences(question)))
        return frozenset(digests.union(map(_digest_of_stretch, stretches)))

    def among(self, split: Split) -> set[Question] | None:
        """Return those questions of a split that the run has used, or None if it cannot tell."""
        return {
            question
            for question in split.all_questions
            if digest(question) in self.digests
            or ((own := _stretch_with_answer(question)) and _digest_of_stretch(own) in self.digests)
        }


def digest(question: Question) -> int:
    """Return 64 bits that stand for the question's passage and query."""
    text = _passage_letters(question.passage) + "\0" + _letters(question.query)
    if not question.passage.sentence_ends:  # An unreadable record has no text to tell it by.
        text += question.id
    return _digest_of(text)


def _digest_of_stretch(stretch: Stretch) -> int:
    return _digest_of("\n".join(stretch))


def _digest_of(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little")


def same_questions(split: Split, other: Split) -> set[Question]:
    """Return the questions of `split` that `other` has too."""
    # Comparing the short queries first saves a digest of nearly every passage.
    queries = {_letters(question.query) for question in other.all_questions}
    alike = [question for question in split.all_questions if _letters(question.query) in queries]
    digests = set(map(digest, other.all_questions)) if alike else set()
    return {question for question in alike if digest(question) in digests}


def giving_away(split: Split, other: Split) -> set[Question]:
    """Return the questions of `split` that `other` has too, or that give its answers away."""
    wanted = set(filter(None, map(_stretch_with_answer, other.all_questions)))
    answers = {stretch[-1] for stretch in wanted}
    suspects: dict[Question, set[Stretch]] = {}
    for question in progress(split.all_questions, "looking for answers that are given away"):
        sentences = _filled_sentences(question)
        if not answers.isdisjoint(sentences):
            suspects[question] = {own for own in _stretches(sentences) if own[-1] in answers}
    found = wanted.intersection(set().union(*suspects.values()))
    # A passage may start inside a shared stretch, and so lack its first one or two sentences.
    for _, middle, last in list(found):
        found.add(("", middle, last))
        found.add(("", "", last))
    return same_questions(split, other) | {q for q, own in suspects.items() if own & found}


def separate(
    name: str,
    train: Split,
    dev: Split | None,
    test: Split | None,
    shared: Callable[[Split, Split], set[Question]] = giving_away,
) -> Dataset:
    """Return a data set whose splits share no question.

    Whatever gives a test question away is removed from dev and train, and whatever gives a dev
    question away from train. If no dev split is given, or it only copies another, one is cut.
    """
    as_read = train, dev
    if test is not None:
        train = without(train, shared(train, test))
        dev = dev and without(dev, shared(dev, test))
    if not train.questions:
        raise UserError(
            f"{train.name}: every training question is also a test question, or gives one away; "
            "give other test questions, or give --data one file to split"
        )
    also_in_dev = shared(train, dev) if dev else set()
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
        also_in_dev = shared(train, dev)
    train = without(train, also_in_dev)
    train, dev = replace(train, part="train"), replace(dev, part="dev")
    as_read_if_changed = as_read if train.left_out or dev.left_out else None
    return Dataset(name, train, dev, test, as_read_if_changed, separated_from=(train, dev, test))


def separated(data: Dataset) -> Dataset:
    """Remove the questions that the splits of an existing data set share, as `separate` does."""
    if data.separated_from == (data.train, data.dev, data.test):
        return data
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


def _filled_sentences(question: Question) -> list[str]:
    """Return the letters of each sentence of the passage, and then of the query with its answer."""
    if question.any_word:  # bAbI's questions have no gap, and its sentences recur by design.
        return []
    sentences = list(map(_sentence_letters, question.passage.sentences()))
    for sentence in question.query.sentences():
        answer = question.answers[0] if question.answers else GAP
        sentences.append(_sentence_letters(sentence).replace(GAP, _sentence_letters((answer,))))
    return sentences


def _stretches(sentences: list[str]) -> Iterator[Stretch]:
    """Yield each sentence with the two before it, which are "" at the start of a passage."""
    return zip(["", "", *sentences], ["", *sentences], sentences, strict=False)


def _stretch_with_answer(question: Question) -> Stretch | None:
    """Return the stretch that ends with the filled gap, unless it is short enough to recur."""
    if question.fault or question.gap < 0 or not question.answers:
        return None
    from_the_gap_on = sum(end > question.gap for end in question.query.sentence_ends)
    stretch = list(_stretches(_filled_sentences(question)))[-from_the_gap_on]
    return stretch if len("".join(stretch)) > LONG_SENTENCE else None


@lru_cache(maxsize=1024)  # Neighbouring passages of CBT share most of their sentences.
def _sentence_letters(sentence: tuple[str, ...]) -> str:
    return "".join(sentence).replace(" ", "").lower()


def _letters(text: Text) -> str:
    return "".join(map("".join, text.pieces())).replace(" ", "").lower()


_passage_letters = lru_cache(maxsize=1)(_letters)  # The questions on one passage come together.
