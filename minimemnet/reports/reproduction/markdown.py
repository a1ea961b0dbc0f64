"""A report as a page that explains itself. A section with no rows is left out."""

from collections.abc import Iterator, Mapping
from typing import Any

from minimemnet.reports.formatting import (
    NONE,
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
from minimemnet.reports.reproduction import published
from minimemnet.reports.reproduction.report import Report
from minimemnet.reports.reproduction.rows import COMPARED_GROUPS, ROWS

Figures = Mapping[str, Any]


def to_markdown(report: Report) -> str:
    sections = (_opening, _claims, _paper, _ranking, _variants, _ablations, _attention, _answers)
    blocks = [block for section in (*sections, _tuning, _method) for block in section(report)]
    return "\n\n".join(blocks) + "\n"


def _opening(report: Report) -> Iterator[str]:
    data, command = report["data"], report["command"]
    part, test = data["cbt_part"], data["splits"]["test"]
    yield f"# Results on {f'CBT-{part}' if part else code(data['name'])}"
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
    yield f"{fence(command, 3)}sh\n{command}\n{fence(command, 3)}"
    counts = [
        f"{stats['questions']:,} {name}"
        + (f" ({stats['skipped']:,} more skipped)" if stats["skipped"] else "")
        for name, stats in data["splits"].items()
    ]
    yield paragraph(
        "Questions: {}, {} and {},".format(*counts),
        f"with {test['candidates']['mean']:.0f} candidates on average. Scores are test exact match",
        "(EM) and F1 in percent: the mean over seeds, ± their standard deviation. Brackets hold a",
        f"{report['bootstrap']['level']}% interval. *Seen* is EM where the answer was also a",
        "training answer, and *unseen* is EM on the rest.",
    )
    if data["vector_coverage"] is not None:
        yield paragraph(
            "The `pretrained` and `frozen` rows start from the vectors of `--embeddings`, which",
            f"cover {data['vector_coverage']:.0f}% of the training vocabulary.",
        )
    for name, reason in report["failures"].items():
        yield f"**`{name}` failed, and is left out:** {code(reason)}"


def _claims(report: Report) -> Iterator[str]:
    if not report["claims"]:
        return
    yield "## The paper's claims"
    yield paragraph(
        "A claim holds if each interval lies wholly on the side that it needs, fails if one lies",
        "wholly on the other side, and is otherwise unclear. Measures are in points.",
    )
    lines = []
    for claim in report["claims"]:
        title = [claim["claim"], claim["made_on"], f"**{claim['verdict']}**"]
        for condition in claim["conditions"]:
            needs = f"{condition['side']} {condition['limit']}"
            lines.append(
                [*title, condition["measure"], needs, with_interval(condition["interval"])]
            )
            title = ["", "", ""]
    yield table(["Claim", "Made on", "Verdict", "Measure", "Needs", "Found"], lines, text_columns=5)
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
    header = ["Row", "EM", "F1", "Seen", "Unseen"]
    header += [f"{_clicr(report)}: EM / F1", f"{_cbt(report)}: EM"]
    lines = []
    for name, row in rows.items():
        test = row["test"]
        ours = [test["all"]["em"], test["all"]["f1"], test["seen"]["em"], test["unseen"]["em"]]
        theirs = [_published(row["published"].get(source)) for source in ("clicr", "cbt")]
        label = f"`{name}`" + (" (**oracle**)" if row["oracle"] else "")
        lines.append([label, *map(mean_and_spread, ours), *theirs])
    yield table(header, lines)
    notes = {
        "vanilla-ten-candidates": "The oracle row chooses among the answer and nine others.",
        "anonymized-shuffled": "`shuffled` numbers entities at random, not by first occurrence.",
        "sim-window": "`sim-window` gives each word a fixed vector derived from its spelling.",
    }
    borrowed = any(line[-2].endswith("†") for line in lines)
    yield paragraph(
        "The paper is Šuster, Sushil and Daelemans (2019), with EM on seen answers in parentheses.",
        "† Its row used pretrained vectors, and this one does not." if borrowed else "",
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


def _ranking(report: Report) -> Iterator[str]:
    rows = [
        (name, row)
        for name, row in report["rows"].items()
        if row["group"] not in COMPARED_GROUPS and not row["oracle"]
    ]
    if not rows:
        return
    rows.sort(key=lambda item: -item[1]["test"]["all"]["em"]["mean"])
    leader = next((row["comparison"]["against"] for _, row in rows if row["comparison"]), None)
    lines = []
    for rank, (name, row) in enumerate(rows, 1):
        test, comparison = row["test"], row["comparison"]
        scores = [mean_and_spread(test["all"]["em"]), mean(test["all"]["f1"])]
        scores += [mean(test["seen"]["em"]), mean(test["unseen"]["em"])]
        gap = [with_interval(comparison["test_em"]) if comparison else NONE] if leader else []
        lines.append([str(rank), f"`{name}`", *scores, *gap, *_costs(row)])
    yield "## Ranking"
    gap = [f"EM − `{leader}`"] if leader else []
    yield table(["", "Row", "EM", "F1", "Seen", "Unseen", *gap, *_COSTS], lines, text_columns=2)
    if any(row["group"] == "recurrent" and row["seeds"] == 1 for _, row in rows):
        yield "Slow readers were run with one seed only, so a small gap between them may be luck."
    if any(name in ROWS and ROWS[name].ensemble for name, _ in rows):
        yield "The ensemble averages the probabilities of its model's seeds, and costs their sum."


def _variants(report: Report) -> Iterator[str]:
    return _compared(report, "variants", "## Variants", "Each exchanges one part of a model.")


def _ablations(report: Report) -> Iterator[str]:
    note = "Each leaves one part out of a model. They have one seed, so a small change may be luck."
    return _compared(report, "ablations", "## Ablations", note)


def _compared(report: Report, group: str, title: str, note: str) -> Iterator[str]:
    lines = []
    for name, row in report["rows"].items():
        if row["group"] == group:
            change, changes = row["comparison"], [NONE, NONE]
            if change:
                changes = [with_interval(change["test_em"]), signed(change["dev_em"])]
            em = mean_and_spread(row["test"]["all"]["em"])
            lines.append([f"`{name}`", em, *changes, *_costs(row)])
    if lines:
        yield title
        yield paragraph(note, "The change is from the plain model, with the same seeds.")
        yield table(["Row", "EM", "Change in EM", "On dev", *_COSTS], lines)


def _attention(report: Report) -> Iterator[str]:
    lines = []
    for name, row in report["rows"].items():
        found = row["attention"]
        is_of_interest = (
            name not in ROWS or not ROWS[name].suffix or "attention" in ROWS[name].changes
        )
        if found and is_of_interest:
            shares = [f"{found[key]:.3f}" for key in ("even", "peak", "deviation")]
            bound = f"{found['bound']:.3f}" if found["bound"] else NONE
            lines.append([f"`{name}`", f"{found['weights']:.0f}", *shares, bound])
    if not lines:
        return
    theirs = [str(published.ATTENTION[key]) for key in ("peak", "deviation")]
    lines.append([f"{_clicr(report)}: anonymized", "up to 300", NONE, *theirs, NONE])
    yield "## Attention"
    yield paragraph(
        "Means over test questions. *Deviation* is the largest weight's absolute distance from its",
        "mean. A cosine lies in [−1, 1], so under the paper's Eq. 2 none of n weights can pass the",
        "*bound* e²/(e²+n−1), however long it trains. Rows with no bound attend in another way.",
    )
    yield table(["Row", "Weights", "Even share", "Largest", "Deviation", "Bound"], lines)


def _answers(report: Report) -> Iterator[str]:
    ours, theirs = report["answers"]["ours"], report["answers"]["published"]
    test = report["data"]["splits"]["test"]
    labels = {
        "test_questions": "Test questions",
        "answer_types_in_train": "Answer types in train",
        "answer_types_in_test": "Answer types in test",
        "test_types_found_in_train": "Test types found in train, %",
    }
    lines = [[label, f"{ours[key]:,.0f}", f"{theirs[key]:,}"] for key, label in labels.items()]
    for key, label in ("unseen", "is unseen"), ("never_an_entity", "was never a training entity"):
        share = 100 * test[key] / test["questions"]
        lines.append([f"Test questions whose answer {label}, %", f"{share:.0f}", NONE])
    yield "## Answers, as in the paper's Table 3"
    yield table(["", "Here", _cbt(report)], lines)


def _tuning(report: Report) -> Iterator[str]:
    lines = []
    for model, trials in report["tuning"].items():
        best, worst = trials[0], trials[-1]
        chosen = [str(best.get(key, NONE)) for key in ("lr", "dim", "hops")]
        dev = [f"{trial['dev_em']:.1f}" for trial in (best, worst)]
        lines.append([f"`{model}`", *chosen, *dev, str(len(trials))])
    if lines:
        yield "## Tuning"
        yield "The paper's grid, chosen by dev EM on seed 0. All rows of a model use its choice."
        header = ["Model", "Learning rate", "Dimension", "Hops", "Dev EM", "Worst", "Trials"]
        yield table(header, lines)


_STRETCHES = (
    "One with over a tenth of the questions, such as a whole book, is cut into stretches, "
    "and the intervals then speak for that text alone."
)
_CBT_DOCUMENTS = (
    "CBT's passages overlap, so here that is a stretch of a book. Stretches of one book share "
    "their characters, so the intervals speak for these few books, and not for others."
)


def _method(report: Report) -> Iterator[str]:
    bootstrap, data = report["bootstrap"], report["data"]
    linked = "a set of questions linked by a shared passage or a shared long sentence"
    yield "## Method"
    yield paragraph(
        "Each run keeps its best epoch by dev EM. Intervals are from a paired bootstrap of the",
        f"mean over seeds, with {bootstrap['draws']:,} draws of the {bootstrap['documents']:,}",
        f"test documents (the largest has {bootstrap['largest_document']:,} questions).",
        f"A document is {'one passage with its questions' if data['generated'] else linked}.",
        "" if data["generated"] else _STRETCHES,
        _CBT_DOCUMENTS if data["cbt_part"] else "",
        "An interval shows the luck of the test set, and ± the luck of the seed.",
    )
    yield paragraph(
        "Times are for one run on one thread: encoding, all epochs with their dev scores, and the",
        "test score. Wall time includes waiting for a busy core, and CPU time does not.",
        f"Hardware: {'; '.join(report['hardware'])}." if report["hardware"] else "",
    )
    if data["credit"]:
        yield paragraph("Data:", data["credit"])
