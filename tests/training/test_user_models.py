"""A model in a file of the user's own. The sound one is the example in docs/api.md."""

import json
import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from minimemnet import Dataset, Split, UserError, fit, load_data, load_run
from minimemnet.corpus.question import Question, Text
from minimemnet.models import stages
from minimemnet.models.baselines import Baseline
from minimemnet.models.memnet import Head, MemNet
from minimemnet.nn.gradients import RowGradient, add_gradients, dense
from tests.processes import ROOT

PAGE = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
EXAMPLE = next(code for code in EXAMPLES if "Head" in code)
DATA, OWN = "toy-clinic:questions=60,candidates=4", "my_remedy.py:MODEL"


@pytest.fixture
def remedy(command):
    def write(old="", new=""):
        assert old in EXAMPLE
        Path("my_remedy.py").write_text(EXAMPLE.replace(old, new), encoding="utf-8")

    write()
    return write


def train(command, *flags):
    return command("train", "--data", DATA, "--model", OWN, "--out", "run", *flags)


def test_the_pages_backend_passes_the_check_and_a_broken_one_does_not(command):
    code = next(code for code in EXAMPLES if "NumpyBackend" in code)
    for name, text, status in ("right", code, 0), ("wrong", code.replace("!= 0", ">= 0"), 1):
        Path(f"{name}.py").write_text(text, encoding="utf-8")
        backend = f"{name}.py:BACKEND"
        assert command("gradcheck", "--model", "pointer", "--backend", backend)[0] == status


def test_it_is_checked_trained_resumed_and_opened(command, remedy):
    assert command("gradcheck", "--model", OWN)[0] == 0
    assert train(command, "--epochs", 1, "--hops", 2)[0] == 0
    assert train(command, "--epochs", 2, "--resume")[0] == 0
    metrics = json.loads(Path("run/metrics.json").read_text())
    assert (metrics["resumed_from"], metrics["settings"]["hops"]) == (1, 2)
    status, out, _ = command("evaluate", "run", "--test", DATA, "--model", OWN, "--json")
    assert (status, json.loads(out)) == (0, metrics["test"])
    Path("note.txt").write_text("[[Ann]] ran. [[Bob]] sat.")
    asked = "--passage", "note.txt", "--query", "___ ran."
    assert command("predict", "run", *asked, "--model", OWN)[0] == 0
    assert command("explain", "run", "--test", DATA, "--out", "a.html", "--model", OWN)[0] == 0


def test_it_answers_as_well_as_the_pointer(remedy):
    data = load_data("toy-clinic:questions=1000")
    pointer, ours = (fit(data, m, epochs=2).metrics["test"]["all"]["em"] for m in ("pointer", OWN))
    assert pointer > 55 and ours > pointer - 3


def test_a_head_that_wraps_the_pointers_answers_as_the_pointer_does(small_data):
    class Wrapper(Head):
        def forward(self, weights, q, alpha, batch):
            return stages.POINTER.head.forward(weights, q, alpha, batch)

    ours, theirs = (fit(small_data, m, epochs=1) for m in (MemNet(head=Wrapper()), "pointer"))
    assert ours.answer(small_data.test) == theirs.answer(small_data.test)


@pytest.mark.parametrize(("rows", "message"), [([1], "from 0 to 0"), ([0, 0], "a row twice")])
def test_bad_rows_of_a_gradient_are_named(command, remedy, rows, message):
    gradient = f"ops.RowGradient(batch.backend.xp.array({rows}), d_u.repeat({len(rows)}))"
    remedy('{"u": d_u}', f'{{"u": {gradient}}}')
    status, _, err = train(command)
    assert status == 2 and message in err


def test_it_is_a_row_of_reproduce(command, remedy):
    flags = "--data", DATA, "--epochs", 1, "--seeds", 1, "--jobs", 1, "--rows", "max-freq"
    status, out, _ = command("reproduce", *flags, "--model", OWN, "--out", "study")
    assert status == 0 and out.count(OWN) >= 2


def test_opening_a_run_never_runs_the_file_that_it_names(command, remedy):
    train(command, "--epochs", 1)
    remedy("MODEL =", "open('ran', 'w').close()\nMODEL =")
    for args in ("evaluate", "run", "--test", DATA), ("train", "--out", "run", "--resume"):
        status, _, err = command(*args)
        assert status == 2 and "--model FILE.py:NAME" in err
    assert not Path("ran").exists()


def test_another_model_does_not_open_the_run(command, remedy):
    train(command, "--epochs", 1)
    with pytest.raises(UserError, match="another"):
        load_run("run", model=stages.POINTER)


