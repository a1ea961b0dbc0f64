"""Describe a run to the user, in lines of text and a table of scores."""

from collections.abc import Iterator, Mapping
from typing import Any

from minimemnet.console import table
from minimemnet.corpus.question import Split
from minimemnet.training.metrics import GROUPS, Scores
from minimemnet.training.origin import warnings_of
from minimemnet.training.run import Run


def count_questions(split: Split, run: Run, answer_lost: int = 0) -> dict[str, Any]:
    """Return a split's counts, as `metrics.json` holds them."""
    questions = split.questions
    unknown = "never_a_word" if any(q.any_word for q in questions) else "never_an_entity"
    return {
        "name": split.name,
        "questions": len(questions),
        "skipped": len(split.skipped),
        "unanswerable": len(split.unanswerable),
        "left_out": split.left_out,
        "answer_lost": answer_lost,
        unknown: sum(question.target not in run.origin.entities for question in questions),
    }


def describe_counts(part: str, counts: Mapping[str, Any]) -> str:
    """Return one line on a split. In dev and test, the unanswerable questions are scored too."""
    unanswerable = 0 if part == "train" else counts["unanswerable"]
    why_left_out = {
        "train": "dev or test has them too, or they hold its answers",
        "dev": "another split has them too, or they hold its answers",
        "test": "a run trained or chose its epoch on their text",
    }
    notes = {
        "of them cannot be answered (`data stats` says why)": unanswerable,
        "skipped (`data stats` says why)": counts["skipped"] - unanswerable,
        f"left out, because {why_left_out[part]}": counts["left_out"],
        "lost their answer to --memory, and are not trained on": counts["answer_lost"],
        "with an answer that was never a training entity": counts.get("never_an_entity"),
        "with an answer that is not among the training words": counts.get("never_a_word"),
    }
    total = f"{part}: {counts['name']}, {counts['questions'] + unanswerable:,} questions"
    return "; ".join([total, *(f"{count:,} {note}" for note, count in notes.items() if count)])


def introduction(run: Run) -> Iterator[str]:
    """Yield the lines that `train` prints before the first epoch."""
    settings, metrics = run.settings, run.metrics
    size = f"{run.parameters:,} parameters"
    yield f"{settings.model} on {run.origin.name}, {size}, {run.backend.description}"
    for part, counts in metrics["splits"].items():
        yield describe_counts(part, counts)
    if settings.embeddings:
        share = metrics["vector_coverage"]
        yield f"vectors: {settings.embeddings} covers {share:.1f}% of the training vocabulary"
    elif run.weights and not run.model.learns:
        yield "vectors: no --embeddings, so each word has a fixed vector derived from its spelling"
    if run.oracle:
        yield run.oracle
    if metrics["resumed_from"] is not None:
        yield f"resuming after epoch {metrics['resumed_from']}"


def scores_table(scores_by_split: Mapping[str, Scores]) -> str:
    """Return a table with the rows of each split, and below it any warning about the scores."""
    rows = [["", "questions", "EM", "F1"]]
    warnings = []
    for name, scores in scores_by_split.items():
        groups = {group: scores[group] for group in (*GROUPS, "answerable") if group in scores}
        is_last = name == [*scores_by_split][-1]
        if is_last and len(scores.get("tasks", ())) > 1:
            groups |= {f"task {task}": own for task, own in scores["tasks"].items()}
        for group, own in groups.items():
            figures = [f"{own['em']:.1f}", f"{own['f1']:.1f}"] if own["n"] else ["-", "-"]
            rows.append([name if group == "all" else f"  {group}", f"{own['n']:,}", *figures])
        warnings += warnings_of(scores)
    return "\n".join([table(rows), *dict.fromkeys(warnings)])
