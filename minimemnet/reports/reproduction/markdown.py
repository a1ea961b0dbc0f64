"""Lay a report out as a page that explains itself. A section with no rows is left out."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from minimemnet.corpus.files import NOT_TEXT
from minimemnet.reports.formatting import (
    NONE,
    bounds,
    code,
    fence,
    mean,
    mean_and_spread,
    paragraph,
    seconds,
    signed,
    table,
    with_interval,
)
from minimemnet.reports.question_types import QUESTION_TYPES
from minimemnet.reports.reproduction import babi, published
from minimemnet.reports.reproduction.report import Report
from minimemnet.reports.reproduction.rows import COMPARED_GROUPS, ROWS
from minimemnet.reports.reproduction.sweep import markdown_blocks

Figures = Mapping[str, Any]


def to_markdown(report: Report) -> str:
    sections: list[Callable[[Report], Iterator[str]]] = [_title, _notes]
    if "columns" in report:
        sections += [babi.tables, _sweep]
    else:
        sections += [_opening, _sweep, _claims, _paper, _ranking, _kinds, _variants, _ablations]
        sections += [_attention, _answers, _method]
    page = "\n\n".join(block for section in sections for block in section(report))
    return NOT_TEXT.sub("?", page) + "\n"  # A file's name need not be UTF-8.


def _title(report: Report) -> Iterator[str]:
    data, command = report["data"], report["command"]
    if "columns" in report:
        yield f"# bAbI: {code(data)}"
    elif data["cbt_part"]:
        yield f"# Results on CBT-{data['cbt_part']}"
    else:
        yield f"# Results on {code(data['name'])}"
    yield f"{fence(command, 3)}sh\n{command}\n{fence(command, 3)}"


def _notes(report: Report) -> Iterator[str]:
    for name, reason in report["failures"].items():
        yield f"**{code(name)} failed, and is left out:** {code(reason)}"
    for name, note in report["cuts"].items():
        yield f"In the test split of {code(name)}, {note}."


def _label(report: Report, name: str) -> str:
    """Return a row's name with the settings that were changed for it."""
    row = report["rows"][name]
    return code(row["label"]).replace("|", "\\|") + (" (**oracle**)" if row["oracle"] else "")


def _opening(report: Report) -> Iterator[str]:
    data = report["data"]
    part, test = data["cbt_part"], data["splits"]["test"]
    if data["cbt_training"] == "valid":
        yield paragraph(
            "**Trained on the validation file, not on the training set.** These figures are not",
            "comparable with published ones, except for the rows that learn nothing.",
        )
    elif part and not data["cbt_training"]:
        yield paragraph(
            f"**Trained on {code(data['splits']['train']['name'])}, not on the whole of CBT's own",
            "training file.** The test questions are the official ones.",
        )
    if data["generated"]:
        yield "**This data is generated.** Its figures say nothing about real text."
    counts = [_count(part, stats) for part, stats in data["splits"].items()]
    yield paragraph(
        "Questions: {}, {} and {},".format(*counts),
        f"with {test['candidates']['mean']:.0f} candidates on average.",
        "The scores are exact match (EM) and F1 on the test split, in percent.",
        "Each score is a mean over the seeds, and ± gives the standard deviation.",
        f"Square brackets hold a {report['bootstrap']['level']}% interval.",
        "An answer is *seen* if it was also the answer to a training question.",
        "Unanswerable test questions count too.",
    )
    if data["vector_coverage"] is not None:
        yield paragraph(
            "The `pretrained` and `frozen` rows start from the vectors of `--embeddings`, which",
            f"cover {data['vector_coverage']:.0f}% of the training vocabulary.",
        )


def _count(part: str, stats: Figures) -> str:
    notes = []
    if stats["skipped"]:
        fate = "skipped" if part == "train" else "skipped or unanswerable"
        notes.append(f"{stats['skipped']:,} more {fate}")
    if stats["left_out"]:
        notes.append(f"{stats['left_out']:,} left out because another split has them")
    return f"{stats['questions']:,} {part}" + (f" ({'; '.join(notes)})" if notes else "")