def test_a_wrong_gradient_fails_the_check(command, remedy):
    remedy("d_s * log_alpha", "d_s * alpha")
    status, out, _ = command("gradcheck", "--model", OWN)
    assert status == 1 and "WRONG" in out


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('{"u": d_u}', "{}", "no gradient for the weight 'u'"),
        ('{"u": d_u}', '{"u": d_z}', "'u' has shape"),
        ('{"u": d_u}', '{"u": 0.5}', "a Python float"),
        ('{"u": d_u}', '{"u": None}', "is None"),
        ('{"u": d_u}', '{"u": d_u, "v": d_u}', "'v', a weight never declared"),
        ('weights["u"]', 'weights["v"]', "'v' was never declared"),
        ("return d_q,", "return None,", "d_q is None"),
        ("return d_q,", "return 0,", "d_q is a Python int"),
        (", backward\n", ", backward(z)\n", "not call it"),
        ("SharpenedPointer()", "SharpenedPointer", "must be an object"),
        ("MODEL =", "MINE =", "my_remedy.py:MINE"),
        ("MODEL =", "MODEL = =", "my_remedy.py, line"),
        ("d_s * log_alpha", "d_s * log_beta", "my_remedy.py, line"),
    ],
)
@pytest.mark.parametrize("name", ["train", "gradcheck"])
def test_a_slip_is_named(command, remedy, name, old, new, message):
    remedy(old, new)
    status, _, err = train(command) if name == "train" else command(name, "--model", OWN)
    assert status == 2 and message in err
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("return d_q,", "return host.zeros(q.shape),"),
        ("u * log_alpha", "host.ones(1) * log_alpha"),
    ],
)
def test_a_host_array_on_the_gpu_is_named(command, remedy, stand_in, old, new):
    assert train(command, "--backend", "cupy", "--epochs", 1)[0] == 0
    remedy(old, new.replace("host", "__import__('numpy')"))
    status, _, err = train(command, "--backend", "cupy", "--overwrite")
    assert status == 2 and "batch.backend.xp" in err


def test_a_model_that_looks_for_the_answer_finds_none(small_data):
    def peek(text, i, settings):
        question = text.questions[i]
        found = [
            k == text.answers[i] or name == question.target or name in question.answers
            for k, name in enumerate(question.candidates())
        ]
        return np.array(found, float)

    run = fit(small_data, Baseline(rule=peek))
    assert all(np.ptp(p.probabilities) == 0 for p in run.read(small_data.test.questions))


def test_a_question_needs_no_gap_and_no_entities():
    passage, query = Text(("Ann", "ran"), (2,), ()), Text(("Did", "she", "?"), (3,), ())
    split = Split("typed", (Question("1", passage, query, ("yes",), "yes", ("yes", "no")),))
    dev = Split("typed", (replace(split.questions[0], query=Text(("Did", "he"), (2,), ())),))
    data = Dataset("typed", split, dev)
    assert fit(data, "random").answer(split)["1"] in ("yes", "no")
    with pytest.raises(UserError, match="needs a gap"):
        fit(data, "pointer")


def test_a_table_that_is_read_in_several_places_gets_the_sum():
    first = RowGradient(np.array([1, 3]), np.array([[1.0], [2.0]]))
    second = replace(first, rows=np.array([3, 0]))
    total = add_gradients({"E": first}, {"E": second})["E"]
    assert dense(total, np.zeros((4, 1))).ravel().tolist() == [2, 1, 0, 3]


RULE = """
import numpy as np
from minimemnet.models.baselines import Baseline
{at_the_top}

def rule(text, i, settings):
    {inside}
    return SIGN * np.log(np.bincount(text.owners.row(text.passage_of[i])))

MODEL = Baseline(rule=rule)
"""


@pytest.fixture(params=["at_the_top", "inside"])
def rule(command, request, monkeypatch):
    """A model whose sign comes from a package beside it, which reads it from one more module."""
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.setattr(sys, "path", list(sys.path))
    imports = {"at_the_top": "", "inside": "", request.param: "from my_parts.signs import SIGN"}
    Path("my_rule.py").write_text(RULE.format(**imports))
    Path("my_parts").mkdir()
    Path("my_parts/signs.py").write_text("from .choice import SIGN")
    return lambda sign: Path("my_parts/choice.py").write_text(f"SIGN = {sign:+}")


def test_fit_sees_an_edit_of_a_module_that_the_model_imports(rule, small_data):
    answers = []
    for sign in (1, -1, 1):
        rule(sign)
        answers.append(fit(small_data, "my_rule.py:MODEL").answer(small_data.test))
    assert answers[0] == answers[2] == fit(small_data, "max-freq").answer(small_data.test)
    assert answers[1] != answers[0]


@pytest.mark.parametrize("rule", ["inside"], indirect=True)
def test_reproduce_sees_it_too(rule, command):
    flags = "--data", DATA, "--seeds", 1, "--jobs", 1, "--rows", "max-freq", "--out", "study"
    reports = []
    for sign in (1, 1, -1):
        rule(sign)
        reports.append(command("reproduce", *flags, "--model", "my_rule.py:MODEL"))
    assert [err.count("my_rule.py:MODEL, seed 0") for _, _, err in reports] == [1, 0, 1]
    rows = [re.search(r"\| `?my_rule.*", out)[0].split("|")[:4] for _, out, _ in reports]
    assert rows[0] == rows[1] != rows[2]
