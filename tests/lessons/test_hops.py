"""Lesson 10: what it claims, and that its plain network is the library's."""

import re
from functools import partial

import numpy as np
import pytest

from lessons import l10_hops as plain
from lessons.kit import begin, plots
from lessons.kit.cells import course
from lessons.kit.player import play
from lessons.kit.stories import story_records
from lessons.l00_task import make_batch
from minimemnet import fit


@pytest.fixture
def lesson(run_main, monkeypatch):
    monkeypatch.setattr(plots, "draw", lambda *args: None)
    return partial(run_main, partial(play, course()[10], data=plain.DATA, epochs=12))


def test_one_hop_fails_on_two_facts_and_three_hops_succeed(lesson):
    status, out, err = lesson()
    assert status == 0 and "WRONG" not in out, err
    one, three = (
        [*map(float, re.search(rf"{name} +([\d.]+) +([\d.]+)\n", out).groups())]
        for name in ("one hop", "three hops")
    )
    assert one[0] > 90 and one[1] < 60 and min(three) > 90
    assert "More hops have helped" in " ".join(out.split())
    assert float(re.search(r"([\d.]+)% after", out)[1]) < 5


def test_it_runs_on_a_file_of_two_stories_and_refuses_cloze_questions(lesson, tmp_path):
    story = "1 Oona ran to the {0}.\n2 Where is Oona?\t{0}\t1\n"
    (tmp_path / "mine.txt").write_text(story.format("shed") + story.format("yard"))
    status, out, err = lesson("--data", "mine.txt", "--epochs", 1)
    assert status == 0 and not re.search(r"\bnan\b", out), err
    status, _, err = lesson("--data", "toy-clinic:questions=8")
    assert status == 2 and "needs stories with questions" in err


def test_the_plain_network_is_the_librarys_without_position_encoding():
    sitting = begin(10, data="toy-babi:questions=40")
    # Every story fills a memory of 6, so the library has no empty slot.
    run = fit(sitting.data, "memn2n", epochs=0, dim=5, memory=6, without="position")
    records = story_records(sitting.data)[0]["train"]
    records = [record | {"story": record["story"][-6:]} for record in records]
    names = [*run.vocabulary.words, *(f"@{age}" for age in range(1, 7))]
    words = {name: i for i, name in enumerate(names)}
    w = {f"E{k}": np.vstack([run.weights[f"E{k}"], run.weights[f"T{k}"]]) for k in range(4)}
    z, hops, _ = plain.network(w, make_batch([plain.encode(r, words) for r in records]), 3)
    candidates = [words[label] for label in run.vocabulary.labels[1:]]
    predictions = run.read(sitting.data.train.questions)
    np.testing.assert_allclose([p.hops for p in predictions], hops, rtol=1e-4)
    expected = plain.softmax(z[:, candidates], True)
    np.testing.assert_allclose([p.probabilities for p in predictions], expected, rtol=1e-4)
