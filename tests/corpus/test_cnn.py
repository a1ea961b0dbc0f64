import json

import pytest

from minimemnet import UserError, load_data
from minimemnet.corpus.loading import read_questions
from tests.corpus.samples import SYMBOLS, as_chen, as_question_file, random_samples, summary

FILE = (
    "http://news.invalid/1\n\n@entity1 won . @entity2 lost\n\n@placeholder beat @entity9\n\n"
    "@entity1\n\n@entity1:Rovers: The Club\n@entity2:United\n@entity9:Town"
)


def test_a_query_may_name_an_entity_that_the_passage_lacks(read):
    (question,) = read(FILE, "a.question").questions
    assert question.answers == ("@entity1",)
    assert question.passage.mention_names() == ["@entity1", "@entity2"]
    assert question.query.mention_names() == ["@entity9"]
    assert question.passage.sentence_ends == (3, 5)


def test_both_layouts_give_the_same_questions(save, read, tmp_path):
    parts = "training", "validation", "test"
    by_part = {part: random_samples(seed, 3, SYMBOLS) for seed, part in enumerate(parts)}
    for part, samples in by_part.items():
        for name, sample in zip("abc", samples, strict=True):
            save(as_question_file([sample]), f"cnn/{part}/{name}.question")
        save(b"\0\5", f"cnn/{part}/._a.question")
    data = load_data(tmp_path / "cnn")
    for split in data.train, data.dev, data.test:
        expected = [(q.id, summary(q)) for q in read(as_chen(by_part[split.name])).questions]
        assert [(q.id, summary(q)) for q in split.questions] == expected
    assert (data.train.name, data.dev.name, data.test.name) == ("training", "validation", "test")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (FILE[:45], "line 3: the file is cut off"),
        (FILE.replace("@placeholder", "who"), "line 5: the query has no gap"),
        (FILE.replace("\n@entity1\n", "\nRovers\n"), "line 7: expected the answer"),
        (FILE + "\n" + FILE, "line 12: expected @entityN:name"),
    ],
)
def test_a_wrong_file_in_a_folder_is_named(save, text, cause):
    save(FILE, "test/a.question")
    with pytest.raises(UserError, match=rf"b\.question, {cause}"):
        read_questions(save(text, "test/b.question").parent)


def test_a_concatenated_file_that_is_cut_off_or_out_of_step(refusal):
    block = "@placeholder won\n@entity1\n@entity1 won\n\n"
    assert "line 6: the file is cut off" in refusal(block + "@placeholder won\n@entity1")
    assert "line 6: expected the answer" in refusal(
        block + "@placeholder\n@entity1 won\n\n" + block
    )


def test_biomrc_from_hugging_face(read):
    row = {
        "abstract": "@entity4 lowers @entity0 .",
        "title": "XXXX for @entity0",
        "entities_list": ["@entity0 :: ['gout']", "@entity4 :: ['rest']"],
        "answer": "@entity4 :: ['rest']",
    }
    (question,) = read(json.dumps(row)).questions
    assert list(question.candidates()) == ["@entity4", "@entity0"]
    assert (question.gap, question.answers) == (0, ("@entity4",))
