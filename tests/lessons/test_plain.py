"""The plain network: the lessons against the one file, and both against the library."""

import ast
import json
import sys
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pytest

from lessons import l02_vanilla, l03_pointer, l05_attention_feature, l06_flattery, l07_gpu, memnet
from lessons.kit import begin
from lessons.kit.cells import course
from lessons.kit.library import copy_of
from lessons.kit.plain import records
from lessons.l00_task import encode, encode_all, make_batch, parse, score
from lessons.l04_anonymization import anonymize
from minimemnet import load_data
from minimemnet.backend import Backend
from minimemnet.data import __main__ as command
from minimemnet.training import metrics
from minimemnet.training.registry import configure
from minimemnet.training.start import start_training
from minimemnet.training.trainer import Trainer
from tests.processes import ROOT, python

FILE = ROOT / "lessons" / "memnet.py"
FEATURE = partial(l02_vanilla.network, head=l05_attention_feature.feature_classifier)
STAGES = {
    "vanilla": (l02_vanilla.vanilla_model, dict, "vanilla", {}),
    "pointer": (l03_pointer.pointer_model, dict, "pointer", {}),
    "anonymized": (l02_vanilla.vanilla_model, anonymize, "anonymized", {}),
    "attention-feat": (FEATURE, anonymize, "attention-feat", {}),
    "scaled": (
        l05_attention_feature.scaled_model,
        anonymize,
        "anonymized",
        {"attention": "scaled"},
    ),
    "query-only": (l06_flattery.query_only, dict, "query-only", {}),
}


def definitions(path):
    """The text of each function, class and constant at the top level of a file."""
    source, found = path.read_text(encoding="utf-8"), {}
    for node in ast.parse(source).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            found[node.name] = ast.get_source_segment(source, node)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            found[ast.unparse(node).split()[0].rstrip(":")] = ast.unparse(node)
    return found


def test_the_one_file_is_the_code_of_lessons_0_to_5():
    taught = {name: code for s in course()[:6] for name, code in definitions(s.path).items()}
    in_file = definitions(FILE)
    del in_file["main"]
    assert in_file == {name: taught.get(name) for name in in_file}


def test_the_one_file_needs_only_numpy_and_for_the_gpu_cupy():
    source = FILE.read_text(encoding="utf-8")
    nodes = list(ast.walk(ast.parse(source)))
    imported = {n.module for n in nodes if isinstance(n, ast.ImportFrom)}
    imported |= {alias.name for n in nodes if isinstance(n, ast.Import) for alias in n.names}
    assert {name.split(".")[0] for name in imported} - sys.stdlib_module_names == {"numpy", "cupy"}


@pytest.fixture(scope="module")
def data():
    """One batch, whose questions differ in their numbers of windows and candidates."""
    sets = [load_data(f"{name}:questions=16") for name in ("toy-clinic", "toy-stories")]
    questions = sets[0].train.questions + sets[1].train.questions
    return replace(sets[0], train=replace(sets[0].train, questions=questions))


def twins(data, stage, optimizer):
    """The library's trainer in float64, and the plain network's copy of its start."""
    _, rename, name, changes = STAGES[stage]
    first = start_training(data, *configure(name, changes | {"optimizer": optimizer}), Backend())
    first.run.weights = {name: w.astype(np.float64) for name, w in first.run.weights.items()}
    trainer = Trainer(first.run, first.examples)
    trainer.optimizer.weights.pop("scale", None)  # the lessons' scale is a constant
    w, words, labels = copy_of(trainer)
    questions = [parse(record) for record in records(data.train.questions)]
    examples = [encode(rename(question), words, labels) for question in questions]
    return trainer, w, examples, np.array([question["target"] for question in questions])


def assert_same_weights(w, trainer):
    for name, theirs in copy_of(trainer)[0].items():
        np.testing.assert_allclose(w[name], theirs, rtol=1e-5, atol=1e-7, err_msg=name)


@pytest.mark.parametrize("stage", STAGES)
def test_a_plain_stage_equals_the_librarys_over_20_steps(stage, data, rng):
    trainer, w, examples, answers = twins(data, stage, "adam")
    model = STAGES[stage][0]
    losses = list(l02_vanilla.train(model, w, examples, answers, 20, rng))
    assert losses == pytest.approx([trainer.epoch() for _ in range(20)], rel=1e-6)
    assert losses[-1] < losses[0]
    assert_same_weights(w, trainer)
    picks = list(l02_vanilla.predict(model, w, examples, point=stage == "pointer"))
    assert picks == [p.probabilities.argmax() for p in trainer.run.read(data.train.questions)]


@pytest.mark.parametrize(
    ("step", "optimizer"), [(l07_gpu.lazy_step, "lazy-adam"), (l07_gpu.dense_step, "adam")]
)
def test_lesson_7s_steps_equal_the_librarys(step, optimizer, data, rng):
    trainer, w, examples, answers = twins(data, "vanilla", optimizer)
    state = l07_gpu.start(w)
    for t in range(1, 21):
        chosen = rng.permutation(32)[:5]
        batch = make_batch([examples[i] for i in chosen])
        step(l02_vanilla.vanilla_model, state, t, batch, answers[chosen])
        trainer.step(trainer.examples.batch(chosen, Backend()), answers[chosen])
    assert_same_weights(state["w"], trainer)


