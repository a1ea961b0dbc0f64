import json
import multiprocessing
import shutil
import statistics
from pathlib import Path

import pytest

from minimemnet import UserError, fit
from minimemnet.__main__ import main
from minimemnet.reports.reproduction import cache, study
from minimemnet.reports.reproduction.cache import Cache

DATA = "toy-clinic:questions=120,candidates=12"
QUICK = ("reproduce", "--data", DATA, "--epochs", "1", "--seeds", "2")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A folder in which two workers have made every row."""
    folder = tmp_path_factory.mktemp("reproduce")
    (folder / "vectors.txt").write_text("the 0.1 0.2 0.3\nwas 0.3 -0.1 0.2\n")
    flags = ["--embeddings", str(folder / "vectors.txt"), "--out", str(folder / "results")]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert main([*QUICK, "--rows", "all", "--jobs", "2", *flags]) == 0
    return folder


@pytest.fixture
def again(command, finished):
    """Runs the command in a copy of that folder."""
    shutil.copytree(finished, ".", dirs_exist_ok=True)

    def run(*flags):
        quick = QUICK[:1] + QUICK[3:] if "--data" in flags else QUICK
        return command(*quick, "--out", "results", "--overwrite", *flags)

    return run


def read(folder):
    folder = Path(folder, "results")
    report = json.loads((folder / "results.json").read_text(encoding="utf-8"))
    return report, (folder / "results.md").read_text(encoding="utf-8")


def test_a_row_is_what_train_gives(finished):
    row = read(finished)[0]["rows"]["pointer"]
    runs = [fit(DATA, "pointer", epochs=1, seed=seed) for seed in (0, 1)]
    for group in "all", "seen", "unseen":
        for score in "em", "f1":
            expected = [run.metrics["test"][group][score] for run in runs]
            found = row["test"][group][score]
            assert found["by_seed"] == pytest.approx(expected)
            assert found["sd"] == pytest.approx(statistics.stdev(expected), abs=1e-5)
    assert row["parameters"] == runs[0].parameters
    assert row["dev_em"]["by_seed"] == [run.metrics["dev"]["all"]["em"] for run in runs]


def test_the_page_labels_what_could_mislead(finished):
    report, page = read(finished)
    assert not report["failures"]
    assert len(report["claims"]) == 8
    for label in (
        "**This data is generated.**",
        "`vanilla-ten-candidates` (**oracle**)",
        "CliCR (other data)",
        "CBT-NE (other data)",
        "one seed only",
        "--embeddings vectors.txt",
    ):
        assert label in page
    assert finished.name not in page + json.dumps(report)


def test_every_row_is_on_the_page_and_the_oracle_is_not_ranked(finished):
    report, page = read(finished)
    assert all(f"| `{name}`" in page for name in report["rows"])
    ranking = page.split("## Ranking")[1].split("##")[0]
    lines = [line.split(" | ") for line in ranking.splitlines() if line.startswith("|")][2:]
    scores = [float(cells[2].split()[0]) for cells in lines]
    assert scores == sorted(scores, reverse=True)
    assert "ten-candidates" not in ranking


def test_attention_stays_under_its_bound(finished):
    rows = read(finished)[0]["rows"]
    attention = rows["anonymized"]["attention"]
    assert attention["even"] < attention["peak"] < attention["bound"]
    assert rows["vanilla-bilinear"]["attention"]["bound"] is None
    assert rows["max-freq"]["attention"] is None


def test_finished_jobs_are_not_run_again(again, finished, monkeypatch):
    monkeypatch.delattr(study, "run_jobs")
    status, out, _ = again("--rows", "all", "--embeddings", "vectors.txt")  # which has moved
    assert status == 0
    assert read(".")[0]["rows"] == read(finished)[0]["rows"]
    assert out == read(".")[1]


@pytest.mark.parametrize(
    ("flags", "finished_jobs"),
    [
        (["--seeds", "3"], "2 of 3"),
        (["--epochs", "2"], "0 of 2"),
        (["--data", DATA + ",seed=5"], "0 of 2"),
        (["--rows", "best-window-pretrained", "--embeddings", "other.txt"], "0 of 2"),
    ],
)
def test_other_settings_or_data_are_other_jobs(again, monkeypatch, flags, finished_jobs):
    def stop(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(study, "run_jobs", stop)
    Path("other.txt").write_text("the 0.1 0.2 0.3\nwas 0.3 -0.1 0.9\n")
    rows = [] if "--rows" in flags else ["--rows", "pointer"]
    status, _, err = again(*rows, *flags)
    assert status == 130
    assert f"{finished_jobs} jobs are already finished" in err


def test_a_damaged_job_is_run_again(again, finished):
    cut, flipped = sorted(Path("results/cache").glob("random.*"))
    cut.write_bytes(cut.read_bytes()[:200])
    flipped.write_bytes(flipped.read_bytes().replace(b'"dev_em": ', b'"dev_em":9'))
    status, _, err = again("--rows", "random", "--jobs", "1")
    assert status == 0
    assert err.count("will be run again") == 2
    assert read(".")[0]["rows"]["random"]["test"] == read(finished)[0]["rows"]["random"]["test"]


def test_an_edit_to_the_library_gives_new_results(again, monkeypatch):
    monkeypatch.setattr(cache, "_code", lambda: "edited")
    assert "0 of 1 jobs are already finished" in again("--rows", "max-freq")[2]


def test_a_failed_row_gives_status_2_and_a_report_of_the_others(again, monkeypatch):
    def fail(jobs, *arguments):
        yield from ((job, UserError("out of memory")) for job in jobs)

    monkeypatch.setattr(study, "run_jobs", fail)
    status, _, err = again("--rows", "max-freq", "pointer", "--seeds", "3")
    assert status == 2
    assert "the rows that failed: pointer" in err
    assert list(read(".")[0]["rows"]) == ["max-freq"]


def test_an_interrupt_ends_the_workers_and_keeps_finished_jobs(command, monkeypatch):
    save = Cache.save

    def save_and_interrupt(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(Cache, "save", save_and_interrupt)
    flags = "--rows", "max-freq", "stanford", "--epochs", 10**6, "--jobs", 1, "--out", "results"
    status, _, err = command(*QUICK, *flags)
    assert status == 130
    assert "repeat the command" in err
    assert not multiprocessing.active_children()
    assert [path.name.split(".")[0] for path in Path("results/cache").iterdir()] == ["max-freq"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--rows", "paper,nonsense"], "no row or group 'nonsense'"),
        (["--rows", ""], "--rows needs the name"),
        (["--rows", "best-window-pretrained"], "give --embeddings"),
        (["--rows", "pointer", "--embeddings", "file"], "none of these rows reads"),
        (["--embeddings", "missing.txt"], "missing.txt"),
        (["--vary", "windows=1,2"], "'windows' is not a setting"),
        (["--vary", "window"], "has no values"),
        (["--vary", "window=0,1"], "--window must be at least 1"),
        (["--vary", "lr=fast"], "lr needs a number"),
        (["--vary", "seed=1,2"], "give --seeds N"),
        (["--rows", "max-freq", "--vary", "lr=0.1,0.2"], "has no effect in all these rows"),
        (["--seeds", "0"], "--seeds must be at least 1"),
        (["--jobs", "-1"], "--jobs must be at least 1"),
        (["--out", "file"], "a folder is needed"),
        (["--train", "file", "--dev", "other"], "has no test split"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(command, flags, message):
    for name in "file", "other":
        record = {"passage": "[[Ann]] ran", "query": f"___ {name}", "answer": "Ann"}
        Path(name).write_text(json.dumps(record))
    data = [] if "--train" in flags else ["--data", "toy-clinic:questions=20"]
    status, _, err = command("reproduce", "--out", "results", *data, *flags)
    assert status == 2
    assert message in err
    assert not Path("results").exists()


def test_cbt_has_the_papers_answer_types_and_says_what_it_trained_on(command, real_data):
    train, test = (real_data / f"cbt/cbtest_NE_{n}ex.txt" for n in ("valid_2000", "test_2500"))
    flags = "--train", train, "--test", test, "--rows", "max-freq", "--out", "results"
    assert command("reproduce", *flags)[0] == 0
    report, page = read(".")
    assert report["answers"]["ours"]["answer_types_in_test"] == 422
    assert report["rows"]["max-freq"]["test"]["all"]["em"]["mean"] == pytest.approx(35.2, abs=1)
    assert "Trained on the validation file" in page
    assert "CBT-NE (other training data)" in page
