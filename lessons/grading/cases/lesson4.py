"""Mark lesson 4's functions, which replace the entities' names with numbers."""

from collections.abc import Iterator

from lessons import memnet
from lessons.grading.running.exercise import Case, Exercise, Rng
from lessons.memnet import GAP
from minimemnet.data.naming import numbered

NAMES = ("ant", "bat", "cat", "doe", "elk", "fox", "gnu", "hen", "jay", "koi", "owl", "ram", "yak")


def renumber_cases(rng: Rng) -> Iterator[Case]:
    drawn = sorted(map(str, rng.choice(NAMES, 7, replace=False)))
    a, b, c, d, e, f, g = (drawn[i] for i in (3, 0, 6, 2, 5, 4, 1))  # never in alphabetical order
    hint = "Number from 0, in the order of the passage. A set or a sort loses that order."
    yield Case("names that occur once", ([a, b, c, d, e], []), hint)
    passage = [a, b, a, c, b, d, *map(str, rng.choice([a, b, c, d], 3)), e]
    hint = "Repeated names keep their number, and use up no new one."
    yield Case("repeated names", (passage, []), hint)
    hint = "The query uses the passage's numbers, and has no say in them."
    yield Case("a query with the passage's names", (passage, [d, b]), hint)
    hint = "A name that only the query has takes the next free number, and keeps it."
    yield Case("names that only the query has", (passage, [f, c, g, f]), hint)


def renumber_expected(passage: list[str], query: list[str]) -> tuple[list[int], ...]:
    only_in_query = [name for name in dict.fromkeys(query) if name not in passage]
    symbols = numbered(list(dict.fromkeys(passage)), only_in_query)
    numbers = {name: int(symbol.removeprefix("@entity")) for name, symbol in symbols.items()}
    return tuple([numbers[name] for name in names] for names in (passage, query))


def anonymize_cases(rng: Rng) -> Iterator[Case]:
    for case in renumber_cases(rng):
        in_passage, in_query = ([f"[[{name}]]" for name in names] for names in case.inputs)
        passage = [["we", "saw", *in_passage[:2]], ["and", *in_passage[2:], "too"]]
        question = {"id": "7", "passage": passage, "query": [[GAP, "met", *in_query]], "target": 1}
        hint = (
            f"Rename in the passage, the query and the candidates, and keep the rest. {case.hint}"
        )
        yield Case(case.about, (question | {"candidates": [*dict.fromkeys(in_passage)]},), hint)


EXERCISES = (
    Exercise(
        "renumber",
        ("passage_numbers", "query_numbers"),
        renumber_cases,
        renumber_expected,
        "anonymized",
    ),
    Exercise("anonymize", ("question",), anonymize_cases, memnet.anonymize, "anonymized"),
)