def test_the_one_file_finds_that_a_scale_lets_the_classifier_read(tmp_path, run_main):
    source = "toy-clinic:questions=1000,candidates=12"
    assert run_main(command.main, "export", source, "--out", tmp_path / "data")[0] == 0

    def test_em(*flags):
        result = python("-I", FILE, tmp_path / "data", *flags)
        lines = result.stdout.decode().splitlines()
        assert float(lines[0].removeprefix("gradient error ")) < 1e-5, result.stderr
        return float(lines[-1].removeprefix("test EM "))

    flat = test_em("--model", "anonymized")
    assert test_em("--model", "anonymized", "--scale", "10") > flat + 15
    assert test_em("--model", "pointer", "--epochs", "1") > flat + 15
    assert test_em("--model", "attention-feat") > flat


RECORD = {"passage": "[[fox]] ran\n\n[[owl]] flew", "query": "@placeholder flew", "answer": ["owl"]}


@pytest.fixture
def one_file(tmp_path, monkeypatch, capsys):
    """Runs the file on these lines as train and dev, and gives its status, output and errors."""

    def run(lines, *flags, test=None):
        for split, own in {"train": lines, "dev": lines, "test": test or lines}.items():
            record = RECORD | ({} if test else {"query": f"{RECORD['query']} to {split}"})
            texts = [line if isinstance(line, str) else json.dumps(record | line) for line in own]
            (tmp_path / f"{split}.jsonl").write_text("\r\n".join(texts), encoding="utf-8-sig")
        monkeypatch.setattr(sys, "argv", ["memnet.py", str(tmp_path), *flags])
        try:
            status = memnet.main() or 0
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([" "], "train.jsonl has no question"),
        ([{}, "{"], "train.jsonl, line 2"),
        (['{"query": "b"}'], "KeyError: 'passage'"),
        ([{"answer": "owl"}], "must be a list"),
        ([{"query": "___ flew"}], "no question with a @placeholder"),
    ],
)
def test_the_one_file_says_what_is_wrong_with_a_file(one_file, lines, cause):
    status, _, err = one_file(lines)
    assert status == 2 and "is not as `minimemnet data export` writes" in err and cause in err


def test_a_question_that_cannot_be_answered_counts_as_wrong(one_file):
    bad = [{"answer": ["hen"]}, {"query": "it flew"}, {"passage": "it flew"}]
    status, out, err = one_file([{}, *bad], "--model", "pointer")
    assert status == 0 and out.endswith("test EM 25.0\n") and "test question 3 has no" in err


def test_the_one_file_refuses_a_test_question_that_it_would_train_on(one_file):
    status, _, err = one_file([{}], test=[{}])
    assert status == 2 and "dev question 1 is in an earlier split too" in err


@pytest.mark.parametrize("ignores_marks", [False, True])
def test_the_one_file_scores_as_the_library_does(ignores_marks):
    names = ["HER2+", "HER2-", "her2 +", "the hen", "hen .", "hen", "x - ray", "xray", "a", "U.S."]
    for name, answer in product(names, names):
        record = {"passage": f"[[{name}]]", "query": "", "answer": [answer]}
        question = memnet.parse(record | {"ignores_marks": ignores_marks})
        expected = 100 * metrics.exact_match(name, [answer], ignores_marks)
        assert memnet.score([question], [0]) == expected, (name, answer)


def test_the_seed_decides_the_run(one_file):
    first, again, other = (one_file([{}], "--model", "pointer", "--seed", n) for n in "112")
    assert first == again != other


@pytest.mark.gpu
@pytest.mark.parametrize("model", memnet.MODELS)
def test_the_one_file_trains_on_a_gpu_as_on_a_cpu(one_file, model):
    lines = [{}, {"passage": "a [[hen]] flew\n\n[[owl]] sat by [[owl]]", "answer": ["hen"]}]
    assert one_file(lines, "--model", model, "--gpu") == one_file(lines, "--model", model)


def test_the_gpu_flag_needs_cupy(one_file, monkeypatch):
    monkeypatch.setattr(memnet, "find_spec", lambda name: None)
    status, _, err = one_file([{}], "--gpu")
    assert status == 2 and "needs CuPy" in err


@pytest.mark.parametrize("point", [False, True])
def test_the_kit_reports_what_the_pages_code_answered(point):
    lesson = begin(3, "toy-clinic:questions=80")
    data = {split: [parse(r) for r in records] for split, records in lesson.records.items()}
    examples, words, _ = encode_all(data)
    w = l02_vanilla.initial_weights(len(words), 1, 50, lesson.rng)
    fitted = l02_vanilla.fit(l03_pointer.pointer_model, w, data, examples, 1, 0, point)
    result = lesson.result("mine", fitted)
    assert len(set(fitted["picks"])) > 2
    assert result.scores["all"]["em"] == pytest.approx(score(data["test"], fitted["picks"]))
    assert [reading.probabilities.argmax() for reading in result.readings] == fitted["picks"]
    theirs = lesson.train("theirs", "pointer", epochs=0).readings[0]
    assert result.readings[0].spans.tolist() == theirs.spans.tolist()