def _sweep(report: Report) -> Iterator[str]:
    if report["sweep"]:
        yield "## Settings"
        yield from markdown_blocks(report["sweep"])
        yield "In the other tables, each row uses the settings that scored best on dev."


def _claims(report: Report) -> Iterator[str]:
    if not report["claims"]:
        return
    yield "## The paper's claims"
    yield paragraph(
        "Each claim needs a measure to be above or below a threshold, in percentage points.",
        "The claim holds if the measure's whole interval meets that condition.",
        "It fails if no part of the interval does. Otherwise it is unclear.",
        "A claim with two measures needs both. A claim is tested only if its rows were run.",
    )
    lines = []
    for claim in report["claims"]:
        title = [claim["claim"], claim["made_on"], f"**{claim['verdict']}**"]
        for condition in claim["conditions"]:
            needs = f"{condition['side']} {condition['limit']}"
            measure = re.sub("`(.+?)`", lambda row: _label(report, row[1]), condition["measure"])
            lines.append([*title, measure, needs, with_interval(condition["interval"])])
            title = ["", "", ""]
    yield table(
        ["Claim", "The paper's data", "Verdict", "Measure", "Needs", "Found"], lines, text_columns=5
    )
    most = report["data"]["splits"]["test"]["candidates"]["max"]
    if most <= 10 and "vanilla-ten-candidates" in report["rows"]:
        yield "No test question has over ten candidates, so this data cannot test that claim."


def _paper(report: Report) -> Iterator[str]:
    rows = {
        n: row for n, row in report["rows"].items() if row["group"] == "paper" or row["published"]
    }
    if not rows:
        return
    yield "## Beside the paper's Tables 1 and 2"
    header = ["Row", "EM / F1 (seen EM)", f"{_clicr(report)}: EM / F1"]
    header += ["EM (seen EM)", f"{_cbt(report)}: EM"]
    lines = []
    for name, row in rows.items():
        ours, theirs = row["as_in_the_paper"], row["published"]
        em, f1 = ours["answerable"]["em"], ours["answerable"]["f1"]
        table_1 = f"{mean(em)} / {mean(f1)} ({mean(ours['training_entity']['em'])})"
        table_2 = f"{mean_and_spread(em)} ({mean(ours['training_answer']['em'])})"
        clicr, cbt = _published(theirs.get("clicr")), _published(theirs.get("cbt"))
        lines.append([_label(report, name), table_1, clicr, table_2, cbt])
    yield table(header, lines)
    notes = {
        "vanilla-ten-candidates": "The oracle row chooses among the answer and nine others.",
        "anonymized-shuffled": "`shuffled` numbers entities at random, not by first occurrence.",
        "sim-window": "`sim-window` gives each word a fixed vector derived from its spelling.",
    }
    borrowed = any(cell.endswith("†") for line in lines for cell in line)
    yield paragraph(
        "The paper is Šuster, Sushil and Daelemans (2019).",
        "Its data sets are CliCR (medical case reports) and the Children's Book Test (CBT).",
        "This table scores only the answerable questions, as the paper does.",
        "A figure in parentheses is the EM on seen answers, which the paper defines in two ways.",
        "For CliCR, a seen answer was an entity of a training passage.",
        "For CBT, it was the answer to a training question.",
        "† The paper used pretrained vectors for this row, and we did not." if borrowed else "",
        *(note for name, note in notes.items() if name in rows),
    )


def _clicr(report: Report) -> str:
    return "Paper, CliCR" + ("" if report["data"]["is_clicr"] else " (other data)")


def _cbt(report: Report) -> str:
    data = report["data"]
    if not data["cbt_part"]:
        return "Paper, CBT-NE (other data)"
    same = data["cbt_training"] == "train"
    return f"Paper, CBT-{data['cbt_part']}" + ("" if same else " (other training data)")


