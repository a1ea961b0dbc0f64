import io
import json
from pathlib import Path

import pytest

from minimemnet import fit, load_run

PASSAGE = (
    "The patient had [[a fever]] at night. She was treated with [[aspirin]] for three days. "
    "Later [[Dr Ngô]] ordered a [[chest X-ray]] at once."
)
QUERY = "She was treated with ___ for three weeks."


@pytest.fixture(scope="module")
def runs(small_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    settings = {
        "similar": {"model": "sim-window"},
        "frequent": {"model": "max-freq"},
        "sentences": {"model": "vanilla", "memories": "sentence", "candidates": 3},
        "tokens": {"model": "attention-sum"},
        "forgetful": {"model": "sim-window", "memory": 2},
    }
    for name, changes in settings.items():
        fit(small_data, out=folder / name, epochs=0, **changes)
    return folder


@pytest.fixture
def predict(command, runs):
    def run(*names, passage=PASSAGE, query=QUERY, flags=(), encoding="utf-8"):
        Path("note.txt").write_bytes(passage.encode(encoding))
        folders = [runs / name for name in names]
        return command("predict", *folders, "--passage", "note.txt", "--query", query, *flags)

    return run


def as_json(predict, *names, flags=(), **changes):
    status, out, _ = predict(*names, flags=["--json", *flags], **changes)
    assert status == 0
    return json.loads(out)


def test_it_prints_the_answer_and_the_window_behind_it(predict):
    status, out, err = predict("similar")
    assert (status, err) == (0, "")
    assert out.startswith("answer: aspirin\n")
    assert "She was >> treated with aspirin for three << days ." in out
    assert "ranks 1 of 4; an even share is 0.250" in out
    assert "(generated)" in out


def test_json_has_the_ranking_of_the_library(predict, runs):
    found = as_json(predict, "similar")
    ranking = [(entry["answer"], entry["probability"]) for entry in found["ranking"]]
    assert ranking == load_run(runs / "similar").predict(PASSAGE, QUERY)
    assert found["answer"] == "aspirin"
    assert found["windows"][0]["text"] == "treated with aspirin for three"


def test_several_runs_answer_by_their_mean_probabilities(predict):
    def shares(*names):
        return {e["answer"]: e["probability"] for e in as_json(predict, *names)["ranking"]}

    similar = shares("similar")
    expected = {name: (share + 1 / 4) / 2 for name, share in similar.items()}
    assert shares("frequent", "similar") == pytest.approx(expected)
    windows = as_json(predict, "frequent", "similar")["windows"]
    assert windows[0] is None
    assert "aspirin" in windows[1]["text"]  # behind the joint answer, not the first run's


def test_the_window_is_the_answers_best_and_not_its_first(predict):
    passage = "We ran out of [[aspirin]] today. " + PASSAGE
    assert as_json(predict, "similar", passage=passage)["windows"][0]["text"].startswith("treated")


def test_a_sentence_stands_behind_each_of_its_candidates(predict):
    passage = "[[Ann]] met [[Bob]], then [[Bob]] and [[Bob]]."
    found = as_json(predict, "frequent", "sentences", passage=passage)
    assert found["answer"] == "Bob"
    assert found["windows"][1]["unit"] == "sentence"
    assert found["windows"][1]["text"].startswith("Ann met Bob")


def test_a_recurrent_reader_shows_a_mention_in_a_shortened_sentence(predict):
    passage = "so " * 30 + "[[Ann]]" + " on" * 30
    window = as_json(predict, "tokens", passage=passage)["windows"][0]
    assert (window["unit"], window["text"], window["of"]) == ("mention", "Ann", 1)
    assert window["in_context"] == "... " + "so " * 12 + ">> Ann <<" + " on" * 12 + " ..."


def test_it_says_what_limits_an_answer(predict):
    assert "no attention" in predict("frequent")[1]
    assert "trained as an oracle" in predict("sentences")[2]
    assert len(as_json(predict, "forgetful")["ranking"]) == len(
        as_json(predict, "similar")["ranking"]
    )
    assert "and 5 more" in predict("frequent", passage=" ".join(f"[[e{n}]]" for n in range(15)))[1]


def test_a_passage_may_be_saved_and_marked_in_other_ways(predict):
    clean = as_json(predict, "similar")
    assert as_json(predict, "similar", passage=PASSAGE + "\r\n", encoding="utf-8-sig") == clean
    names = [f"--candidate={entry['answer']}" for entry in clean["ranking"]]
    plain = PASSAGE.replace("[[", "").replace("]]", "")
    assert as_json(predict, "similar", passage=plain, flags=names) == clean


def test_unmarked_text_gets_its_names_as_candidates_and_a_note(predict):
    marked = "[[Mary]] met [[Dr. Percy Lee]] in [[York]]. Then she left. Rain fell, cold rain."
    plain = marked.replace("[[", "").replace("]]", "")
    status, out, err = predict("similar", passage=plain, query="Mary met ___ in York.")
    assert status == 0 and err.endswith("capitalised names: Mary, Dr. Percy Lee, York\n")
    assert predict("similar", passage=marked, query="Mary met ___ in York.")[1:] == (out, "")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"passage": "No marks."}, "note.txt: the passage has no entity"),
        ({"passage": ""}, "note.txt: the passage is empty"),
        ({"passage": "An [[open bracket."}, "note.txt: a [[ has no partner"),
        ({"encoding": "utf-16"}, "note.txt, line 1: this is not UTF-8"),
        ({"query": "No gap."}, "--query: the query has no gap"),
        ({"query": "___ and ___"}, "--query: the query has 2 gaps"),
        ({"flags": ["--passage", PASSAGE * 5]}, "save the passage in one"),
    ],
)
def test_a_mistake_names_where_it_is(predict, changes, message):
    status, out, err = predict("similar", **changes)
    assert (status, out) == (2, "")
    assert message in err


def test_a_file_of_questions_with_or_without_answers(command, small_data, monkeypatch):
    run = fit(small_data, "pointer", epochs=1, candidates=2, out="run")
    passage = "[[Ann]] ran home. [[Bob]] sat down. [[Cy]] left."
    records = [
        {"id": "a", "passage": passage, "query": "[MASK] sat down."},
        {"id": "b", "passage": passage, "query": "___ ran home.", "answer": "nobody"},
        {"id": "c", "passage": passage, "query": "___ ran home.", "answer": "Cy"},
    ]
    Path("q.jsonl").write_text("\n".join(map(json.dumps, records)))
    words = "predict", run.folder, "--questions", "q.jsonl"
    assert [command(*words, "--out", "a.json")[0] for _ in range(2)] == [0, 2]
    expected = {"a": "Bob", "b": "Ann", "c": "Ann"}
    assert json.loads(Path("a.json").read_text()) == json.loads(command(*words)[1]) == expected
    assert command(*words, "--query", "___")[0] == command("predict", "run")[0] == 2

    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(passage.encode())))
    out = command("predict", "run", "--passage", "-", "--query", "[MASK] sat down.")[1]
    assert out.startswith("answer: Bob")
