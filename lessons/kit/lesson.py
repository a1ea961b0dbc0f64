"""Hold a lesson's data and settings, and run its experiments on them."""

import json
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np

from lessons.kit import plain, plots, route
from lessons.kit.cells import Script
from lessons.kit.display import say, show_reading, show_table
from lessons.kit.prose import show_prose
from lessons.kit.results import Result, gap
from minimemnet import Dataset, Run, UserError, fit, load_data
from minimemnet.backend import Array, get_backend
from minimemnet.models.base import AnyModel
from minimemnet.reports.page.content import gather
from minimemnet.reports.page.document import to_html
from minimemnet.settings import Settings
from minimemnet.support.atomic import write_text
from minimemnet.support.seeding import rng_for
from minimemnet.training.metrics import GROUPS
from minimemnet.training.registry import configure, find_model

# These are below the defaults of `train`, so that a lesson's models train within about a minute.
DATA, EPOCHS = "toy-clinic:questions=3000", 5


class Sign(int):
    """Holds a comparison's outcome: 1 for ahead, -1 for behind, and 0 for too close to call."""

    def _ipython_display_(self) -> None:
        """Show nothing in a notebook, because `compare` has already printed the outcome."""


class Lesson:
    """Holds the data and settings of one run of a lesson. `begin` returns it."""

    def __init__(
        self,
        script: Script,
        data: str,
        backend: str = "numpy",
        seed: int = 0,
        epochs: int = EPOCHS,
        questions: int | None = None,
        weights: str | None = None,
    ) -> None:
        if epochs < 1:
            raise UserError(f"--epochs must be at least 1, not {epochs}")
        if questions is not None and questions < 1:
            raise UserError(f"--questions must be at least 1, not {questions}")
        self.sample_size = questions  # only lesson 12 has these two
        self.weights = weights
        self.script, self.settings = script, Settings(seed=seed, epochs=epochs)
        self.seed, self.epochs = seed, epochs
        self.backend = get_backend(backend)
        self.data = load_data(data)
        self.held_out = self.data.test or self.data.dev
        self.questions = self.held_out.questions
        self._splits = {"train": self.data.train, "dev": self.data.dev, "test": self.held_out}
        self.rng = rng_for("lesson", seed)

    def introduce(self) -> None:
        """Say which data, seed and backend this run uses."""
        say(
            f"This run uses {self.data.name}: {len(self.data.train.questions):,} questions to "
            f"train on and {len(self.questions):,} held out, with seed {self.settings.seed}, on "
            f"{self.backend.name}. Epochs for each model: {self.settings.epochs}."
        )
        if self.backend.name != "numpy":
            say("The library's models use that backend. The plain code on the page uses NumPy.")
        if self.data.test is None:
            say("There is no test split. Scores are on dev, which also picks the best epoch.")
        if self.held_out.generated:
            say("Generated data shows how a mechanism works. It is no evidence about real text.")

    @cached_property
    def records(self) -> dict[str, list[dict[str, Any]]]:
        """Return each split's records as `minimemnet data export` writes them, with new ids."""
        records = {}
        for name, split in self._splits.items():
            numbered = enumerate(plain.records(split.questions))
            records[name] = [record | {"id": f"{name}-{n}"} for n, record in numbered]
        return records

    def export(self, folder: Path, most: int) -> None:
        """Write the first `most` records of each split as train.jsonl, dev.jsonl and test.jsonl."""
        for name, records in self.records.items():
            write_text(folder / f"{name}.jsonl", "\n".join(map(json.dumps, records[:most])))

    def result(self, name: str, fitted: dict[str, Any]) -> Result:
        """Prepare what lesson 2's `fit` returned for `table`, `compare` and `show_reading`."""
        sources = {
            f"{split_name}-{n}": question
            for split_name, split in self._splits.items()
            for n, question in enumerate(split.questions)
        }
        run = plain.PlainRun(name, fitted, self.data, sources)
        return Result(name, cast(Run, run), run.predictions)

    def train(
        self, name: str, model: AnyModel | str, data: Dataset | None = None, **changes: Any
    ) -> Result:
        """Train a model of the library, keep its best epoch, and answer the held-out questions."""
        data = data or self.data
        ours = {"seed": self.settings.seed, "epochs": self.settings.epochs}
        usual, taken = find_model(model)[1], configure(model, ours, quiet=True)[1]
        # A baseline has no use for these two, and would warn of that.
        changes = {k: ours[k] for k in ours if getattr(taken, k) != getattr(usual, k)} | changes
        run = fit(replace(data, test=None), model, backend=self.backend, **changes)
        return Result(name, run, run.read((data.test or data.dev).questions))

    def table(self, *results: Result) -> None:
        """Show exact match for all, seen and unseen answers, with F1 and the model's size."""
        counts = [f"{results[0].scores[group]['n']:,}" for group in GROUPS]
        rows = [["", "EM", "seen", "unseen", "F1", "parameters"], ["(questions)", *counts, "", ""]]
        for result in results:
            groups = [result.scores[group] for group in GROUPS]
            marks = [f"{group['em']:.1f}" if group["n"] else "-" for group in groups]
            size = f"{result.run.parameters:,}"
            rows.append([result.name, *marks, f"{groups[0]['f1']:.1f}", size])
        show_table(rows)

    def training(self, result: Result) -> None:
        """Show the loss and the dev score of each epoch."""
        show_table(
            [
                ["epoch", *map(str, result.history("epoch"))],
                ["training loss", *(f"{loss:.2f}" for loss in result.history("loss"))],
                ["dev EM", *(f"{em:.1f}" for em in result.history("dev_em"))],
            ]
        )

    def compare(
        self,
        first: Result,
        second: Result,
        group: str = "all",
        *,
        ahead: str = "",
        behind: str = "",
        level: str = "",
    ) -> int:
        """Say how `first` stands against `second`, then the one remark that the figures allow.

        Returns 1 if it is ahead, -1 if it is behind, and 0 if the data cannot tell.
        """
        chosen = first.among(group)
        if not chosen.any():
            say(f"There are no {group} answers on which to compare {first.name} and {second.name}.")
            return Sign(0)
        passages = [first.readings[i].question.passage for i in np.flatnonzero(chosen)]
        found = gap(first.right[chosen], second.right[chosen], passages)
        where = "" if group == "all" else f", on {group} answers"
        verdict, remark = {
            1: ("Ahead", ahead),
            -1: ("Behind", behind),
            0: ("Too close to call", level),
        }[found.sign]
        say(f"> {first.name} against {second.name}{where}: {found}. {verdict}. {remark}")
        return Sign(found.sign)

    def example(self, wanted: Array) -> int:
        """Return the index of the shortest held-out question among those `wanted` (N,), if any."""
        if not wanted.any():
            say("No held-out question is of the kind we are looking for, so here is another.")
        lengths = np.array([len(question.passage.tokens) for question in self.questions])
        return int(np.lexsort((lengths, ~wanted))[0])

    def revisit(self, result: Result, example: int, before: Result) -> None:
        """Show a question that `before` got wrong, and say whether `result` has mended it."""
        show_reading(result.readings[example])
        mended, broken = result.right & ~before.right, before.right & ~result.right
        if result.right[example]:
            verdict = "answers this question correctly"
        elif result.looked_right[example]:
            verdict = "still gets it wrong, although its best window holds the answer"
        else:
            verdict = "still gets it wrong: its best window does not hold the answer"
        say(
            f"> {result.name} {verdict}. In all, it mends {mended.sum():,} mistakes of "
            f"{before.name}, and adds {broken.sum():,} of its own."
        )

    def attention_page(self, *results: Result, file: str = "attention.html") -> None:
        """Save the page of `minimemnet explain`, with these results side by side."""
        on_dev = results[0].readings[0].question is self.data.dev.questions[0]
        split = self.data.dev if on_dev else self.held_out
        path = Path(plots.FOLDER, file)
        path.parent.mkdir(exist_ok=True)
        write_text(path, to_html(gather(split, [(r.name, r.run) for r in results])))
        say(f"Open {path} in a browser to see where each model looked.")

    def plot_scores(self, *results: Result) -> None:
        """Plot each result's exact match on all, seen and unseen answers."""
        present = [group for group in GROUPS if results[0].scores[group]["n"]]
        bars = {f"{g} answers": [result.scores[g]["em"] for result in results] for g in present}
        names = [result.name for result in results]
        self.plot("scores", plots.bars(names, bars, "exact match on held-out questions (%)"))

    def plot_training(self, *results: Result) -> None:
        """Plot each result's training loss and dev score against the epoch."""

        def panel(key: str, label: str) -> plots.Panel:
            curves = {r.name: dict(enumerate(r.history(key), 1)) for r in results}
            return plots.lines(curves, "epoch", label)

        self.plot(
            "training", panel("loss", "training loss"), panel("dev_em", "dev exact match (%)")
        )

    def plot(self, name: str, *panels: plots.Panel, about: str | None = None) -> None:
        """Draw the panels side by side, in a file named after the lesson and `name`."""
        title = f"{self.script.title.partition(':')[0]}: {about or self.data.name}"
        plots.draw(f"{self.script.path.stem}_{name}.png", title, panels)

    def end(self) -> None:
        """Name the next step, or end the course."""
        step = route.step_after(self.script)
        if step:
            say(f"Next: {step.start}")
        else:
            show_prose(route.ENDING)