def _published(figures: Figures | None) -> str:
    if not figures:
        return NONE
    text = " / ".join(str(figures[key]) for key in ("em", "f1") if key in figures)
    seen = f" ({figures['seen_em']})" if "seen_em" in figures else ""
    return text + seen + (" †" if figures["pretrained"] else "")


_COSTS = ["Seeds", "Parameters", "CPU s", "Wall s"]


def _costs(row: Figures) -> list[str]:
    times = map(seconds, (row["cpu_seconds"], row["seconds"]))
    return [str(row["seeds"]), f"{row['parameters']:,}", *times]


def _ranked(report: Report) -> list[tuple[str, Figures]]:
    """Return the rows that compete with each other, best first."""
    rows = [
        (name, row)
        for name, row in report["rows"].items()
        if row["group"] not in COMPARED_GROUPS and not row["oracle"]
    ]
    return sorted(rows, key=lambda item: -item[1]["test"]["all"]["em"]["mean"])


def _ranking(report: Report) -> Iterator[str]:
    rows = _ranked(report)
    if not rows:
        return
    leader = next((row["comparison"]["against"] for _, row in rows if row["comparison"]), None)
    lines = []
    for rank, (name, row) in enumerate(rows, 1):
        test, comparison = row["test"], row["comparison"]
        scores = [mean_and_spread(test["all"]["em"]), mean(test["all"]["f1"])]
        scores += [mean(test["seen"]["em"]), mean(test["unseen"]["em"])]
        scores += [mean(test["answerable"]["em"])] if "answerable" in test else []
        gap = [with_interval(comparison["test_em"]) if comparison else NONE] if leader else []
        lines.append([str(rank), _label(report, name), *scores, *gap, *_costs(row)])
    yield "## Ranking"
    gap = [f"EM − {_label(report, leader)}"] if leader else []
    subsets = [name.capitalize() for name in rows[0][1]["test"] if name != "all"]
    yield table(["", "Row", "EM", "F1", *subsets, *gap, *_COSTS], lines, text_columns=2)
    if any(row["group"] == "recurrent" and row["seeds"] == 1 for _, row in rows):
        yield "Slow readers were run with one seed only, so a small gap between them may be luck."
    if any(row["name"] in ROWS and ROWS[row["name"]].ensemble for _, row in rows):
        yield "The ensemble averages the probabilities from all seeds. Its time is their total."


def _kinds(report: Report) -> Iterator[str]:
    rows = _ranked(report)
    if not rows:
        return
    counts = {kind: found["n"] for kind, found in rows[0][1]["by_kind"].items()}
    lines = []
    for name, row in rows:
        scores = [found["em"] for found in row["by_kind"].values()]
        cells = [f"{s['value']:.1f} {bounds(s['low'], s['high'])}" if s else NONE for s in scores]
        lines.append([_label(report, name), *cells])
    yield "## By kind of question"
    meanings = [f"*{kind.capitalize()}*: {meaning}." for kind, meaning in QUESTION_TYPES.items()]
    yield paragraph(
        "Chen et al. (2016) sorted 100 questions by how closely the passage repeats the query.",
        "We sort all the answerable questions automatically.",
        *meanings,
    )
    yield table(["Row", *(f"{k.capitalize()}: {n:,} questions" for k, n in counts.items())], lines)


def _variants(report: Report) -> Iterator[str]:
    return _compared(report, "variants", "## Variants", "Each row replaces one part of a model.")


def _ablations(report: Report) -> Iterator[str]:
    note = "Each row leaves out one part of a model. With one seed, a small change may be luck."
    return _compared(report, "ablations", "## Ablations", note)


def _compared(report: Report, group: str, title: str, note: str) -> Iterator[str]:
    lines = []
    for name, row in report["rows"].items():
        if row["group"] == group:
            change, changes = row["comparison"], [NONE, NONE]
            if change:
                changes = [with_interval(change["test_em"]), signed(change["dev_em"])]
            em = mean_and_spread(row["test"]["all"]["em"])
            lines.append([_label(report, name), em, *changes, *_costs(row)])
    if lines:
        yield title
        yield paragraph(note, "Rows are compared with the unchanged model, on the same seeds.")
        yield table(["Row", "EM", "Change in EM", "On dev", *_COSTS], lines)


