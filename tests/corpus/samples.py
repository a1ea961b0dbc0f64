"""Invented questions, written out in every format, with what a reader must make of them."""

import csv
import io
import json
import random
import re
from dataclasses import dataclass, replace

from minimemnet import Dataset
from minimemnet.corpus.question import GAP
from minimemnet.corpus.untokenized import parse_question

NAMES = ["Ada", "Zoë", "Núñez", "Иван", "Δάφνη", "सीता", "ليلى", "Tom", "Kiko", "Nguyễn"]
WORDS = [
    "saw",
    "met",
    "café",
    "naïve",
    "дом",
    "किताब",
    "by",
    "river",
    "with",
    "old",
    "42",
    ",",
    '"',
]


@dataclass
class Sample:
    sentences: list[list[str]]
    query: list[str]
    answer: str
    names: list[str]

    def expected(self):
        """The same shape as `summary`."""
        tokens = [token for sentence in self.sentences for token in sentence]
        return (
            self.sentences,
            [token for token in tokens if token in self.names],
            self.query,
            [token for token in self.query if token in self.names],
            self.answer.lower(),
        )


def summary(question):
    passage, query = question.passage, question.query
    return (
        [list(sentence) for sentence in passage.sentences()],
        [passage.tokens[position] for position in passage.mentions],
        list(query.tokens),
        [query.tokens[position] for position in query.mentions],
        question.target,
    )


def random_samples(seed, count=4, pool=NAMES):
    rng = random.Random(seed)

    def sentence(*inside):
        middle = [*rng.choices(WORDS, k=rng.randint(0, 9)), *inside]
        rng.shuffle(middle)
        return ["Then", *middle, "there", "."]

    samples = []
    for _ in range(count):
        names = rng.sample(pool, rng.randint(2, 5))
        sentences = [sentence(name, rng.choice(names)) for name in names]
        answer, other = rng.sample(names, 2)
        samples.append(Sample(sentences, sentence(GAP, other), answer, names))
    return samples


def _joined(tokens, sample, mark="{}", gap=GAP):
    words = (mark.format(t) if t in sample.names else gap if t == GAP else t for t in tokens)
    return " ".join(words)


def _passage(sample, mark="{}", between=" "):
    return between.join(_joined(sentence, sample, mark) for sentence in sample.sentences)


def _lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def as_bracketed(samples):
    return _lines(
        {
            "passage": _passage(s, "[[{}]]"),
            "query": _joined(s.query, s, gap="___"),
            "answer": s.answer,
        }
        for s in samples
    )


def as_candidates(samples):
    return _lines(
        {
            "passage": _passage(s),
            "query": _joined(s.query, s),
            "answer": [s.answer],
            "candidates": s.names,
        }
        for s in samples
    )


def as_csv(samples):
    text = io.StringIO()
    rows = [(_passage(s), _joined(s.query, s), s.answer, "|".join(s.names)) for s in samples]
    header = "passage", "query", "answer", "candidates"
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue()


def as_hugging_face(samples):
    return _lines(
        {
            "sentences": [" ".join(sentence) for sentence in s.sentences],
            "question": _joined(s.query, s, gap="XXXXX"),
            "answer": s.answer,
            "options": s.names,
        }
        for s in samples
    )


def as_clicr(samples):
    mark = "BEG__{}__END"
    data = [
        {
            "source": f"d{number}",
            "document": {
                "title": "",
                "context": _passage(s, mark, "\n"),
                "qas": [
                    {
                        "id": str(number),
                        "query": _joined(s.query, s, mark),
                        "answers": [{"text": s.answer, "origin": "dataset"}],
                    }
                ],
            },
        }
        for number, s in enumerate(samples, 1)
    ]
    return json.dumps({"version": "1.0", "data": data}, ensure_ascii=False) + "\n"


def as_cbt(samples):
    text = ""
    for s in samples:
        query = f"{_joined(s.query, s, gap='XXXXX')}\t{s.answer}\t\t{'|'.join(s.names)}"
        lines = [*map(" ".join, s.sentences), query]
        text += "".join(f"{number} {line}\n" for number, line in enumerate(lines, 1)) + "\n"
    return text


def as_chen(samples):
    return "".join(f"{' '.join(s.query)}\n{s.answer}\n{_passage(s)}\n\n" for s in samples)


def as_question_file(samples):
    (s,) = samples
    names = "\n".join(f"{name}:Part: Two" for name in s.names)
    return "\n\n".join(["http://news.invalid/1", _passage(s), " ".join(s.query), s.answer, names])


def pubtator_document(id, title, abstract):
    """Mentions are written in the text as {text} or {text=concept}."""
    text, rows = "", []
    for index, piece in enumerate(re.split("[{}]", f"{title}\n{abstract}")):
        if index % 2:
            piece, _, concept = piece.partition("=")
            rows.append(f"{id}\t{len(text)}\t{len(text) + len(piece)}\t{piece}\tT\t{concept or -1}")
        text += piece
    title, abstract = text.split("\n")
    return "\n".join([f"{id}|t|{title}", f"{id}|a|{abstract}", *rows]) + "\n\n"


def as_pubtator(samples):
    """The title is the query's source, so its other name gives each sample a second question."""
    text = ""
    for number, s in enumerate(samples, 1):
        title = _joined(s.query, s, "{{{}}}", gap=f"{{{s.answer}}}")
        text += pubtator_document(number, title, _passage(s, "{{{}}}") + " The end .")
    return text


SYMBOLS = [f"@entity{number}" for number in range(12)]
WRITERS = {
    "bracketed": as_bracketed,
    "candidates": as_candidates,
    "csv": as_csv,
    "hugging-face": as_hugging_face,
    "clicr": as_clicr,
    "cbt": as_cbt,
    "chen": as_chen,
    "question-file": as_question_file,
    "pubtator": as_pubtator,
}


def random_file(format, seed):
    """Some samples, and the text of a file that holds them."""
    pool = SYMBOLS if format in ("chen", "question-file") else NAMES
    samples = random_samples(seed, 1 if format == "question-file" else 4, pool)
    return samples, WRITERS[format](samples)


def jsonl(*changes):
    """A line of JSON Lines for each dictionary of changes to one good question."""
    good = {"passage": "[[Ada]] met [[Tom]].", "query": "___ met Tom.", "answer": "Ada"}
    return _lines({**good, **change} for change in changes)


def separate_questions(count, passages=None):
    """JSON Lines about this many passages that share no sentence."""
    return jsonl(
        *(
            {
                "passage": f"In the cold spring of the year {n % (passages or count)} [[Ada]] "
                "finally met [[Tom]].",
                "query": f"___ met Tom {n}.",
            }
            for n in range(count)
        )
    )


def book(sentences=300, seed=0):
    rng = random.Random(seed)
    names = ["Ada", "Tom", "Zoë", "Иван", "Bo", "Cy", "Di", "Ed", "Flo", "Gus", "Hal", "Jo"]
    return [
        f'On day {day} of the long walk, {first} said "I don\'t know" to {second}.'
        for day in range(sentences)
        for first, second in [rng.sample(names, 2)]
    ]


def with_a_dev_of_its_own(train):
    """A data set whose dev split asks about the same passages in other words."""
    query = parse_question("[[Ada]]", "Once more, ___").query
    questions = tuple(replace(question, query=query) for question in train.questions)
    return Dataset(train.name, train, replace(train, questions=questions))
