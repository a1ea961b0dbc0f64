"""Cut one file into splits that share no text."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, islice, repeat

from minimemnet.corpus.formats.cnn import SYMBOL
from minimemnet.corpus.question import GAP, Dataset, Question, Skipped, Split
from minimemnet.support.console import progress, warn
from minimemnet.support.errors import UserError

LONG_SENTENCE = 40  # characters; shorter sentences, such as "He said so .", recur by chance
DEV_SHARE = 0.2  # of a training file that comes without dev
FILE_SHARES = {"test": 0.2, "dev": 0.1}  # of a file that is a whole data set

Group = list[int]  # positions of questions


def cut_dev(whole: Split) -> tuple[Split, Split]:
    """Train and dev from a training file."""
    parts = _cut(whole, groups(whole.questions), {"dev": DEV_SHARE})
    return parts["train"], parts["dev"]


def cut_dataset(whole: Split) -> Dataset:
    """Cut one file into train, dev and, if it has three groups or more, test."""
    found = groups(whole.questions)
    shares = FILE_SHARES if len(found) > 2 else {"dev": DEV_SHARE}
    return Dataset.of(whole.name, _cut(whole, found, shares))


def select(whole: Split, part: str, positions: Iterable[int], skipped: Iterable[Skipped]) -> Split:
    """Return some of a file's questions, in file order."""
    questions = tuple(whole.questions[position] for position in sorted(positions))
    return Split(f"{whole.name} ({part} part)", questions, tuple(skipped))


def groups(questions: Sequence[Question]) -> list[Group]:
    """Group the questions that share a passage or a long sentence, directly or through others."""
    parent = list(range(len(questions)))  # union-find: a group's root is its own parent

    def root(position: int) -> int:
        while parent[position] != position:
            parent[position] = parent[parent[position]]
            position = parent[position]
        return position

    last_user: dict[int, int] = {}  # the latest question with each text
    passage_user: dict[int, int] = {}
    for position, question in enumerate(progress(questions, "finding shared text")):
        earlier = {passage_user.setdefault(id(question.passage), position)}
        filling = next(iter(question.answers), GAP)
        texts = _long(_plain(sentence, filling) for sentence in question.query.sentences())
        if position in earlier:
            sentences = list(map(_plain, question.passage.sentences()))
            texts += [" ".join(sentences), *_long(sentences)]
        hashes = list(map(hash, texts))  # Hashes take far less memory than the texts.
        earlier.update(map(last_user.get, hashes, repeat(position)))
        last_user.update(zip(hashes, repeat(position)))
        for other in earlier:
            parent[root(position)] = root(other)
    members: dict[int, Group] = {}
    for position in range(len(questions)):
        members.setdefault(root(position), []).append(position)
    return list(members.values())


@lru_cache(maxsize=1024)  # neighbouring passages of CBT share most sentences
def _plain(sentence: tuple[str, ...], filling: str = GAP) -> str:
    """Return the sentence in lower case, with any gap filled in."""
    text = " ".join(sentence).replace(GAP, filling).lower()
    # CNN numbers one article's entities afresh for each question.
    return SYMBOL.sub("@entity", text) if "@" in text else text


def _long(sentences: Iterable[str]) -> list[str]:
    return [sentence for sentence in sentences if len(sentence) > LONG_SENTENCE]


def _cut(whole: Split, found: list[Group], shares: dict[str, float]) -> dict[str, Split]:
    questions = whole.questions
    if len(found) == 1:
        raise UserError(
            f"{whole.name}: no dev split can be cut from it, because all its questions "
            f"({len(questions):,}) are linked by a shared passage or by shared sentences of over "
            f"{LONG_SENTENCE} characters; add questions about another text, or give a second "
            "file with --train FILE --dev FILE"
        )

    left = sorted(found, key=lambda group: _digest(group, questions))
    largest = max(left, key=len)
    left.remove(largest)  # it stays in train, which is therefore never empty
    parts = {}
    for later, (part, share) in zip(range(len(shares))[::-1], shares.items(), strict=True):
        parts[part], left = _take(left, share * len(questions), spare=later)
        taken = sum(map(len, parts[part]))
        if not share / 2 <= taken / len(questions) <= share * 2:
            warn(
                f"warning: {part} is {taken:,} of the {len(questions):,} questions of "
                f"{whole.name}, not about {share:.0%}: questions that share text stay together, "
                f"and the largest of the {len(found):,} groups has {len(largest):,}. "
                "To choose the split yourself, give --train FILE --dev FILE"
            )
    parts["train"] = [largest, *left]
    part_of = {position: part for part in parts for position in chain(*parts[part])}
    skipped = _share_skipped(whole, part_of, shares)
    return {part: select(whole, part, chain(*parts[part]), skipped[part]) for part in parts}


def _share_skipped(
    whole: Split, part_of: dict[int, str], shares: dict[str, float]
) -> dict[str, list[Skipped]]:
    """Divide the unanswerable questions among the parts, so that a test part has its share.

    One that shares text with an answerable question goes with it, and to train if in doubt.
    """
    questions = whole.all_questions
    part_of_question: dict[Question | None, str] = {}
    alone: list[Group] = []
    for group in groups(questions) if whole.unanswerable else ():
        linked = {part_of[position] for position in group if position in part_of}
        if linked:
            part = min(linked, key=("train", "dev", "test").index)
            part_of_question |= {questions[position]: part for position in group}
        else:
            alone.append(group)
    alone.sort(key=lambda group: _digest(group, questions))
    remaining = iter(alone)
    for part, share in shares.items():
        for group in islice(remaining, round(share * len(alone))):
            part_of_question |= {questions[position]: part for position in group}
    skipped: dict[str, list[Skipped]] = {part: [] for part in ("train", *shares)}
    for skip in whole.skipped:
        skipped[part_of_question.get(skip.question, "train")].append(skip)
    return skipped


def _digest(group: Group, questions: Sequence[Question]) -> bytes:
    """Return a key for an order of groups that looks random and depends on no seed."""
    first = min(" ".join(questions[position].query.tokens) for position in group)
    return hashlib.sha256(first.encode()).digest()


def _take(found: list[Group], wanted: float, spare: int) -> tuple[list[Group], list[Group]]:
    """Take groups with about `wanted` questions in all: at least one, and leaving `spare`."""
    taken: list[Group] = []
    left: list[Group] = []
    size = 0
    for group in found:
        if size + len(group) <= wanted + 0.5 and len(taken) + spare < len(found):
            taken.append(group)
            size += len(group)
        else:
            left.append(group)
    if len(left) > spare:
        smallest = min(left, key=len)
        if not taken or size + len(smallest) - wanted < wanted - size:
            left.remove(smallest)
            taken.append(smallest)
    return taken, left
