"""Every setting changes the result, or is refused, or is reported as ignored."""

from dataclasses import fields, replace

import numpy as np
import pytest

from minimemnet import UserError, fit, load_data
from minimemnet.models import stages
from minimemnet.settings import Settings, flag
from minimemnet.train import main as train_command
from minimemnet.training.registry import MODELS
from tests.processes import python

# A value for each setting that is no model's default, and is not in SMALL.
OTHER = {
    "seed": 1,
    "epochs": 0,
    "dim": 6,
    "window": 1,
    "memory": 3,
    "lr": 0.3,
    "batch_size": 3,
    "clip": 1e-9,
    "candidates": 2,
    "freeze_embeddings": True,
    "hops": 3,
    "names": "shuffled",
    "memories": "key-value",
    "encoding": "position",
    "attention": "scaled",
    "output": "sum",
    "feature": "soft",
    "hidden": 3,
    "linear_start": 2,
    "dropout": 0.6,
    "epoch_size": 2,
    "trees": 30,
}
SMALL = {"epochs": 1, "batch_size": 4}


@pytest.fixture(scope="module")
def data(small_data):
    whole = load_data("toy-clinic:questions=40,candidates=4")
    train, dev = (replace(s, questions=s.questions[:8]) for s in (whole.train, whole.dev))
    # One passage has more entities, so that some steps leave a row of labels unread.
    train = replace(train, questions=(*train.questions, small_data.train.questions[0]))
    dev = replace(dev, questions=(*dev.questions, small_data.train.questions[1]))
    return replace(whole, train=train, dev=dev, test=None)


def outcome(data, model, **changes):
    run = fit(data, model, **(SMALL | changes))
    found = [x for p in run.read(data.dev.questions) for x in (p.probabilities, p.attention)]
    return run, np.concatenate(found)


def test_every_setting_is_tried():
    special = {"model", "optimizer", "embeddings", "without"}
    assert {setting.name for setting in fields(Settings)} == OTHER.keys() | special


@pytest.mark.parametrize("name", MODELS)
def test_a_setting_takes_effect_or_is_refused_or_ignored_aloud(data, capsys, name):
    plain, expected = outcome(data, name)
    optimizer = {"adam": "lazy-adam", "lazy-adam": "adam"}[plain.settings.optimizer]
    for setting, value in (OTHER | {"optimizer": optimizer, "without": "x"}).items():
        if value == getattr(plain.settings, setting) or (
            setting == "batch_size" and not plain.model.learns  # it sets only the memory used
        ):
            continue
        capsys.readouterr()
        try:
            run, found = outcome(data, name, **{setting: value})
        except UserError:
            continue
        if setting == "freeze_embeddings":  # where no gradient reaches E, it changes nothing else
            start = fit(data, name, epochs=0).weights
            specs = run.model.weights(run.settings)
            tables = [name for name in specs if specs[name].is_word_table]
            assert tables and all(np.array_equal(run.weights[n], start[n]) for n in tables)
            continue
        if setting == "trees" and name == "lambdamart":  # it is only a limit
            assert len(run.weights["leaves"]) == value
            continue
        warned = f"{flag(setting)}: no effect" in capsys.readouterr().err
        assert warned == np.array_equal(found, expected), setting
        assert (run.metrics["settings"][setting] == value) != warned, setting


def test_an_object_and_a_name_give_the_same_variant(small_data):
    changes = {"hops": 3, "names": "shuffled", "epochs": 1}
    by_object, by_name = (fit(small_data, m, **changes) for m in (stages.VANILLA, "vanilla"))
    assert by_object.metrics == by_name.metrics
    assert by_name.metrics["history"] != fit(small_data, "vanilla", epochs=1).metrics["history"]


def test_an_object_refuses_a_part_that_it_lacks(small_data):
    with pytest.raises(UserError, match="pointer has no part for --feature"):
        fit(small_data, stages.POINTER, feature="soft")


def test_help_shows_each_models_own_defaults(capsys):
    with pytest.raises(SystemExit):
        train_command(["--help"])
    page = " ".join(capsys.readouterr().out.split())
    assert "--epochs 70 --memory 50 --lr 0.01" in page.partition(" memn2n ")[2]
    assert "--hidden 16" in page.partition(" qanet ")[2].partition(" memn2n ")[0]


def test_training_the_pointer_imports_no_rival(tmp_path):
    flags = ["--model", "pointer", "--epochs", "0", "--data", "toy-clinic:questions=40"]
    flags += ["--out", str(tmp_path)]
    code = f"import sys, minimemnet.train as t; t.main({flags}); print(*sys.modules)"
    modules = python("-c", code).stdout.decode()
    assert "minimemnet.models.pointer" in modules and "minimemnet.rivals" not in modules
