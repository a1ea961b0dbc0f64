"""memnet-plus: its features by hand, each ingredient's gradient, and what it must never see."""

from dataclasses import replace

import numpy as np
import pytest

from minimemnet import fit, load_run
from minimemnet.backend import get_backend
from minimemnet.corpus.question import Split
from minimemnet.corpus.untokenized import parse_question
from minimemnet.rivals.window_readers import window_features
from minimemnet.rivals.window_readers.blanking import blanked_questions
from minimemnet.rivals.window_readers.matching import Match, Passage
from minimemnet.rivals.window_readers.memnet_plus import INGREDIENTS
from minimemnet.rivals.window_readers.spelling import abbreviates, trigrams
from minimemnet.training.gradient_check import check_model, check_questions
from minimemnet.training.inference import prepare
from minimemnet.training.registry import build_model, make_settings
from tests.corpus.samples import with_a_dev_of_its_own

BACKEND = get_backend("numpy")
QUICK = {"without": "extra-questions", "dim": 4, "hidden": 8}


def match(passage, query, subwords=True):
    question = parse_question(passage, query)
    return Match(Passage(question.passage, subwords), question.query, question.gap)


def examples_of(questions, **changes):
    settings = make_settings("memnet-plus", **changes)
    return prepare(build_model(settings), questions, settings)


@pytest.fixture(scope="module")
def run(small_data):
    return fit(small_data, "memnet-plus", without="extra-questions")


@pytest.mark.parametrize("without", ["", *INGREDIENTS, ",".join(INGREDIENTS)])
def test_the_gradient_without_each_ingredient(without, rng):
    settings = make_settings("memnet-plus", without=without, window=1)
    comparisons = check_model(build_model(settings), settings, BACKEND, rng)
    assert [str(comparison) for comparison in comparisons if not comparison.ok] == []


def test_trigrams():
    assert trigrams("an owl") == {"<an", "an>", "<ow", "owl", "wl>"}
    assert trigrams("(") == {"<(>"}


@pytest.mark.parametrize(
    ("short", "long", "expected"),
    [
        ("RCTs", "randomised controlled trial", True),
        ("IL - 6", "interleukin 6", True),
        ("TCR", "randomised controlled trial", False),
        ("Rat", "randomised controlled trial", False),
    ],
)
def test_abbreviations(short, long, expected):
    assert abbreviates(short, long) == expected


def test_alignment_is_by_place_and_stops_at_the_sentence():
    found = window_features.alignment(
        match("so [[Ann]] ran\n\nran [[Ann]] so\n\n[[Bob]] ran", "so ___ ran"), 1
    )
    assert found[:, :2].tolist() == [[1, 1], [0, 0], [0, 1]]
    assert found[:, 2:].tolist() == [[0.5, 0.5], [0.5, 0.5], [0, 1]]  # the candidate's mean


def test_subwords_match_forms_of_a_word():
    texts = "[[Ann]] jumps", "___ jumped"
    assert window_features.alignment(match(*texts), 1)[0, 1] == pytest.approx(3 / np.sqrt(5 * 6))
    assert window_features.alignment(match(*texts, subwords=False), 1)[0, 1] == 0


def test_an_entity_answers_to_its_alias():
    texts = "[[heart attack]] ( [[MI]] ) follows [[stress]]", "___ causes [[MI]]"
    assert match(*texts).alike[0, 2] == 1
    assert match(*texts, subwords=False).alike[0, 2] == 0


def test_repeats():
    passage = "[[red fox]] met [[fox]] , [[owl]] and [[grey seal]]"
    found = window_features.repeats(match(passage, "[[red fox]] and ___ ( [[GS]] )"))
    assert found[:, 0].tolist() == [1, 0, 0, 0]  # named in full
    assert found[:, 5].tolist() == [1, 1, 0, 0]  # within a token
    assert found[:, -1].tolist() == [0, 0, 0, 1]  # abbreviated in brackets after the gap


def test_the_whole_query_counts_words_beyond_the_window():
    passage = "[[Ann]] a b c d e gardens\n\n[[Bob]] a b c d e kitchens"
    ann, bob = window_features.whole_query(match(passage, "gardens w x y z ___"))
    assert (ann[:3] > 0).all()
    assert not ann[3:6].any()  # it is on the other side
    assert not bob.any()


def test_salience_counts_mentions():
    found = window_features.salience(match("[[Ann]] met [[Bob]] and [[ann]]", "___ ran"))
    assert np.exp(found[:, 0]) == pytest.approx([2, 1, 2])


def test_no_name_has_a_vector():
    question = parse_question("so [[Ann]] saw the [[owl]] again", "the ___ saw [[Ann]]")
    examples = examples_of([question])
    ids = examples.batch(np.arange(1), BACKEND).neighbour_ids[0]
    assert [[examples.text.words[i] for i in row] for row in ids] == [
        ["so", "saw", "the", "saw"],
        ["the", "", "the", "saw"],
    ]
    assert not examples.text.passages.words.row(0)[list(question.passage.mentions)].any()


