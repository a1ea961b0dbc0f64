"""Intervals, verdicts, tuning and labels, on made-up outcomes whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest

from minimemnet import Dataset, Split, UserError, fit, load_data
from minimemnet.corpus.question import Skipped
from minimemnet.corpus.untokenized import parse_passage, parse_question
from minimemnet.reports import formatting
from minimemnet.reports.bootstrap import Bootstrap, documents, interval
from minimemnet.reports.question_types import question_type
from minimemnet.reports.reproduction import jobs, published, study
from minimemnet.reports.reproduction.cache import Cache
from minimemnet.reports.reproduction.claims import CLAIMS, judge
from minimemnet.reports.reproduction.evidence import Evidence, together
from minimemnet.reports.reproduction.jobs import Job, Outcome, run_job
from minimemnet.reports.reproduction.markdown import to_markdown
from minimemnet.reports.reproduction.options import PAPER_GRID
from minimemnet.reports.reproduction.report import make_report
from minimemnet.reports.reproduction.rows import ROWS, select_rows
from minimemnet.reports.reproduction.study import Findings, Plan, Result, Study
from minimemnet.training.inference import average
from minimemnet.training.registry import make_settings
from minimemnet.training.run import score_predictions

N = 200


@pytest.fixture(scope="module")
def data():
    return load_data(f"toy-clinic:questions={4 * N},candidates=4")


def outcome(em=0.0, peak=0.1, dev_em=0.0):
    def full(value):
        return np.full(N, value, np.float32)

    return Outcome(
        full(em),
        full(em),
        full(peak),
        full(20),
        np.empty(0, np.float32),
        dev_em,
        1,
        5,
        1.0,
        1.0,
        "a CPU",
    )


def results(**outcomes):
    return {
        name: Result(ROWS[name], make_settings(ROWS[name].model), own)
        for name, own in outcomes.items()
    }


def right_on(first, end):
    return (np.arange(N) >= first) & (np.arange(N) < end)


def verdict(data, claim, outcomes):
    found = judge(Evidence(data, results(**{name: [own] for name, own in outcomes.items()})))
    return next(own["verdict"] for own in found if own["claim"] == claim)


def test_the_interval_is_the_textbook_one_for_independent_questions(rng):
    marks = rng.random(1000) < 0.3
    found, error = interval(Bootstrap(np.arange(1000)).mean(marks)), marks.std() / 1000**0.5
    assert found.value == pytest.approx(marks.mean())
    assert found.high - found.low == pytest.approx(2 * 1.96 * error, rel=0.08)


def test_repeating_a_documents_questions_adds_no_certainty(rng):
    marks = rng.random(50)
    repeated = Bootstrap(np.arange(50).repeat(20)).mean(marks.repeat(20))
    np.testing.assert_allclose(repeated, Bootstrap(np.arange(50)).mean(marks))


def test_comparisons_are_paired(rng):
    bootstrap, marks = Bootstrap(np.arange(50)), rng.random(50)
    found = interval(bootstrap.mean(marks + 0.001) - bootstrap.mean(marks))
    assert (found.low, found.high) == pytest.approx((0.001, 0.001))


def test_rounding_error_is_no_gain():
    found = interval(np.full(100, 0.1 + 0.2) - 0.3)
    assert (found.low, found.high) == (0, 0)


def test_few_documents_give_no_bounds_and_no_questions_no_value():
    bootstrap, marks = Bootstrap(np.arange(30)), np.ones(30)
    assert interval(bootstrap.mean(marks, np.arange(30) < 10)).low == 1
    assert interval(bootstrap.mean(marks, np.arange(30) < 9)).low is None
    assert interval(bootstrap.mean(marks, np.zeros(30, bool))) is None


def test_overlapping_passages_are_one_document_unless_generated():
    shared = "This sentence is long enough to be no accident of [[style]]."
    passages = f"[[Ann]] ran. {shared}", "[[Bob]] sat.", f"{shared} [[Cy]] hid."
    questions = tuple(replace(parse_question(p, "___ did"), answers=("x",)) for p in passages)
    assert documents(Split("real", questions)).tolist() == [0, 1, 0]
    assert documents(Split("toy", questions, generated=True)).tolist() == [0, 1, 2]


def test_a_single_book_is_drawn_in_stretches_whatever_the_order_of_its_questions(rng):
    lines = [f"On day {day} of the long walk through the hills [[Ann]] ran." for day in range(620)]
    question = replace(parse_question("[[Ann]] ran.", "___ did"), answers=("x",))
    book = [parse_passage(" ".join(lines[day : day + 20]), ()) for day in range(600)]
    days = rng.permutation(600)
    found = documents(Split("book", tuple(replace(question, passage=book[day]) for day in days)))
    in_book_order = found[days.argsort()]
    assert np.count_nonzero(np.diff(in_book_order)) == found.max() >= 14
    assert np.bincount(found)[:-1].min() >= 30
    assert interval(Bootstrap(found).mean(rng.random(600))).low is not None


def test_questions_about_one_passage_are_never_cut_apart():
    question = replace(parse_question("[[Ann]] ran.", "___ did"), answers=("x",))
    assert not documents(Split("one", (question,) * 100)).any()


@pytest.mark.parametrize(
    ("claim", "better", "worse"),
    [
        ("Vanilla loses to max-freq", "max-freq", "vanilla"),
        ("The pointer helps", "pointer", "vanilla"),
        ("Anonymization helps", "anonymized", "vanilla"),
        ("The attention feature helps", "attention-feat", "anonymized"),
        ("Ten candidates inflate the score", "vanilla-ten-candidates", "vanilla"),
        ("Query-only nearly matches the MemNet", "query-only", "vanilla"),
    ],
)
def test_a_comparison_can_hold_fail_or_be_unclear(data, claim, better, worse):
    def against(first, end):
        marks = {better: outcome(right_on(first, end)), worse: outcome(right_on(0, 90))}
        return verdict(data, claim, marks)

    assert against(0, 120) == "holds"
    assert against(0, 60) == "fails"
    assert against(100, 195) == "unclear"  # ahead, but on other questions, so perhaps by luck


def test_a_tie_is_nearly_a_match_and_no_gain(data):
    same = dict.fromkeys(["vanilla", "query-only", "pointer"], outcome(right_on(0, 90)))
    assert verdict(data, "Query-only nearly matches the MemNet", same) == "holds"
    assert verdict(data, "The pointer helps", same) == "unclear"


def test_unseen_answers_explain_a_gap_only_if_it_closes_on_seen_ones(data):
    def explained(vanilla, max_freq):
        marks = {"vanilla": outcome(vanilla), "max-freq": outcome(max_freq)}
        return verdict(data, CLAIMS[1].text, marks)

    seen, half = Evidence(data, {}).seen, right_on(0, 100)
    assert explained(half & seen, half) == "holds"
    assert explained(0, half) == "fails"  # as far behind on seen answers
    assert explained(seen, 0) == "fails"  # there is no gap to explain
    assert explained(seen & right_on(0, 60), half) == "unclear"


def test_flat_attention_can_hold_fail_or_be_unclear(data):
    peaks = {"holds": 0.08, "fails": 0.5, "unclear": np.where(right_on(0, 100), 0.05, 0.25)}
    for expected, peak in peaks.items():
        assert verdict(data, "Attention is flat", {"anonymized": outcome(peak=peak)}) == expected


def test_a_variant_is_set_against_the_same_seeds_of_its_model(data):
    plain = [outcome(right_on(0, 100), dev_em=40), outcome(1, dev_em=90)]
    found = results(vanilla=plain, **{"vanilla-2-hops": [outcome(right_on(0, 80), dev_em=35)]})
    comparison = make_report(data, Findings(found), "")["rows"]["vanilla-2-hops"]["comparison"]
    assert (comparison["test_em"]["value"], comparison["dev_em"]) == pytest.approx((-10, -5))


@pytest.fixture
def run_study(data, tmp_path, monkeypatch):
    """A study whose jobs end as `end_of(settings)` says, without any training."""

    def run(end_of, names, **plan):
        def run_jobs(jobs, data, processes):
            yield from ((job, end_of(job.settings)) for job in jobs)

        monkeypatch.setattr(study, "run_jobs", run_jobs)
        return Study(data, Plan(select_rows(names, False), **plan), Cache(tmp_path)).run()

    return run


def test_each_row_chooses_on_dev_among_the_settings_that_it_can_vary(run_study, data):
    def end_of(settings):
        if settings.lr == 0.01:
            return UserError("the loss is nan")
        dev_em = (settings.lr == 0.001) + (settings.dim == 200) + (settings.hops == 2)
        return outcome(em=dev_em == 0, dev_em=dev_em)  # the test split prefers the worst

    names = ["vanilla-3-hops", "query-only", "max-freq"]
    findings = run_study(end_of, names, grid=PAPER_GRID, seeds=1)
    chosen = {
        n: (r.settings.lr, r.settings.dim, r.settings.hops) for n, r in findings.results.items()
    }
    assert chosen["vanilla"] == (0.001, 200, 2)
    assert chosen["vanilla-3-hops"] == (0.001, 200, 3)
    assert chosen["query-only"] == (0.001, 200, 1)
    assert {model: len(own) for model, own in findings.trials.items()} == {
        "vanilla": 27,
        "query-only": 9,
        "max-freq": 1,
        "vanilla-3-hops": 9,
    }
    assert "| `vanilla` | `0.001` | `200` | `2` | **3.0** |" in to_markdown(
        make_report(data, findings, "")
    )


def test_the_untrained_pointer_stays_untrained(run_study):
    findings = run_study(lambda settings: outcome(), ["pointer,pointer-untrained"], epochs=4)
    assert [result.settings.epochs for result in findings.results.values()] == [4, 0]


@pytest.mark.parametrize("names", [["vanilla-2-hops", "max-freq"], ["vanilla"]])
def test_a_row_that_fails_is_named_and_the_others_are_reported(run_study, data, names):
    def end_of(settings):
        fails = (settings.model, settings.hops, settings.seed) == ("vanilla", 1, 1)
        return UserError("out of memory") if fails else outcome()

    report = make_report(data, run_study(end_of, names), "")
    assert set(report["rows"]) == set(names) - {"vanilla"}
    assert report["claims"] == []
    assert "**`vanilla` failed, and is left out:** `out of memory`" in to_markdown(report)


def test_an_ensemble_scores_as_evaluate_does(small_data, monkeypatch):
    monkeypatch.setattr(jobs, "_ENSEMBLED", {"pointer"})
    questions = small_data.test.questions
    runs = [fit(small_data, "pointer", epochs=0, seed=seed) for seed in range(3)]
    readings = map(average, zip(*(run.read(questions) for run in runs), strict=True))
    expected = score_predictions(list(readings), runs)["all"]
    joint = together(
        [run_job(Job(run.settings, "", "numpy"), small_data) for run in runs], questions
    )
    assert 100 * joint.f1.mean() == pytest.approx(expected["f1"])
    assert joint.parameters == 3 * runs[0].parameters


def test_a_job_runs_on_cupy(small_data, cupy_backend):
    settings = make_settings("pointer", epochs=0)
    on_cpu, on_gpu = (
        run_job(Job(settings, "", b), small_data) for b in ("numpy", cupy_backend.name)
    )
    np.testing.assert_allclose(on_gpu.peak, on_cpu.peak, rtol=1e-4)


def named(data, *splits):
    """`data` under other names and sizes, which skipped questions make up."""

    def split(own, name, size):
        return Split(name, own.questions, (Skipped("", ""),) * (size - len(own.questions)))

    parts = zip((data.train, data.dev, data.test), splits, strict=True)
    return Dataset("files", *(split(own, *wanted) for own, wanted in parts))


@pytest.mark.parametrize(
    ("train", "test", "clicr", "cbt"),
    [
        (("train1.0.json", 91_344), ("test1.0.json", 7184), "", "NE (other data)"),
        (("train1.0.json", 11_504), ("test1.0.json", 3302), " (other data)", "NE (other data)"),
        (("cbtest_V_train.txt", 10**5), ("cbtest_V_test_2500ex.txt", 2500), " (other data)", "V"),
        (
            ("cbtest_V_train.txt", 900),
            ("cbtest_V_test_2500ex.txt", 2500),
            " (other data)",
            "V (other training data)",
        ),
        (
            ("cbtest_V_train.txt", 10**5),
            ("cbtest_V_test_2500ex.txt", 300),
            " (other data)",
            "NE (other data)",
        ),
    ],
)
def test_published_figures_are_marked_unless_the_data_is_the_papers(data, train, test, clicr, cbt):
    renamed = named(data, train, ("dev", 6391), test)
    page = to_markdown(make_report(renamed, Findings(results(vanilla=[outcome()])), ""))
    assert f"| Paper, CliCR{clicr}: EM / F1 |" in page and f"| Paper, CBT-{cbt}: EM |" in page
    assert ("| 67.5 (68.1) |" if cbt.startswith("V") else "| 44.5 (57.1) |") in page


def test_cbt_is_judged_by_the_papers_claims_about_cbt(data):
    cbt = named(data, ("rebuilt.txt", 10**5), ("dev", 2000), ("cbtest_NE_test_2500ex.txt", 2500))
    seen = Evidence(data, {}).seen

    def report(vanilla, max_freq):
        marks = results(vanilla=[outcome(vanilla)], **{"max-freq": [outcome(max_freq)]})
        return make_report(cbt, Findings(marks), "")

    def verdicts(report):
        return {own["claim"]: own["verdict"] for own in report["claims"]}

    claims = ["Vanilla beats max-freq", "Unseen answers lower the score"]
    assert verdicts(report(seen, 0)) == dict.fromkeys(claims, "holds")
    assert verdicts(report(~seen, 1)) == dict.fromkeys(claims, "fails")
    assert "**Trained on `rebuilt.txt`, not on" in to_markdown(report(seen, 0))


def test_published_figures_stand_beside_the_matching_row():
    other = published.Relation(False, None, None)
    assert published.figures("best-window", other)["clicr"] == {
        "em": 30.3,
        "f1": 36.8,
        "pretrained": False,
    }
    assert published.figures("attention-feat-only", other)["clicr"]["pretrained"]
    assert make_settings("stanford").names == "numbered"
    assert make_settings("gated-attention").names == "real"


def test_a_users_name_stays_text():
    assert formatting.code("<b>a\n# b") == "`<b>a # b`"
    assert formatting.code("`a`` <i>") == "``` `a`` <i> ```"


def test_rows_take_settings_and_later_ones_take_precedence():
    asked = [
        "recurrent:epochs=1,lr=0.1",
        "qanet:epoch-size=9,epochs=2,seeds=3 pointer-untrained:epochs=4",
    ]
    rows = select_rows(asked, has_vectors=False)
    assert (rows["qanet"].label(), rows["qanet"].seeds) == ("qanet:epochs=2,lr=0.1,epoch-size=9", 3)
    assert rows["stanford-real-names"].given == {"epochs": 1, "lr": 0.1}
    assert rows["pointer-untrained"].label() == "pointer-untrained"


def test_a_row_that_is_named_twice_with_other_settings_is_two_rows():
    asked = ["pointer", "pointer:window=1", "pointer:window=3,attention=scaled", "pointer:window=1"]
    assert list(select_rows(asked, has_vectors=False)) == asked[:3]


def test_an_ablation_brings_its_plain_model_with_the_same_settings():
    plain, ablated = select_rows(["attentive-bilinear:freeze-embeddings"], False).values()
    assert plain.given == ablated.given == {"freeze_embeddings": True}


def test_each_of_the_papers_tables_has_its_own_seen_questions(data):
    run = fit(data, "max-freq")
    as_entity = np.array([q.target in run.origin.entities for q in data.test.questions])
    as_answer = np.array([q.target in run.origin.answers for q in data.test.questions])
    assert as_entity.sum() > as_answer.sum()
    report = make_report(data, Findings(results(vanilla=[outcome(as_answer)])), "")
    em, on_entities = 100 * as_answer.mean(), 100 * as_answer.sum() / as_entity.sum()
    line = f"| {em:.1f} / {em:.1f} ({on_entities:.1f}) | 12.8 / 16.8 (21.0) | {em:.1f} (100.0) |"
    assert line in to_markdown(report)


def test_the_kinds_of_question_have_their_own_scores_and_intervals(data):
    verbatim = np.array([question_type(q) == "verbatim" for q in data.test.questions])
    report = make_report(data, Findings(results(vanilla=[outcome(verbatim)])), "")
    assert report["rows"]["vanilla"]["by_kind"]["verbatim"]["n"] == verbatim.sum()
    assert "| 100.0 [100.0, 100.0] | 0.0 [0.0, 0.0] | 0.0 [0.0, 0.0] |" in to_markdown(report)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ("pointer:hidden=2", "has no part for --hidden"),
        ("qanet:epochs=1,bidaf", "'bidaf' is not a setting"),
        ("qanet:epochs", "a whole number"),
        ("qanet:lr=fast", "needs a number"),
        ("qanet:seeds=0", "at least 1"),
    ],
)
def test_a_mistake_in_a_rows_settings_is_named(asked, message):
    with pytest.raises(UserError, match=message):
        select_rows([asked], has_vectors=False)
