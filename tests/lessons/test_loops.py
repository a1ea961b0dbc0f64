"""The compiled backend of lessons/loops.py. Its primitives are also in test_primitives.py."""

import json
import sys
from functools import partial

import numpy as np
import pytest

from lessons.grading.catalog import FILES
from lessons.kit import compiling, plots
from lessons.kit.cells import course
from lessons.kit.player import play
from minimemnet import fit, load_data, load_run
from minimemnet.backend import get_backend
from minimemnet.nn import ops
from minimemnet.nn.adam import Step
from minimemnet.support.user_files import code_that_ran, load_file
from minimemnet.training.registry import MODELS, configure
from minimemnet.training.start import start_training
from tests.conftest import LOOPS
from tests.lessons.conftest import marked, written
from tests.processes import python

DATA = "toy-clinic:questions=48,candidates=4"


@pytest.fixture(scope="module")
def data():
    return load_data(DATA)


@pytest.mark.parametrize("model", ["attention-feat", "pointer", "query-only"])
def test_gradients_pass_their_check(loops, model, command):
    assert command("gradcheck", "--backend", LOOPS, "--model", model)[0] == 0


@pytest.mark.parametrize("name", [name for name in MODELS if MODELS[name].model.has_gradient])
def test_twenty_steps_agree_with_numpy(loops, name, data):
    losses = []
    for backend in (get_backend("numpy"), loops):
        trainer = start_training(data, *configure(name, {"dim": 8}, quiet=True), backend)
        batches = np.resize(trainer.usable, (20, 2))
        losses.append([float(trainer.step(*trainer.batch(indices))) for indices in batches])
    np.testing.assert_allclose(*losses, rtol=2e-3, atol=1e-5)


def test_threads_change_no_bit(loops, data, monkeypatch):
    alone = fit(data, "vanilla", backend=type(loops)(threads=1), epochs=1)
    monkeypatch.setitem(loops.share.__globals__, "FEWEST_TO_SHARE", 0)
    shared = fit(data, "vanilla", backend=type(loops)(threads=3), epochs=1)
    for name, weight in alone.weights.items():
        np.testing.assert_array_equal(weight, shared.weights[name])


@pytest.mark.parametrize(("first", "second"), [(LOOPS, "numpy"), ("numpy", LOOPS)], ids=["a", "b"])
def test_a_run_opens_and_resumes_on_the_other_backend(loops, first, second, data, tmp_path):
    saved = fit(data, backend=first, epochs=1, out=tmp_path)
    assert load_run(tmp_path, second).answer(data.test) == saved.answer(data.test)
    resumed = fit(data, backend=second, epochs=2, out=tmp_path, resume=True).metrics["history"]
    straight = fit(data, epochs=2).metrics["history"]
    assert resumed[-1]["loss"] == pytest.approx(straight[-1]["loss"], rel=1e-3)


@pytest.mark.parametrize("bad", [-1, 5, 2**32 + 1])
def test_an_id_outside_its_table_is_an_error(loops, bad):
    table, bags = np.ones((5, 3), np.float32), loops.bags(np.array([[[1, bad]]]))
    update = partial(loops.update_rows, Step(1, 0.1), np.array([1, bad]), table[:2], table, table)
    for method in (bags.sum, bags.mean, bags.products, update):
        with pytest.raises(IndexError, match=f"id {bad} is outside its table of 5 rows"):
            method(table)
    assert (table == 1).all()
    with pytest.raises(IndexError):
        _ = loops.bags(np.array([[[1, -1]]])).rows


def test_a_wrong_shape_is_an_error(loops):
    table, bags = np.ones((5, 3), np.float32), loops.bags(np.ones((2, 4, 1), int))
    dots, blend = bags.products(table)
    for mistake in (
        lambda: bags.sum_gradients(np.ones((2, 3, 3))),
        lambda: bags.mean_gradients(np.ones((1, 4, 3))),
        lambda: bags.outer(np.ones((2, 3)), np.ones((2, 3))),
        lambda: bags.outer(np.ones((2, 4)), np.ones((1, 3))),
        lambda: dots(np.ones((2, 2))),
        lambda: blend(np.ones((2, 5))),
        lambda: ops.cosine(np.ones((2, 2)), np.ones((2, 4, 3)), loops),
        lambda: loops.update_rows(Step(1, 0.1), np.array([1]), table[:2], table, table, table),
    ):
        with pytest.raises(ValueError, match="should have the shape"):
            mistake()


def test_a_second_start_compiles_nothing(loops):
    loops.bags(np.ones((1, 1, 1), int)).sum(np.ones((2, 2), np.float32))
    program = (
        "import numpy as np; from minimemnet.backend import get_backend\n"
        f"backend = get_backend({LOOPS!r})\n"
        "backend.bags(np.ones((1, 1, 1), int)).sum(np.ones((2, 2), np.float32))\n"
        "stats = backend.share.__globals__['sum_bags'].stats\n"
        "print(len(stats.cache_hits), len(stats.cache_misses))"
    )
    assert python("-c", program).stdout.split() == [b"1", b"0"]