def test_dropout_is_for_training_only(rng):
    examples, indices = examples_of(check_questions(), dropout=0.5), np.arange(4)
    assert examples.batch(indices, BACKEND).dropout_mask is None
    assert set(np.unique(examples.batch(indices, BACKEND, rng).dropout_mask)) == {0, 2}


def test_a_short_memory_keeps_the_features_of_its_own_windows():
    question = parse_question("[[Ann]] sat\n\n[[Bob]] ran far\n\n[[Cy]] ran", "___ ran far")
    examples = examples_of([question], memory=2, window=2, without=",".join(INGREDIENTS))
    batch = examples.batch(np.arange(1), BACKEND)
    assert batch.owner_ids.tolist() == [[1, 2]]
    assert batch.features[0, :, 3].tolist() == [0.5, -0.5]  # "far", two to the right


def test_blanking_asks_a_later_sentence_about_the_earlier_ones():
    passage = "[[Ann]] met [[Bob]]\n\n[[Ann]] sat\n\nthen [[bob]] saw [[Cy]]\n\n[[Dot]] left"
    twins = [parse_question(passage, "___ ran"), parse_question(passage, "___ sat")]
    made, backwards, _ = blanked_questions(twins, 10)
    assert made.passage.sentences() == [("Ann", "met", "Bob"), ("Ann", "sat")]
    assert made.query.tokens == ("then", "@placeholder", "saw", "Cy")
    assert (made.query.mention_names(), made.target) == (["cy"], "bob")
    assert backwards.passage.mention_names() == ["dot", "bob", "cy", "ann"]
    assert backwards.query.tokens == ("@placeholder", "met", "Bob")
    assert len(blanked_questions(twins, 2)) == 2
    assert blanked_questions(twins, 0) == blanked_questions(twins, -5) == []


def test_extra_questions_are_trained_on_but_not_counted(small_data):
    data = replace(
        small_data, train=replace(small_data.train, questions=small_data.train.questions[:8])
    )
    model = build_model(make_settings("memnet-plus"))
    assert len(model.training_questions(data.train.questions)) > 8
    run = fit(data, "memnet-plus", epochs=1)
    assert run.metrics["splits"]["train"]["questions"] == 8
    assert run.origin.answers == {question.target for question in data.train.questions}


def test_it_learns(run, small_data):
    pointer = fit(small_data, "pointer")
    assert run.metrics["test"]["all"]["em"] > pointer.metrics["test"]["all"]["em"]


def test_an_answer_depends_on_neither_the_truth_nor_the_other_questions(run, small_data):
    questions = small_data.test.questions
    for together in run.read(questions)[:5]:
        (alone,) = run.read([replace(together.question, answers=(), target=None)])
        assert alone.probabilities == pytest.approx(together.probabilities, abs=1e-5)


def test_a_resumed_run_goes_on_with_the_decayed_rate(small_data, tmp_path):
    whole = fit(small_data, "memnet-plus", epochs=3, **QUICK)
    fit(small_data, "memnet-plus", epochs=1, out=tmp_path, **QUICK)
    resumed = fit(small_data, out=tmp_path, resume=True, epochs=3)
    assert resumed.metrics["history"] == whole.metrics["history"]


def test_pretrained_vectors_fill_the_small_words(small_data, tmp_path):
    (tmp_path / "vectors.txt").write_text("the 1 2 3\nwith 4 5 6\n", encoding="utf-8")
    options = {"embeddings": str(tmp_path / "vectors.txt"), "freeze_embeddings": True}
    fit(
        small_data,
        "memnet-plus",
        epochs=1,
        out=tmp_path / "run",
        without="extra-questions",
        **options,
    )
    run = load_run(tmp_path / "run")
    assert run.weights["E"][run.vocabulary.words.index("the")].tolist() == [1, 2, 3]
    assert "with" not in run.vocabulary.words


@pytest.mark.parametrize("model", ["memnet-plus", "self-supervised", "entity-features"])
def test_text_with_nothing_but_entities_trains(model):
    question = parse_question("[[badger]]\n\n[[weasel]]", "___")
    split = Split("bare", (replace(question, answers=("weasel",), target="weasel"),))
    run = fit(with_a_dev_of_its_own(split), model, epochs=1)
    assert np.isfinite(run.metrics["history"][0]["loss"])


def test_blanking_uses_only_the_start_of_a_very_long_passage():
    question = parse_question("We saw [[Ann]] here. " * 2000, "We saw ___ here.")
    made = blanked_questions([question], 100)
    assert made and max(len(each.passage.tokens) for each in made) <= 2000
