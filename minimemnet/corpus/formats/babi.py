"""Read the bAbI tasks (Weston et al. 2015): numbered statements with questions among them."""

import re
import sys
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate, chain, islice
from pathlib import Path

from minimemnet.corpus.files import (
    NOT_TEXT,
    Malformed,
    display_name,
    excerpt,
    located,
    read_lines,
)
from minimemnet.corpus.question import Question, Skipped, Split, Text
from minimemnet.corpus.raw_questions import count_reasons
from minimemnet.corpus.text import check_length, squeeze
from minimemnet.corpus.tokenizer import clean_untokenized, plain_words
from minimemnet.support.errors import UserError

_NUMBERED = re.compile(r"\s*([0-9]{1,9})(?:\s+|$)(.*)", re.DOTALL)
_CLOZE = re.compile(r"XXXXX|xxxxx|\t.*\|")  # CBT's lines are numbered too
# A question line whose tabs an editor has turned into spaces.
_SPACED = re.compile(r"([^?]*\?) +([^\s,]+(?:, ?[^\s,]+)*)((?: +[0-9]+)*)")
_DIALOG = (
    "this is dialog bAbI, whose lines hold a turn and its reply; only the question answering "
    "tasks of bAbI are read"
)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\bMr\.)(?<!\bMs\.)(?<!\bDr\.)(?<!\bMrs\.)\s+")
_LAYOUT = "the question, a tab, the answer, a tab, and the numbers of the supporting lines"


def is_babi(path: Path) -> bool:
    """Tell whether the first story has a question, and no gap or candidates."""
    found = False
    for count, (_, line) in enumerate(islice(read_lines(path), 1000)):
        if not (numbered := _NUMBERED.fullmatch(line)) or (found and numbered[1] == "1"):
            break
        if _CLOZE.search(text := numbered[2].strip()) or (not count and numbered[1] != "1"):
            return False
        spaced = _SPACED.fullmatch(text)
        found |= bool(re.search(r"\t|\w\?$", text) or (spaced and spaced[3]))
    return found


def task_of(path: Path) -> str:
    """Return the task's number from a name such as `qa2_train.txt`, or else ''."""
    match = re.match("qa0*([0-9]+)", path.name, re.IGNORECASE)
    return match[1] if match else ""


def read_split(path: Path, need_answers: bool = True) -> Split:
    questions, skipped = [], []
    for question in read(path):
        if not question.passage.tokens:
            skipped.append(_skipped(question, "no statement comes before it"))
        elif need_answers and not question.answers:
            skipped.append(_skipped(question, "no answer is given"))
        else:
            questions.append(question)
    if not questions:
        cause = (
            f"skipped {count_reasons(skipped)}" if skipped else f"a question's line is {_LAYOUT}"
        )
        raise UserError(f"{path}: no usable question; {cause}")
    return Split(display_name(path), with_own_words(questions), tuple(skipped))


def _skipped(question: Question, reason: str) -> Skipped:
    return Skipped(question.id, reason, replace(question, target=None, fault=reason))


def with_own_words(questions: Sequence[Question]) -> tuple[Question, ...]:
    """Return the questions with all their words and answers as the options of each."""
    texts = {text for question in questions for text in (question.passage, question.query)}
    words = {token.lower() for token in set().union(*(text.tokens for text in texts))}
    answers = {question.target for question in questions if question.target}
    options = tuple(sorted(set(filter(is_word, words)) | answers))
    return tuple(replace(question, options=options) for question in questions)


def is_word(token: str) -> bool:
    return any(map(str.isalnum, token))


def as_typed(tokens: Sequence[str]) -> str:
    return re.sub(" (?=[.,;:!?])", "", " ".join(tokens))


