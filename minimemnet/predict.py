"""Answer one question about your own passage, or a file of questions.

Several runs answer together, by their mean probabilities.
"""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from minimemnet.corpus.books.names import names_in_passage
from minimemnet.corpus.files import Malformed, excerpt, read_text
from minimemnet.corpus.formats.babi import parse_story
from minimemnet.corpus.question import GAP, Question
from minimemnet.corpus.sources import load_split
from minimemnet.corpus.untokenized import parse_question
from minimemnet.models.base import WORDS
from minimemnet.reports.hops import hops_table, sentences_by_hop
from minimemnet.reports.page.supporting_window import (
    on_mentions_only,
    quote,
    unit_of,
    window_behind,
)
from minimemnet.runs.arguments import add_run_arguments, input_files, open_runs
from minimemnet.settings import Settings
from minimemnet.support.atomic import atomic_file, reserved_file, write_json
from minimemnet.support.console import Parser, run_command, table, warn
from minimemnet.support.errors import UserError
from minimemnet.support.spreadsheet import to_csv
from minimemnet.training.inference import Prediction, average, within_limits, without_answers
from minimemnet.training.run import Run, answers_by_id, in_file_order, read_together

RANKED = 10  # candidates that are printed; --json has them all


def main(argv: Sequence[str]) -> int:
    example = 'minimemnet predict runs/1 --passage note.txt --query "She was treated with ___."'
    parser = Parser("minimemnet predict", __doc__, example)
    add = parser.add_argument
    add_run_arguments(parser)
    add(
        "--passage",
        metavar="FILE",
        help="text with [[bracketed]] entities or with names, or a story; - reads standard input",
    )
    add(
        "--query",
        metavar="TEXT",
        help=f"with one gap: ___, [MASK], XXXXX or {GAP}; for memn2n, a question in plain words",
    )
    candidate = "an entity of the passage, in place of brackets; give it once for each"
    add("--candidate", metavar="TEXT", action="append", default=[], help=candidate)
    questions = "answer all of these, which need not have answers; repeat it for several files"
    add("--questions", metavar="FILE", action="append", help=questions)
    add("--out", metavar="FILE", type=Path, help="a .json or .csv file; default: print JSON")
    add("--overwrite", action="store_true", help="replace that file")
    add("--json", action="store_true", help="print one object: answer, ranking and windows")
    args = parser.parse_args(argv)

    if args.questions is not None:
        if (args.passage, args.query) != (None, None) or args.candidate:
            parser.error("give either --questions, or --passage with --query")
        return _answer_file(args)
    if args.passage is None or args.query is None:
        parser.error("give --passage FILE with --query TEXT, or --questions FILE")
    if args.out or args.overwrite:
        parser.error("--out and --overwrite go with --questions")
    return _answer_one(args)


def _answer_file(args: argparse.Namespace) -> int:
    if args.out is None:
        print(json.dumps(answers_by_id(_predictions(args)), indent=1))
        return 0
    if args.out.suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet"):
        raise UserError(f"{args.out}: the answers are JSON or CSV; end --out in .json or .csv")
    with reserved_file(args.out, args.overwrite, input_files(args, args.questions)):
        predictions = _predictions(args)
        if args.out.suffix.lower() == ".csv":
            with atomic_file(args.out) as file:
                file.write(to_csv([["id", "answer", "probability"], *map(_csv_row, predictions)]))
        else:
            write_json(args.out, answers_by_id(predictions))
    warn(f"saved in {args.out}")
    return 0


def _csv_row(prediction: Prediction) -> list[str | float | None]:
    question = prediction.question
    probability = None if question.fault else round(float(prediction.probabilities.max()), 6)
    return [question.id, prediction.written_answer, probability]


def _predictions(args: argparse.Namespace) -> list[Prediction]:
    with within_limits():
        runs = open_runs(args)
        split = load_split(args.questions, need_answers=False)
        predictions = read_together(runs, without_answers(split.all_questions))
    unanswered = [question for question in split.all_questions if question.fault]
    for question in unanswered[:RANKED]:
        warn(f"note: question {excerpt(question.id)} gets an empty answer: {question.fault}")
    answered = len(predictions) - len(unanswered)
    warn(f"answered {answered:,} questions and skipped {len(split.skipped):,}")
    return in_file_order(predictions)


