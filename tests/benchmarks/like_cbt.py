"""How well `data build --like-cbt` recovers the official CBT-NE validation questions.

    python -m tests.benchmarks.like_cbt cbt_valid.txt cbtest_NE_valid_2000ex.txt [BOOKS...]

BOOKS only add to the word counts that tell nouns and rare words, as they do in a training set.
"""

import sys
from collections import Counter
from itertools import chain
from pathlib import Path
from statistics import fmean

from minimemnet.corpus.books.like_cbt import (
    PASSAGE_SENTENCES,
    Tagger,
    book_sentences,
    make_questions,
)
from minimemnet.corpus.books.reading import book_paths, read_books
from minimemnet.support.console import table


def official_questions(path):
    """Each question's passage, query, gap and candidates."""
    for block in path.read_text("utf-8").strip().split("\n\n"):
        *passage, last = (line.partition(" ")[2] for line in block.split("\n"))
        query, answer, _, candidates = last.split("\t")
        gap = query.split().index("XXXXX")
        query = query.replace("XXXXX", answer).split()
        yield [line.split() for line in passage], query, gap, candidates.split("|")


def rebuilt_questions(books, tagger):
    for sentences in books:
        for last, gap, candidates in make_questions(sentences, tagger):
            yield sentences[last - PASSAGE_SENTENCES : last], sentences[last], gap, candidates


def identity(question):
    passage, query, gap, _ = question
    return (*passage[-1], "\n", *query), query[gap]


def profile(questions):
    def most_frequent_is_right(passage, query, gap, candidates):
        names = {candidate.lower() for candidate in candidates}
        counts = Counter(word for word in map(str.lower, chain(*passage)) if word in names)
        return counts.most_common(1)[0][0] == query[gap].lower()

    return {
        "questions": len(questions),
        "answers with a capital, %": 100 * fmean(q[gap][0].isupper() for _, q, gap, _ in questions),
        "candidates with a capital, of 10": fmean(
            sum(word[:1].isupper() for word in question[3]) for question in questions
        ),
        "max-freq is right, %": 100 * fmean(most_frequent_is_right(*q) for q in questions),
    }


def measure(valid_books, valid_questions, *other_books):
    books = [book_sentences(book) for book in read_books(valid_books)]
    others = [book_sentences(book) for path in book_paths(other_books) for book in read_books(path)]
    tagger = Tagger(books + others)
    official = list(official_questions(valid_questions))
    rebuilt = list(rebuilt_questions(books, tagger))
    ours = {identity(question): question[3] for question in rebuilt}
    pairs = [(set(q[3]), set(ours[identity(q)])) for q in official if identity(q) in ours]
    drawable = tagger.nouns | {
        row[position]
        for sentences in books
        for row, positions in zip(sentences, tagger.entities(sentences), strict=True)
        for position in positions
    }
    recovery = {
        "official questions that are rebuilt, %": 100 * len(pairs) / len(official),
        "their candidates that are ours too, of 10": fmean(len(a & b) for a, b in pairs),
        "official candidates that we tag at all, %": 100
        * fmean(word in drawable for question in official for word in question[3] if word),
    }
    return recovery, profile(official), profile(rebuilt)


if __name__ == "__main__":
    recovery, official, rebuilt = measure(*map(Path, sys.argv[1:]))
    print(table([[name, f"{value:.1f}"] for name, value in recovery.items()]), end="\n\n")
    rows = [[name, f"{official[name]:.1f}", f"{rebuilt[name]:.1f}"] for name in official]
    print(table([["", "official", "rebuilt"], *rows]))
