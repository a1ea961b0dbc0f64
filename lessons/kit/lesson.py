"""One sitting of a lesson: its data and settings, and the experiments that it runs on them."""

from dataclasses import replace
from typing import Any

import numpy as np

from lessons.kit import plots
from lessons.kit.cells import Script, course
from lessons.kit.display import say, show_checks, show_table
from lessons.kit.results import Result, gap
from minimemnet import Dataset, UserError, fit, load_data
from minimemnet.backend import Array, get_backend
from minimemnet.models.base import AnyModel
from minimemnet.seeding import rng_for
from minimemnet.settings import Settings
from minimemnet.training.gradient_check import check_model
from minimemnet.training.metrics import GROUPS

# Less than `train` takes, so that all of a lesson's models train within a minute on a slow machine.
DATA, EPOCHS = "toy-clinic:questions=3000", 5


class Lesson:
    def __init__(
        self, script: Script, data: str, backend: str = "numpy", seed: int = 0, epochs: int = EPOCHS
    ) -> None:
        if epochs < 1:
            raise UserError(f"--epochs must be at least 1, not {epochs}")
        self.script, self.settings = script, Settings(seed=seed, epochs=epochs)
        self.backend = get_backend(backend)
        self.data = load_data(data)
        self.held_out = self.data.test or self.data.dev
        self.questions = self.held_out.questions
        self.rng = rng_for("lesson", seed)

    def introduce(self) -> None:
        say(
            f"This run uses {self.data.name}: {len(self.data.train.questions):,} questions to "
            f"train on and {len(self.questions):,} held out, with seed {self.settings.seed}, on "
            f"{self.backend.name}. Epochs for each model: {self.settings.epochs}."
        )
        if self.data.test is None:
            say("There is no test split. Scores are on dev, which also picks the best epoch.")
        if self.held_out.generated:
            say("Generated data shows how a mechanism works. It is no evidence about real text.")

    def train(
        self, name: str, model: AnyModel | str, data: Dataset | None = None, **changes: Any
    ) -> Result:
        """Train, keep the epoch that is best on dev, and answer the held-out questions."""
        data = data or self.data
        changes = {"seed": self.settings.seed, "epochs": self.settings.epochs} | changes
        run = fit(replace(data, test=None), model, backend=self.backend, **changes)
        return Result(name, run, run.read((data.test or data.dev).questions))

    def check(self, model: AnyModel) -> None:
        """Check a whole model's gradient at every coordinate, at a tiny size, in float64."""
        show_checks(check_model(model, self.settings, get_backend("numpy"), self.rng))

    def table(self, *results: Result) -> None:
        """Exact match for all, seen and unseen answers, and F1."""
        counts = [f"{results[0].scores[group]['n']:,}" for group in GROUPS]
        rows = [["", "EM", "seen", "unseen", "F1", "parameters"], ["(questions)", *counts, "", ""]]
        for result in results:
            groups = [result.scores[group] for group in GROUPS]
            marks = [f"{group['em']:.1f}" if group["n"] else "-" for group in groups]
            size = f"{result.run.parameters:,}"
            rows.append([result.name, *marks, f"{groups[0]['f1']:.1f}", size])
        show_table(rows)

    def training(self, result: Result) -> None:
        """The loss and the dev score, epoch by epoch."""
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
            return 0
        questions = [r.question for r, keep in zip(first.readings, chosen, strict=True) if keep]
        found = gap(first.right[chosen], second.right[chosen], questions)
        where = "" if group == "all" else f", on {group} answers"
        verdict, remark = {
            1: ("Ahead", ahead),
            -1: ("Behind", behind),
            0: ("Too close to call", level),
        }[found.sign]
        figures = f"{found.points:+.1f} points (noise {found.noise:.1f})"
        say(f"> {first.name} against {second.name}{where}: {figures}. {verdict}. {remark}")
        return found.sign

    def example(self, wanted: Array) -> int:
        """The held-out question with the shortest passage of those `wanted` (N,), or of all."""
        if not wanted.any():
            say("No held-out question is of the kind we are looking for, so here is another.")
        lengths = np.array([len(question.passage.tokens) for question in self.questions])
        return int(np.lexsort((lengths, ~wanted))[0])

    def plot_scores(self, *results: Result) -> None:
        present = [group for group in GROUPS if results[0].scores[group]["n"]]
        bars = {f"{g} answers": [result.scores[g]["em"] for result in results] for g in present}
        names = [result.name for result in results]
        self.plot("scores", plots.bars(names, bars, "exact match on held-out questions (%)"))

    def plot_training(self, *results: Result) -> None:
        def panel(key: str, label: str) -> plots.Panel:
            curves = {r.name: dict(enumerate(r.history(key), 1)) for r in results}
            return plots.lines(curves, "epoch", label)

        self.plot(
            "training", panel("loss", "training loss"), panel("dev_em", "dev exact match (%)")
        )

    def plot(self, name: str, *panels: plots.Panel, about: str | None = None) -> None:
        title = f"Lesson {self.script.number}: {about or self.data.name}"
        plots.draw(f"{self.script.path.stem}_{name}.png", title, panels)

    def end(self) -> None:
        later = course()[self.script.number + 1 :]
        say(f"Next: {later[0].command}" if later else "That is the end of the course.")
