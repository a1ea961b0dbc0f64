from dataclasses import replace

import numpy as np
import pytest

from minimemnet.backend import Backend
from minimemnet.corpus.untokenized import parse_question
from minimemnet.data.batches import Examples, WindowExamples
from minimemnet.data.encoding import encode
from minimemnet.data.naming import numbered, real_names, shuffled
from minimemnet.data.windows import key_value, sentences, windows

PASSAGE = "[[Red Fox]] saw the old [[owl]] . Nobody came . Then [[red fox]] met [[hen]] at last ."


def ask(query, target=None, passage=PASSAGE):
    return replace(parse_question(passage, query), target=target)


def first_batch(question, memories=windows, naming=real_names, size=300):
    text = encode([question], naming)
    examples = WindowExamples(text, memories(text, 2), size)
    batch = examples.batch(np.array([0]), Backend())
    words = np.array(text.words)
    query, keys, values = (
        ["|".join(bag) for bag in words[ids[0]]]
        for ids in (batch.query_ids, batch.key_ids, batch.value_ids)
    )
    return examples, query + keys, values, [text.labels[i] for i in batch.label_ids[0]]


def test_windows_keep_their_centre_and_stop_at_the_sentence():
    examples, bags, values, labels = first_batch(ask("Yes . The ___ met [[Hen]] again"))
    assert bags == [
        "|the||met|hen",
        "||red fox|saw|the",
        "the|old|owl|.|",
        "|then|red fox|met|hen",
        "red fox|met|hen|at|last",
    ]
    assert values == bags[1:]
    assert labels == ["red fox", "owl", "hen"]
    assert examples.spans(0).tolist() == [[0, 3], [2, 6], [9, 13], [10, 15]]
    assert examples.owners(0).tolist() == [0, 1, 0, 2]


def test_numbering_is_by_first_occurrence_and_the_query_comes_last():
    _, bags, _, labels = first_batch(ask("[[cat]] ___ [[hen]]"), naming=numbered)
    assert bags[0] == "|@entity3||@entity2|"
    assert bags[-1] == "@entity0|met|@entity2|at|last"
    assert labels == ["@entity0", "@entity1", "@entity2"]


def test_entities_that_have_numbers_get_new_ones():
    question = ask("___ [[@entity0]]", passage="[[@entity7]] met [[@entity0]]")
    assert first_batch(question, naming=numbered)[1][:2] == [
        "|||@entity1|",
        "||@entity0|met|@entity1",
    ]


def test_shuffled_numbering_is_a_fixed_permutation_whatever_the_query():
    names = [f"e{n}" for n in range(20)]
    symbols, in_order = shuffled(names, []), numbered(names, [])
    assert symbols != in_order
    assert sorted(symbols.values()) == sorted(in_order.values())
    assert shuffled(names, ["other"]) == symbols | {"other": "@entity20"}


def test_key_value_memories():
    _, bags, values, _ = first_batch(ask("___ ran"), key_value)
    assert (bags[2], values) == ("the|old||.|", ["red fox", "owl", "red fox", "hen"])


def test_sentence_memories_hold_the_sentences_with_candidates():
    examples, bags, _, _ = first_batch(ask("So at long last ___ ran"), sentences)
    assert bags == [
        "so|at|long|last||ran",
        "red fox|saw|the|old|owl|.|",
        "then|red fox|met|hen|at|last|.",
    ]
    assert examples.spans(0).tolist() == [[0, 6], [9, 16]]
    assert first_batch(ask("___ at last"), sentences, size=1)[3] == ["red fox", "", "hen"]


@pytest.mark.parametrize(("target", "answerable"), [("owl", True), ("red fox", False)])
def test_a_small_memory_keeps_the_windows_like_the_query(target, answerable):
    examples, bags, _, labels = first_batch(ask("the old ___ at last", target), size=2)
    assert bags[1:] == ["the|old|owl|.|", "red fox|met|hen|at|last"]
    assert labels == ["", "owl", "hen"]
    assert examples.answerable().tolist() == [answerable]


def test_a_shared_passage_is_stored_once(small_data):
    text = encode(small_data.train.questions, numbered)
    assert len(text.passages.words) == len(windows(text, 2).starts) - 1 == 60
    assert len(text.queries.words) == 120


@pytest.mark.parametrize(("size", "expected"), [(3, 3), (50, 8)])
def test_a_shortlist_holds_the_answer_and_follows_the_seed(small_data, size, expected):
    def shortlist(seed):
        examples = Examples(encode(small_data.train.questions, real_names))
        examples.shortlist(size, seed)
        assert examples.answerable().all()
        return examples.allowed[np.arange(120)]

    assert set(shortlist(0).sum(axis=1)) == {expected}
    assert np.array_equal(shortlist(0), shortlist(0))
    assert np.array_equal(shortlist(0), shortlist(1)) == (size == 50)


@pytest.mark.parametrize(
    ("naming", "words"),
    [
        (real_names, ["owl", "saw", "hen", "who", "cat", "a", "ran", "too"]),
        (numbered, ["@entity0", "saw", "@entity1", "who", "@entity2", "a", "hen", "ran", "too"]),
    ],
)
def test_words_are_numbered_as_they_come_and_a_replaced_name_is_no_word(naming, words):
    first = ask("who ___ [[cat]]", passage="[[Owl]] saw [[hen]]")
    text = encode([first, ask("___ ran too", passage="a hen ran [[owl]]"), first], naming)
    assert text.words == ["", "@placeholder", *words]
    assert [text.words[i] for i in text.passages.words.row(1)] == ["a", "hen", "ran", words[0]]