def _answer_one(args: argparse.Namespace) -> int:
    if args.passage != "-" and not os.path.exists(args.passage):
        raise UserError(
            f"there is no file {excerpt(args.passage)}; save the passage in one, and name it"
        )
    with within_limits():
        runs = open_runs(args)
        if all(run.takes_story(args.query) for run in runs):
            question = _read_story(args.passage, args.query, args.candidate, runs[0])
        else:
            question = _read_question(args.passage, args.query, args.candidate)
        predictions = [on_mentions_only(run.read([question])[0]) for run in runs]
    together = average(predictions)
    best, ranking = int(together.probabilities.argmax()), together.written_ranking
    windows = [_window(r, run.settings, best) for run, r in zip(runs, predictions, strict=True)]
    for path, run in zip(args.runs, runs, strict=True):
        if run.oracle:
            warn(f"note: {path} was trained as an oracle; here it chooses among all candidates")

    if args.json:
        ranked = [{"answer": name, "probability": probability} for name, probability in ranking]
        print(json.dumps({"answer": ranking[0][0], "ranking": ranked, "windows": windows}))
        return 0
    print(f"answer: {ranking[0][0]}\n")
    print(table([[name, f"{probability:.1%}"] for name, probability in ranking[:RANKED]]))
    if len(ranking) > RANKED:
        print(f"and {len(ranking) - RANKED} more")
    for path, run, prediction, window in zip(args.runs, runs, predictions, windows, strict=True):
        evidence = _describe(window) if prediction.hops is None else hops_table(prediction)
        print(f"\n{path}: {run.settings.model} trained on {run.origin.name}\n{evidence}")
    return 0


def _read_question(path: str, query: str, candidates: Sequence[str]) -> Question:
    passage, source = read_text(path), path
    if not candidates and "[[" not in passage and (candidates := names_in_passage(passage)):
        warn(
            f"note: {path} marks no [[entity]], so the candidates are its capitalised names: "
            + ", ".join(candidates[:RANKED])
            + (f" and {len(candidates) - RANKED:,} more" if len(candidates) > RANKED else "")
        )
    try:
        parse_question(passage, GAP, candidates)  # Any fault here is the passage's.
        source = "--query"
        return parse_question(passage, query, candidates)
    except Malformed as fault:
        raise UserError(f"{source}: {fault}") from None


def _read_story(path: str, query: str, candidates: Sequence[str], run: Run) -> Question:
    story = read_text(path)
    if unknown := [
        word for word in parse_story(story, query).options if word not in run.vocabulary.ids[WORDS]
    ]:
        warn(
            f"note: the run never saw {', '.join(map(excerpt, unknown[:RANKED]))}"
            f"{' and more' * (len(unknown) > RANKED)}; such a word has no trained vector"
        )
    return parse_story(story, query, candidates)


def _window(prediction: Prediction, settings: Settings, candidate: int) -> dict[str, Any] | None:
    if prediction.hops is not None:
        return {"unit": "sentence", "sentences": sentences_by_hop(prediction)}
    index = window_behind(prediction, settings, candidate)
    if index is None:
        return None
    passage, (first, end) = prediction.question.passage, prediction.spans[index]
    return {
        "unit": unit_of(prediction, settings),
        "text": " ".join(passage.tokens[first:end]),
        "in_context": quote(passage, first, end),
        "attention": float(prediction.attention[index]),
        "rank": 1 + int((prediction.attention > prediction.attention[index]).sum()),
        "of": len(prediction.attention),
    }


def _describe(window: dict[str, Any] | None) -> str:
    if window is None:
        return "  this run has no attention weight for the answer"
    return (
        "  {in_context}\n  this {unit} has attention {attention:.3f} and ranks {rank} of {of}; "
        "an even share is {even:.3f}"
    ).format(**window, even=1 / window["of"])


if __name__ == "__main__":
    sys.exit(run_command(main))