def _attention(report: Report) -> Iterator[str]:
    lines = []
    for name, row in report["rows"].items():
        found = row["attention"]
        listed = ROWS.get(row["name"])
        is_of_interest = not listed or not listed.suffix or "attention" in listed.changes
        if found and is_of_interest:
            shares = [f"{found[key]:.3f}" for key in ("even", "peak", "deviation")]
            bound = f"{found['bound']:.3f}" if found["bound"] else NONE
            lines.append([_label(report, name), f"{found['weights']:.0f}", *shares, bound])
    if not lines:
        return
    theirs = [str(published.ATTENTION[key]) for key in ("peak", "deviation")]
    lines.append([f"{_clicr(report)}: anonymized", "up to 300", NONE, *theirs, NONE])
    yield "## Attention"
    yield paragraph(
        "Each figure is computed for each test question, and then averaged.",
        "A question has n attention weights, and an *even share* is 1/n.",
        "*Deviation* says how much the largest weight varies between questions",
        "(its mean absolute deviation).",
        "A cosine lies between −1 and 1, so no weight can exceed the *bound* e²/(e²+n−1).",
        "The bound applies only to models that use the paper's Eq. 2.",
    )
    yield table(["Row", "Weights", "Even share", "Largest", "Deviation", "Bound"], lines)


def _answers(report: Report) -> Iterator[str]:
    ours, theirs = report["answers"]["ours"], report["answers"]["published"]
    test = report["data"]["splits"]["test"]
    labels = {
        "test_questions": "Test questions",
        "answer_types_in_train": "Distinct answers in train",
        "answer_types_in_test": "Distinct answers in test",
        "test_types_found_in_train": "Distinct test answers that are also in train, %",
    }
    lines = [[label, f"{ours[key]:,.0f}", f"{theirs[key]:,}"] for key, label in labels.items()]
    for key, label in ("unseen", "is unseen"), ("never_an_entity", "was never a training entity"):
        share = 100 * test[key] / test["questions"]
        lines.append([f"Test questions whose answer {label}, %", f"{share:.0f}", NONE])
    yield "## Answers, as in the paper's Table 3"
    yield table(["", "Here", _cbt(report)], lines)


_STRETCHES = (
    "A document with over a tenth of the questions, such as a whole book, is cut into parts. "
    "The intervals then apply only to that text."
)
_CBT_DOCUMENTS = (
    "CBT's passages overlap, so here a document is a part of a book. The parts of one book share "
    "their characters, so the intervals apply only to these few books."
)


def _method(report: Report) -> Iterator[str]:
    bootstrap, data = report["bootstrap"], report["data"]
    linked = "a set of questions that share a passage or a long sentence"
    yield "## Method"
    yield paragraph(
        "Each run keeps its best epoch by dev EM. Intervals are from a paired bootstrap of the",
        f"mean over seeds, with {bootstrap['draws']:,} draws of the {bootstrap['documents']:,}",
        f"test documents (the largest has {bootstrap['largest_document']:,} questions).",
        f"A document is {'one passage with its questions' if data['generated'] else linked}.",
        "" if data["generated"] else _STRETCHES,
        _CBT_DOCUMENTS if data["cbt_part"] else "",
        "An interval shows how much a score could change with other test questions.",
        "The figure after ± shows how much it changes with the seed.",
    )
    yield paragraph(
        "Times are for one run on one thread. They include preparing the data, training and",
        "scoring. Wall time includes waiting for a busy core, and CPU time does not.",
        f"Hardware: {'; '.join(report['hardware'])}." if report["hardware"] else "",
    )
    if data["credit"]:
        yield paragraph("Data:", data["credit"])
