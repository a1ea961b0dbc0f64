from collections import Counter

import numpy as np
import pytest

from minimemnet import UserError, load_data
from minimemnet.corpus.generated.puzzles import TASKS
from minimemnet.corpus.generated.worlds import WORLDS
from minimemnet.corpus.question import GAP
from minimemnet.training.start import fingerprint


def clinic(settings):
    return load_data(f"toy-clinic:questions=800,{settings}")


def has_its_sentence(question):
    filled = tuple(question.answers[0] if t == GAP else t for t in question.query.tokens)
    return filled in question.passage.sentences()


@pytest.mark.parametrize("name", WORLDS)
def test_every_question_is_answerable_and_every_name_says_generated(name):
    data = load_data(f"{name}:questions=80")
    splits = data.train, data.dev, data.test
    assert [len(split.questions) for split in splits] == [80, 20, 20]
    assert "generated" in data.name
    for split in splits:
        assert split.generated and "generated" in split.name
        for question in split.questions:
            assert question.query.tokens.count(GAP) == 1
            assert question.target in question.passage.entities()
            assert len(question.passage.entities()) == WORLDS[name].recipe.candidates


def test_the_seed_decides_the_questions():
    first, again, other = (fingerprint(clinic(f"seed={seed}")) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("unseen", [0, 0.3, 0.6, 1])
def test_unseen_is_the_share_of_new_answers(unseen):
    data = clinic(f"unseen={unseen}")
    seen = {question.target for question in data.train.questions}
    later = data.dev.questions + data.test.questions
    assert np.mean([q.target not in seen for q in later]) == pytest.approx(unseen, abs=0.07)


def test_paraphrase_decides_whether_the_query_copies_a_sentence():
    assert all(map(has_its_sentence, clinic("paraphrase=0").train.questions))
    assert np.mean(list(map(has_its_sentence, clinic("paraphrase=1").train.questions))) < 0.05


def test_bias_puts_a_word_that_goes_with_the_answer_before_the_gap():
    giveaways, words = WORLDS["toy-clinic"].giveaways, {}
    for question in clinic("bias=1").train.questions:
        word = question.query.tokens[question.gap - 1]
        assert word in giveaways
        assert words.setdefault(question.target, word) == word
    assert not any(q.query.tokens[q.gap - 1] in giveaways for q in clinic("bias=0").train.questions)


def test_early_entities_are_asked_about_more_often():
    places = [list(q.passage.entities()).index(q.target) for q in clinic("").train.questions]
    counts = np.bincount(places, minlength=30)
    assert counts[:10].sum() > 4 * counts[20:].sum() > 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("size=3", "no setting 'size'; it has unseen"),
        ("unseen=2", "unseen must be from 0 to 1"),
        ("unseen=nan", "unseen must be from 0 to 1"),
        ("candidates=2.5", "candidates must be a whole number"),
        ("bias", "bias must be a number"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(UserError, match=message):
        clinic(settings)


def test_each_puzzle_has_its_answer_among_its_candidates_and_not_always_first():
    questions = load_data("toy-puzzles:questions=440").train.questions
    assert Counter(q.task for q in questions) == dict.fromkeys(TASKS, 40)
    for task in TASKS:
        places = {list(q.candidates()).index(q.target) for q in questions if q.task == task}
        assert places == {3} if task == "latest" else len(places) > 1
    assert all(q.query.tokens[q.gap] == "@placeholder" for q in questions)
