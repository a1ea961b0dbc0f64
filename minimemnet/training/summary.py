"""Describe a run to the user, in lines of text and a table of scores."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from typing import Any

from minimemnet.corpus.question import Dataset, Split
from minimemnet.support.console import table
from minimemnet.training.metrics import GROUPS, Scores, answerable_em
from minimemnet.training.origin import warnings_of
from minimemnet.training.run import Run
from minimemnet.training.trainer import Trainer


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
        "train": "they repeat a dev or test question, or give its answer away",
        "dev": "they repeat a question of another split, or give its answer away",
        "test": "a run used their text for training or as dev",
    }
    notes = {
        "of them cannot be answered (`data stats` says why)": unanswerable,
        "skipped (`data stats` says why)": counts["skipped"] - unanswerable,
        f"left out, because {why_left_out[part]}": counts["left_out"],
        "are not trained on, because --memory cuts off their answer": counts["answer_lost"],
        "with an answer that was never a training entity": counts.get("never_an_entity"),
        "with an answer that is not among the training words": counts.get("never_a_word"),
    }
    total = f"{part}: {counts['name']}, {counts['questions'] + unanswerable:,} questions"
    return "; ".join([total, *(f"{count:,} {note}" for note, count in notes.items() if count)])


def printer(verbose: bool) -> Callable[[str], None]:
    return lambda text: print(text, flush=True) if verbose else None


def first_metrics(trainer: Trainer, data: Dataset) -> dict[str, Any]:
    """Return `metrics.json` as it is before the first epoch."""
    run = trainer.run
    kept_answer = trainer.examples.answerable()[: len(data.train.questions)]
    return {
        "data": data.name,
        "generated": run.origin.generated,
        "oracle": run.oracle,
        "settings": asdict(run.settings),
        "parameters": run.parameters,
        "vector_coverage": run.vector_file and run.vector_file.coverage(run.vocabulary.words[2:]),
        "splits": {
            "train": count_questions(data.train, run, answer_lost=int((~kept_answer).sum())),
            "dev": count_questions(data.dev, run),
        },
        "resumed_from": None,
        "history": trainer.history,
        "best_epoch": None,
        "dev": None,
        "test": None,
    }


def describe_epoch(epoch: int, loss: float, dev: Scores, seconds: float, is_best: bool) -> str:
    score = f"dev EM {answerable_em(dev):4.1f}" + (" of answerable" if "answerable" in dev else "")
    mark = "  best so far" if is_best else ""
    return f"epoch {epoch:2}  loss {loss:.3f}  {score}  {seconds:.1f} s{mark}"


def conclusion(run: Run) -> str:
    """Return what `train` prints after the last epoch."""
    metrics = run.metrics
    lines = [describe_counts("test", metrics["splits"]["test"])] if metrics["test"] else []
    which = f"best epoch {run.epoch}" if run.epoch else "untrained"
    scores = scores_table({part: metrics[part] for part in ("dev", "test") if metrics[part]})
    return "\n".join([*lines, "", f"{run.settings.model} on {run.origin.name}, {which}", scores])


def introduction(run: Run) -> str:
    """Return what `train` prints before the first epoch."""
    return "\n".join(_introduction(run))


def _introduction(run: Run) -> Iterator[str]:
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