MINE = """from minimemnet.backend import NumpyBackend

class Mine(NumpyBackend):
    name = "mine"

BACKEND = Mine()
"""


def test_commands_take_a_backend_from_a_file(command, tmp_path):
    (tmp_path / "my backend.py").write_text(MINE)
    flag = "--backend", "my backend.py:BACKEND"
    assert ", mine" in command("train", "--data", DATA, "--epochs", 1, "--out", "run", *flag)[1]
    assert json.loads(command("evaluate", "run", "--test", DATA, "--json", *flag)[1])["all"]["n"]
    assert "give --backend my backend.py:BACKEND" in command("train", flag[0], "my backend.py")[2]
    assert "which --backend names" in command("train", flag[0], "none.py:BACKEND")[2]


def test_reproduce_trains_again_after_an_edit_of_the_backend(command, tmp_path):
    for text, jobs in ((MINE, 1), (MINE, 1), (MINE + "# edited\n", 2)):
        (tmp_path / "mine.py").write_text(text)
        flags = "--rows", "pointer", "--seeds", 1, "--epochs", 1, "--backend", "mine.py:BACKEND"
        status, out, _ = command("reproduce", "--data", DATA, *flags, "--out", "study")
        assert status == 0 and "backend mine" in out
        assert len(list((tmp_path / "study" / "cache").iterdir())) == jobs


@pytest.mark.parametrize("exercise", FILES[7].exercises, ids=lambda exercise: exercise.name)
def test_the_lessons_loops_are_right_answers(exercise):
    from lessons import l07_gpu

    ours = getattr(l07_gpu, exercise.name)
    as_a_learners = type(ours)(ours.__code__, vars(l07_gpu) | {"__name__": "learner"})
    assert marked(exercise.name, as_a_learners).status == "right"


def test_the_lesson_runs_without_numba_and_says_so(run_main, monkeypatch):
    monkeypatch.setattr(plots, "draw", lambda *args: None)
    monkeypatch.setitem(sys.modules, "numba", None)
    status, out, _ = run_main(partial(play, course()[7]), "--data", DATA, "--epochs", 1)
    text = " ".join(out.split())
    assert status == 0 and "compiling was skipped" in text and "timing was skipped" in text
    assert "one thread 11 10 1 two, split by bags 1 10 1 two, split by rows 11 10 1" in text


def test_a_learners_loop_is_compiled_or_the_reason_is_given(loops, capsys):
    inputs = {"sum_bags": (np.ones((3, 2)), np.array([[1, 2]]))}
    right = {"sum_bags": written("sum_bags")}
    compiling.race(right, right, inputs)
    assert "-" not in capsys.readouterr().out.splitlines()[1].split()
    not_for_numba = {"sum_bags": written("sum_bags", "return sums", "json.dumps(1); return sums")}
    compiling.race(not_for_numba, right, inputs)
    assert "cannot compile" in capsys.readouterr().out


def test_a_package_of_another_environment_is_not_the_users_code(tmp_path, monkeypatch):
    package = tmp_path / "site-packages" / "far_away.py"
    package.parent.mkdir()
    monkeypatch.syspath_prepend(package.parent)
    package.write_text("x = 1")
    (tmp_path / "near_by.py").write_text("x = 1")
    (tmp_path / "mine.py").write_text("import far_away, near_by")
    load_file(tmp_path / "mine.py")
    assert str(tmp_path / "near_by.py") in code_that_ran()
    assert str(package) not in code_that_ran()


def test_lesson_7_goes_on_if_numba_does_not_load(monkeypatch, tmp_path):
    (tmp_path / "numba.py").write_text("raise ImportError('Numba needs NumPy 2.0 or less')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "numba", raising=False)
    assert compiling.why_no_numba() == "Numba does not load (Numba needs NumPy 2.0 or less)"


USE_A_LOOP = (
    "import numpy as np; from lessons.loops import fetch_row; fetch_row(np.ones((2, 2)), 1)"
)


def test_a_damaged_or_unwritable_cache_only_costs_compiling_again(loops, tmp_path):
    assert python("-c", USE_A_LOOP, NUMBA_CACHE_DIR=str(tmp_path)).returncode == 0
    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(index.read_bytes()[:20])
    assert python("-c", USE_A_LOOP, NUMBA_CACHE_DIR=str(tmp_path)).returncode == 0
    assert index.stat().st_size > 20
    index.unlink()
    index.mkdir()  # Even the superuser cannot write a file here now.
    assert python("-c", USE_A_LOOP, NUMBA_CACHE_DIR=str(tmp_path)).returncode == 0
