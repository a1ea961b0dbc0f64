"""The lines and the table that tell a user about a run."""

from collections.abc import Iterator, Mapping
from typing import Any

from minimemnet.console import table
from minimemnet.corpus.question import Split
from minimemnet.data.batches import Examples
from minimemnet.training.metrics import GROUPS, Scores
from minimemnet.training.run import Run


def count_questions(split: Split, examples: Examples, run: Run) -> dict[str, Any]:
    questions = split.questions
    rows = ((question, examples.allowed.row(i)) for i, question in enumerate(questions))
    lost = [
        not ok[[*q.candidates()].index(q.target)]
        for q, ok in rows
        if q.target and not (q.any_word or ok.all())
    ]
    unknown = "never_a_word" if any(q.any_word for q in questions) else "never_an_entity"
    return {
        "name": split.name,
        "questions": len(questions),
        "skipped": len(split.skipped),
        "answer_lost": sum(lost),
        unknown: sum(q.target not in run.origin.entities for q in questions),
    }


def describe_counts(part: str, counts: Mapping[str, Any]) -> str:
    notes = {
        "skipped": "skipped (`data stats` says why)",
        "answer_lost": "lost their answer to --memory"
        + (" and are left out" if part == "train" else " and are still scored"),
        "never_an_entity": "with an answer that was never a training entity",
        "never_a_word": "with an answer that is not among the training words",
    }
    details = [f"{counts[key]:,} {note}" for key, note in notes.items() if counts.get(key)]
    return "; ".join([f"{part}: {counts['name']}, {counts['questions']:,} questions", *details])


def introduction(run: Run) -> Iterator[str]:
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
    rows = [["", "questions", "EM", "F1"]]
    for name, scores in scores_by_split.items():
        groups = {group: scores[group] for group in GROUPS}
        if len(scores.get("tasks", ())) > 1 and name == [*scores_by_split][-1]:
            groups |= {f"task {task}": own for task, own in scores["tasks"].items()}
        for group, own in groups.items():
            n, em, f1 = (own[key] for key in ("n", "em", "f1"))
            figures = [f"{em:.1f}", f"{f1:.1f}"] if n else ["-", "-"]
            rows.append([name if group == "all" else f"  {group}", f"{n:,}", *figures])
    oracles = {scores["oracle"] for scores in scores_by_split.values() if "oracle" in scores}
    return "\n".join([table(rows), *oracles])
