import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from minimemnet import UserError, fit, load_data, load_run, read_questions
from minimemnet.runs.archive import FORMAT_VERSION
from minimemnet.training.registry import MODELS

SAVED = Path(__file__).parent / "saved_runs"  # written by released versions: never edit them


@pytest.fixture(scope="module")
def model_bytes(small_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    fit(small_data, epochs=1, dim=2, out=folder)
    return (folder / "model.npz").read_bytes()


def rewritten(model_bytes, path, header=(), **arrays):
    content = dict(np.load(io.BytesIO(model_bytes)))
    text = json.dumps(json.loads(content["header"].tobytes()) | dict(header))
    np.savez(path, **content | {"header": np.frombuffer(text.encode(), np.uint8)} | arrays)
    return path


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_every_released_format_opens_and_resumes(version, tmp_path):
    folder = SAVED / f"format-{version}"
    data = load_data(**{part: SAVED / f"{part}.jsonl" for part in ("train", "dev", "test")})
    run = load_run(folder)
    assert run.evaluate(data.test) == run.metrics["test"] | (
        {"unchecked": True} if version == 1 else {}
    )
    expected = json.loads((folder / "probabilities.json").read_text())
    for reading, probabilities in zip(run.read(data.test.questions), expected, strict=True):
        np.testing.assert_allclose(reading.probabilities, probabilities, rtol=1e-4)

    resumed = fit(data, out=shutil.copytree(folder, tmp_path / "run"), resume=True, epochs=4)
    assert resumed.metrics["resumed_from"] == 3
    assert resumed.metrics["history"][:3] == run.metrics["history"]


@pytest.fixture
def old_run(tmp_path, monkeypatch):
    """Format 1, from --train train.jsonl --dev dev.jsonl --test overlap.jsonl with vectors."""
    monkeypatch.chdir(shutil.copytree(SAVED, tmp_path / "saved"))
    return "format-1-overlap"


def test_an_old_run_whose_splits_overlap_resumes_as_it_was_trained(old_run):
    data = load_data(train="train.jsonl", dev="dev.jsonl", test="overlap.jsonl")
    expected = json.loads(Path(old_run, "losses.json").read_text())
    for epochs in 3, 4:  # The first time migrates it to format 2.
        run = fit(data, out=old_run, resume=True, epochs=epochs)
    assert [row["loss"] for row in run.metrics["history"]] == pytest.approx(expected, rel=1e-4)
    assert (run.metrics["test"]["all"]["n"], run.metrics["splits"]["test"]["left_out"]) == (2, 1)
    assert load_run(old_run).evaluate(data.test)["left_out"] == 1


def test_an_old_run_knows_its_file_by_the_fingerprint_and_never_by_name(old_run):
    run = load_run("format-1-one-file")
    Path("whole.jsonl").rename("renamed.jsonl")
    assert run.evaluate(read_questions("renamed.jsonl")) == run.metrics["test"] | {"left_out": 5}
    Path("test.jsonl").rename("whole.jsonl")
    assert run.evaluate(read_questions("whole.jsonl"))["unchecked"] is True


def test_a_score_that_an_old_run_cannot_check_is_labelled(command):
    words = SAVED / "format-1", SAVED / "format-2", "--test", SAVED / "test.jsonl"
    for name, *flags in ["evaluate"], ["compare"], ["explain", "--out", "page.html"]:
        assert "UNCHECKED" in command(name, *words, *flags)[1]
    assert "UNCHECKED" in Path("page.html").read_text(encoding="utf-8")
    assert json.loads(command("evaluate", *words, "--json")[1])["unchecked"] is True
    assert json.loads(command("compare", *words, "--json")[1])[0]["unchecked"] is True
    assert "UNCHECKED" not in command("evaluate", *words[1:])[1]


def test_a_run_whose_training_text_gives_test_answers_away_resumes_as_it_was_trained(tmp_path):
    folder = SAVED / "format-2-given-away"
    data = load_data(**{part: folder / f"{part}.jsonl" for part in ("train", "dev", "test")})
    run = fit(data, out=shutil.copytree(folder, tmp_path / "run"), resume=True, epochs=3)
    expected = json.loads((folder / "losses.json").read_text())
    assert [row["loss"] for row in run.metrics["history"]] == pytest.approx(expected, rel=1e-4)
    assert (run.metrics["test"]["all"]["n"], run.metrics["splits"]["test"]["left_out"]) == (1, 1)


def test_an_old_impatient_run_gives_its_old_answers():
    folder = SAVED / "format-2-impatient"
    predictions = load_run(folder).read(read_questions(SAVED / "test.jsonl").questions)
    expected = json.loads((folder / "probabilities.json").read_text())
    for prediction, probabilities in zip(predictions, expected, strict=True):
        np.testing.assert_allclose(prediction.probabilities, probabilities, rtol=1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_a_run_answers_the_same_after_saving(name, small_data, tmp_path):
    fit(small_data, name, epochs=1, dim=4, out=tmp_path)
    runs = fit(small_data, name, epochs=1, dim=4), load_run(tmp_path / "model.npz")
    for before, after in zip(*(run.read(small_data.test.questions) for run in runs), strict=True):
        np.testing.assert_array_equal(before.probabilities, after.probabilities)


def test_any_damage_is_an_error_or_harmless(model_bytes, tmp_path, rng):
    path = tmp_path / "model.npz"
    path.write_bytes(model_bytes)
    intact, refused = load_run(path), 0
    places = [*rng.integers(len(model_bytes), size=150), *range(-450, 200, 3)]
    for place in places:
        flipped = bytearray(model_bytes)
        flipped[place] ^= 1 << rng.integers(8)
        for damaged in (model_bytes[:place], flipped):
            path.write_bytes(damaged)
            try:
                run = load_run(path)
            except UserError as error:
                refused += "model.npz" in str(error)
            else:
                assert run.vocabulary == intact.vocabulary
                assert all(np.array_equal(w, intact.weights[n]) for n, w in run.weights.items())
    assert refused > 1.4 * len(places)


@pytest.mark.parametrize(
    ("header", "arrays", "reason"),
    [
        ({"version": FORMAT_VERSION + 1}, {}, "a newer minimemnet saved it"),
        ({"settings": {"telepathy": 1}}, {}, "newer minimemnet"),
        ({"settings": {"model": "oracle", "dim": 2}}, {}, "model 'oracle'.* or upgrade"),
        ({"format": "something else"}, {}, "not a model that minimemnet saved"),
        ({"words": [[]]}, {}, "damaged"),
        ({"settings": None}, {}, "damaged"),
        ({}, {"weights/W": np.zeros((2, 2), np.float32)}, r"weights/W is float32 \(2, 2\)"),
    ],
)
def test_a_newer_or_altered_model(model_bytes, tmp_path, header, arrays, reason):
    with pytest.raises(UserError, match=reason):
        load_run(rewritten(model_bytes, tmp_path / "model.npz", header, **arrays))


def test_someone_elses_npz(tmp_path):
    np.savez(tmp_path / "model.npz", weights=np.ones(3))
    with pytest.raises(UserError, match="not a model that minimemnet saved"):
        load_run(tmp_path)


def test_loading_never_unpickles(model_bytes, tmp_path):
    class Payload:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    path = rewritten(model_bytes, tmp_path / "model.npz", **{"weights/E": np.array([Payload()])})
    with pytest.raises(UserError, match="damaged"):
        load_run(path)
    assert not (tmp_path / "ran").exists()
    with np.load(path, allow_pickle=True) as unsafe:
        unsafe["weights/E"]
    assert (tmp_path / "ran").exists()