def parse_story(story: str, query: str, candidates: Sequence[str] = ()) -> Question:
    """Read a question in plain words. A statement ends with its line or its full stop."""
    if NOT_TEXT.search(story + query):
        raise Malformed("the question holds characters that are not UTF-8 text")
    check_length(len(story) + len(query))
    statements: list[str] = []
    for line in story.splitlines():
        line = re.sub(r"^\s*[0-9]+[.)]?\s+", "", line)  # lines may be numbered, as in bAbI's files
        if not _question_fields(line.strip()):
            statements += filter(_has_words, _SENTENCE_END.split(line))
    if not statements:
        raise Malformed("the story has no statement")
    if not _has_words(query):
        raise Malformed("the question has no words")
    (question,) = with_own_words(
        [Question("1", story_text(statements), story_text([query]), (), None)]
    )
    names = tuple(dict.fromkeys(name.strip().lower() for name in candidates))
    return replace(question, options=names) if names else replace(question, any_word=True)


def read(path: Path) -> Iterator[Question]:
    """Yield each question without its options. Its passage is its story's statements so far."""
    statements: dict[int, str] = {}  # of the story so far, by their numbers
    passage, task, last, count, length = None, task_of(path), 0, 0, 0
    for line, text in read_lines(path):
        with located(path, line):
            numbered = _NUMBERED.fullmatch(text)
            if not numbered or int(numbered[1]) not in (1, last + 1):
                raise Malformed(
                    f"expected a line that starts with {last + 1}, or with 1 for a new story, "
                    f"not {excerpt(text)}"
                )
            last, text = int(numbered[1]), numbered[2].strip()
            if "<SILENCE>" in text or (last == 1 and "\t" in text and "?" not in text):
                raise Malformed(_DIALOG)
            if last == 1:
                statements, passage, length = {}, None, 0
            check_length(length := length + len(text))
            if not (fields := _question_fields(text)):
                if not _has_words(text):
                    raise Malformed("the line has a number and no words")
                statements[last], passage = text, None
                continue
            count += 1
            if not _has_words(fields[0]):
                raise Malformed(f"the question has no words; its line must be {_LAYOUT}")
            query, answer = story_text([fields[0]]), re.sub(" ?, ?", ",", squeeze(fields[1]))
            passage = passage or story_text(statements.values())  # questions in a row share it
            yield Question(
                str(count),
                passage,
                query,
                answers=(answer,) if answer else (),
                target=answer.lower() or None,
                any_word=True,
                task=task,
                support=_support(fields[2], list(statements)),
            )


def _question_fields(text: str) -> Sequence[str] | None:
    """Return the question, the answer and the supporting lines, or None for a statement."""
    if "\t" in text:
        fields = re.sub(r'\t+(?=[^\W\d]|")', "\t", text).split("\t")
        query, answer, *support = map(_unquoted, fields)
        return query, answer, " ".join(support)
    if "?" not in text:
        return None
    if spaced := _SPACED.fullmatch(text):
        return spaced.groups()
    if text[-1].isalnum():  # A statement would end in a mark.
        raise Malformed(f"{excerpt(text)} has spaces for tabs; a question's line is {_LAYOUT}")
    return (text, "", "") if text.endswith("?") else None


def _unquoted(field: str) -> str:
    """Remove the quotes that a spreadsheet puts around a field with a comma."""
    return field[1:-1].replace('""', '"') if re.fullmatch(r'".*,.*"', field) else field


def _support(field: str, numbers: list[int]) -> tuple[int, ...]:
    """Convert line numbers, which count questions too, to places among the statements."""
    cited = field.replace(",", " ").split()
    for number in cited:
        if not re.fullmatch("[0-9]{1,9}", number) or int(number) not in numbers:
            raise Malformed(
                f"{excerpt(number)} is not the number of an earlier statement of this story; "
                f"a question's line is {_LAYOUT}"
            )
    return tuple(numbers.index(int(number)) for number in cited)


@lru_cache(maxsize=1 << 14)
def _tokens(sentence: str) -> tuple[str, ...]:
    return tuple(map(sys.intern, plain_words(clean_untokenized(sentence))))


def _has_words(sentence: str) -> bool:
    return any(map(is_word, _tokens(sentence)))


def story_text(sentences: Collection[str]) -> Text:
    rows = list(map(_tokens, sentences))
    ends = tuple(accumulate(map(len, rows)))
    return Text(tuple(chain.from_iterable(rows)), ends, mentions=(), typed=" ".join(sentences))
